package i18n_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/source"
)

const (
	ownDir  = "internal/base/i18n"
	ownPath = "control-mision/" + ownDir
)

func TestEveryMessageHasEveryLanguage(t *testing.T) {
	used := idsInCode(t)
	maps.Copy(used, idsInTemplates(t))
	english, _ := translations(t, i18n.English)
	spanish, files := translations(t, i18n.Spanish)
	for _, id := range slices.Sorted(maps.Keys(used)) {
		// A message with no words of its own, such as "%s: %s", is the same in every language.
		if spanish[id] == nil && words.MatchString(verb.ReplaceAllString(id, "")) {
			t.Errorf("%s: no Spanish; translate this line, and add it to \"messages\" in %s:\n%s: %[3]s,",
				used[id], fileFor(id, used, files), inJSON(id))
		}
		if len(spanish[id]) > 1 && english[id] == nil {
			t.Errorf("%s: add the English forms of %q to %s/locales/en/plurals.json", used[id], id, ownDir)
		}
	}
	for _, catalog := range []map[string][]string{english, spanish} {
		for id, texts := range catalog {
			if used[id] == "" {
				t.Errorf("%q is no longer used; remove it from %s", id, cmp.Or(files[id], ownDir+"/locales/en"))
			}
			for _, text := range texts {
				if got, want := arguments(text), arguments(id); text == "" || !slices.Equal(got, want) {
					t.Errorf("%q has the arguments %v, and %q has %v", id, want, text, got)
				}
			}
		}
	}
}

// fileFor chooses a file for a translation: the one that has the most messages of the same package.
func fileFor(id string, used, files map[string]string) string {
	best, counts := ownDir+"/locales/es/core.json", map[string]int{}
	for other, file := range files {
		if filepath.Dir(used[other]) != filepath.Dir(used[id]) {
			continue
		}
		counts[file]++
		if counts[file] > counts[best] {
			best = file
		}
	}
	return best
}

func inJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // every string can be encoded
	return strings.TrimSpace(out.String())
}

var (
	verb  = regexp.MustCompile(`%([-+# 0-9.]*)(?:\[(\d+)\])?([a-zA-Z%])`)
	words = regexp.MustCompile(`\pL\pL`)
)

// arguments lists the number and the verb of each argument of a format.
func arguments(format string) (list []string) {
	n := 0
	for _, match := range verb.FindAllStringSubmatch(format, -1) {
		if match[3] == "%" {
			continue
		}
		n++
		if index, err := strconv.Atoi(match[2]); err == nil {
			n = index
		}
		list = append(list, fmt.Sprintf("%d:%%%s%s", n, match[1], match[3]))
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// translations maps each id in a language's files to its forms, and to the file that has it.
func translations(t *testing.T, language i18n.Language) (all map[string][]string, files map[string]string) {
	all, files = map[string][]string{}, map[string]string{}
	names, err := filepath.Glob("locales/" + string(language) + "/*")
	testbed.Must(t, err)
	for _, name := range names {
		add := func(id string, forms ...string) {
			if all[id] != nil {
				t.Errorf("%s: another file has %q too", name, id)
			}
			all[id], files[id] = forms, ownDir+"/"+name
		}
		data, err := os.ReadFile(name)
		testbed.Must(t, err)
		var file struct {
			Messages map[string]string
			Plurals  map[string]struct{ One, Other string }
		}
		testbed.Must(t, json.Unmarshal(data, &file))
		for id, text := range file.Messages {
			add(id, text)
		}
		for id, forms := range file.Plurals {
			add(id, forms.One, forms.Other)
		}
	}
	return all, files
}

// idsInTemplates maps the id in each call of the dashboard's "t" to its file.
func idsInTemplates(t *testing.T) map[string]string {
	call := regexp.MustCompile(`(?:\{\{-?|[(|])\s*t\b\s*("(?:[^"\\]|\\.)*")?`)
	used := map[string]string{}
	names, err := filepath.Glob("../../frontend/web/pages/*.html")
	testbed.Must(t, err)
	for _, name := range names {
		page, err := os.ReadFile(name)
		testbed.Must(t, err)
		for _, match := range call.FindAllSubmatch(page, -1) {
			id, err := strconv.Unquote(string(match[1]))
			if err != nil {
				t.Errorf("%s: an id is not a constant", name)
			}
			used[id] = name
		}
	}
	return used
}

// An idFinder collects the constants of type Text, and the ids that are given to Textf, Errorf and their wrappers.
type idFinder struct {
	t *testing.T
	// used maps each id to a place that has it.
	used map[string]string
	// idParameter maps the full name of each function that takes an id to the index of that parameter.
	idParameter map[string]int
}

func idsInCode(t *testing.T) map[string]string {
	f := idFinder{t, map[string]string{}, map[string]int{
		ownPath + ".Textf": 0, ownPath + ".Errorf": 0, "(" + ownPath + ".Language).Sprintf": 0,
	}}
	packages := source.Load(t, "control-mision/cmd/...")
	delete(packages, "i18n")
	// A wrapper may call another, so the search goes on until it finds no more.
	for known := 0; known < len(f.idParameter); {
		known = len(f.idParameter)
		for _, p := range packages {
			f.findWrappers(p)
		}
	}
	for _, p := range packages {
		for _, file := range p.Files {
			ast.Inspect(file, func(n ast.Node) bool { return f.visit(p, n) })
		}
	}
	return f.used
}

// idArgument returns the expression that a call gives as an id, or nil.
func (f idFinder) idArgument(p *source.Package, n ast.Node) ast.Expr {
	if call, ok := n.(*ast.CallExpr); ok {
		if index, ok := f.idParameter[callee(p, call)]; ok {
			return call.Args[index]
		}
	}
	return nil
}

// callee returns the full name of the function or method that is called, or "".
func callee(p *source.Package, call *ast.CallExpr) string {
	name, _ := call.Fun.(*ast.Ident)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	if function, ok := p.Uses[name].(*types.Func); ok {
		return function.Origin().FullName()
	}
	return ""
}

// findWrappers records the functions that pass a parameter on as an id, followed by their variadic arguments.
func (f idFinder) findWrappers(p *source.Package) {
	for _, file := range p.Files {
		for _, declaration := range file.Decls {
			declared, ok := declaration.(*ast.FuncDecl)
			if !ok {
				continue
			}
			function := p.Defs[declared.Name].(*types.Func)
			parameters := function.Signature().Params()
			if !function.Signature().Variadic() || parameters.Len() < 2 {
				continue
			}
			index := parameters.Len() - 2
			for n := range ast.Preorder(declared) {
				if name, ok := f.idArgument(p, n).(*ast.Ident); ok && p.Uses[name] == parameters.At(index) {
					f.idParameter[function.FullName()] = index
				}
			}
		}
	}
}

func isText(p *source.Package, e ast.Expr) bool {
	return p.TypeOf(e) != nil && p.TypeOf(e).String() == ownPath+".Text"
}

// visit records the id that a node has, and reports a Text that is handled as the string that encodes it.
func (f idFinder) visit(p *source.Package, n ast.Node) (descend bool) {
	if e, ok := n.(ast.Expr); ok && isText(p, e) && p.Types[e].Value != nil {
		f.used[p.Text(e)] = p.Position(e)
		if len(arguments(p.Text(e))) > 0 {
			f.t.Errorf("%s: a message with arguments needs Textf", p.Position(e))
		}
		return false
	}
	if id := f.idArgument(p, n); id != nil {
		if p.Types[id].Value != nil {
			f.used[p.Text(id)] = p.Position(id)
		} else if !n.(*ast.CallExpr).Ellipsis.IsValid() { // a wrapper passes on its callers' ids
			f.t.Errorf("%s: an id is not a constant", p.Position(id))
		}
	}
	if usesEncoding(p, n) {
		f.t.Errorf("%s: a Text is handled as a plain string; use Textf, Raw, Join or String", p.Position(n))
	}
	return true
}

func usesEncoding(p *source.Package, n ast.Node) bool {
	switch n := n.(type) {
	case *ast.BinaryExpr:
		return isText(p, n.X) && n.Op != token.EQL && n.Op != token.NEQ
	case *ast.AssignStmt:
		return n.Tok == token.ADD_ASSIGN && isText(p, n.Lhs[0])
	case *ast.SliceExpr:
		return isText(p, n.X)
	case *ast.CallExpr:
		if p.Types[n.Fun].IsType() {
			return isText(p, n) != isText(p, n.Args[0])
		}
		return strings.HasPrefix(callee(p, n), "cmp.Compare") && isText(p, n.Args[0])
	}
	return false
}
