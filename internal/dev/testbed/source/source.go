// Package source reads the project's own code, for the tests that enumerate what it offers.
package source

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

// A Package is one of the project's, with its types.
type Package struct {
	Files []*ast.File
	*types.Info
	positions *token.FileSet
}

// Load gives the project's packages among those that a pattern needs, by the last word of their paths.
// It runs go, and so needs the environment that testbed.Main would clear.
func Load(t testing.TB, pattern string) map[string]*Package {
	t.Helper()
	// With the coverage flags of GOFLAGS, it would compile every package once more.
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-cover=false", "-deps", "-export",
		"-json=ImportPath,Dir,GoFiles,Export", pattern)
	list.Stderr = os.Stderr
	out, err := list.Output()
	testbed.Must(t, err)
	compiled, files, loaded := map[string]string{}, token.NewFileSet(), map[string]*Package{}
	checker := types.Config{
		Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
			return os.Open(compiled[path])
		}),
	}
	// Each package comes after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var listed struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		testbed.Must(t, decoder.Decode(&listed))
		compiled[listed.ImportPath] = listed.Export
		if !strings.HasPrefix(listed.ImportPath, "control-mision/") {
			continue
		}
		p := &Package{positions: files, Info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		}}
		for _, name := range listed.GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
			testbed.Must(t, err)
			p.Files = append(p.Files, file)
		}
		_, err := checker.Check(listed.ImportPath, files, p.Files, p.Info)
		testbed.Must(t, err)
		loaded[filepath.Base(listed.Dir)] = p
	}
	return loaded
}

// Position is the file, line and column at which a node starts.
func (p *Package) Position(n ast.Node) string { return p.positions.Position(n.Pos()).String() }

// Text is the value of a constant string, or "".
func (p *Package) Text(e ast.Expr) string {
	if value := p.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// Calls lists the calls of the functions and methods that have a name, each with the identifier by which it calls.
func (p *Package) Calls(name string) map[*ast.Ident]*ast.CallExpr {
	calls := map[*ast.Ident]*ast.CallExpr{}
	for e := range p.Types {
		if call, ok := e.(*ast.CallExpr); ok {
			callee, _ := call.Fun.(*ast.Ident)
			if method, ok := call.Fun.(*ast.SelectorExpr); ok {
				callee = method.Sel
			}
			if callee != nil && callee.Name == name {
				calls[callee] = call
			}
		}
	}
	return calls
}
