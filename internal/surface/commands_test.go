package surface

import (
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"control-mision/internal/core/command"
	"control-mision/internal/dev/manual"
	"control-mision/internal/dev/testbed/source"
	"control-mision/internal/frontend/cli"
)

func addCommands(t *testing.T, s Surface, p *source.Package) {
	printed := newPrinters(p)
	for _, cmd := range manual.Commands(new(cli.App).Command()) {
		place := "command " + cmd.CommandPath()
		if cmd.HasParent() {
			s.Add("command "+cmd.Parent().CommandPath(), append(slices.Clone(cmd.Aliases), cmd.Name())...)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			s.Add(place, "--"+f.Name)
			if f.Shorthand != "" {
				s.Add(place, "-"+f.Shorthand)
			}
		})
		if strings.HasSuffix(cmd.Use, " COMMAND") || strings.HasPrefix(cmd.CommandPath(), "mision completion") {
			continue
		}
		results, found := printed.by(cmd.Short)
		if slices.ContainsFunc(command.Specs(), func(verb command.Spec) bool { return verb.Summary == cmd.Short }) {
			results, found = printed.in("verbCommand")
		}
		if !found {
			t.Errorf("the summary of %q is not one constant in package cli, so its JSON cannot be found", cmd.CommandPath())
		}
		for _, result := range results {
			addJSON(s, place+" --json $", result, nil)
		}
	}
}

// printers finds in the command line's code the types that each command gives to emit.
// Running the commands would show only the fields that some run happened to fill.
// Where commands share a function that prints either of two types, each is given both.
type printers struct {
	*source.Package
	// definitions has the code behind each function's name, and each local closure's.
	definitions map[types.Object]ast.Node
}

func newPrinters(p *source.Package) printers {
	found := printers{p, map[types.Object]ast.Node{}}
	for _, file := range p.Files {
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				found.definitions[p.Defs[n.Name]] = n
			case *ast.AssignStmt:
				name, _ := n.Lhs[0].(*ast.Ident)
				if closure, ok := n.Rhs[0].(*ast.FuncLit); ok && p.Defs[name] != nil {
					found.definitions[p.Defs[name]] = closure
				}
			}
		}
	}
	return found
}

// by starts where a command's summary is written, and widens until the code reaches an emit or the function ends.
func (p printers) by(summary string) (results []types.Type, found bool) {
	for _, file := range p.Files {
		ast.PreorderStack(file, nil, func(node ast.Node, around []ast.Node) bool {
			if e, ok := node.(ast.Expr); !ok || p.Text(e) != summary {
				return true
			}
			var reached []types.Type
			for i := len(around) - 1; i > 0 && len(reached) == 0; i-- {
				reached = p.emitted(around[i], map[ast.Node]bool{})
			}
			results, found = append(results, reached...), true
			return false
		})
	}
	return results, found
}

// in is for the commands that one function makes from the table of verbs.
func (p printers) in(function string) (results []types.Type, found bool) {
	for object, code := range p.definitions {
		if object.Name() == function {
			return p.emitted(code, map[ast.Node]bool{}), true
		}
	}
	return nil, false
}

func (p printers) emitted(code ast.Node, seen map[ast.Node]bool) (results []types.Type) {
	for node := range ast.Preorder(code) {
		name, _ := node.(*ast.Ident)
		instance, generic := p.Instances[name]
		switch definition := p.definitions[p.Uses[name]]; {
		case generic && name.Name == "emit":
			results = append(results, instance.TypeArgs.At(0))
		case generic && name.Name == "emitList":
			results = append(results, types.NewSlice(instance.TypeArgs.At(0)))
		case definition != nil && !seen[definition]:
			seen[definition] = true
			results = append(results, p.emitted(definition, seen)...)
		}
	}
	return results
}

// addJSON records a type's fields as encoding/json writes them, at every depth, and returns its kind.
func addJSON(s Surface, place string, t types.Type, inside []types.Type) (kind string) {
	if t.String() == "time.Time" {
		return "string"
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return addJSON(s, place, u.Elem(), inside)
	case *types.Slice:
		return "[" + addJSON(s, place+"[]", u.Elem(), inside) + "]"
	case *types.Map:
		return "{" + addJSON(s, place+".*", u.Elem(), inside) + "}"
	case *types.Struct:
		if !slices.Contains(inside, t) {
			for name, field := range fields(u) {
				s.Add(place, name+":"+addJSON(s, place+"."+name, field, append(inside, t)))
			}
		}
		return "object"
	case *types.Basic:
		if u.Info()&types.IsNumeric != 0 {
			return "number"
		}
		return u.Name()
	}
	return "any"
}

func fields(t *types.Struct) map[string]types.Type {
	own, promoted := map[string]types.Type{}, map[string]types.Type{}
	for i := range t.NumFields() {
		field := t.Field(i)
		name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
		inner := field.Type().Underlying()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem().Underlying()
		}
		switch embedded, isStruct := inner.(*types.Struct); {
		case name == "" && field.Embedded() && isStruct:
			maps.Copy(promoted, fields(embedded))
		case name == "-" || !field.Exported():
		case name == "":
			own[field.Name()] = field.Type()
		default:
			own[name] = field.Type()
		}
	}
	maps.Copy(promoted, own)
	return promoted
}
