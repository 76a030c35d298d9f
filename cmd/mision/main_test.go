package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// TestMain puts this program first on PATH as "mision", so the tests run main itself.
func TestMain(m *testing.M) { e2e.Main(m, map[string]func(){"mision": main}) }

// TestScripts runs testdata/script. In a script, $P is the folder of the missions, and $NOON a time zone in which
// no budget is reset meanwhile.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			if err := os.Mkdir(home, 0o755); err != nil {
				return err
			}
			env.Vars = append(append(env.Vars, testbed.Environment(home)...), "P=control-mision/proyectos",
				"NOON="+testbed.ZoneAtNoon(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(env.WorkDir))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": jsonHas, "replace": replace, "keep": keep,
		},
	})
}

// exits CODE PROGRAM ARGS… is exec for one exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // testscript does not wrap it
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

// json PATH=PATTERN… matches whole values in the last stdout. In a path, "length" is that of a list; a missing value is "null".
func jsonHas(ts *testscript.TestScript, negate bool, args []string) {
	for _, arg := range args {
		path, pattern, _ := strings.Cut(arg, "=")
		got := jsonAt(ts, path)
		if regexp.MustCompile("(?s)^(?:"+pattern+")$").MatchString(got) == negate {
			ts.Fatalf("%s is %s", path, got)
		}
	}
}

// keep VARIABLE PATH sets a variable to a value in the JSON of the last stdout.
func keep(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], jsonAt(ts, args[1])) }

func jsonAt(ts *testscript.TestScript, path string) string {
	var value json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		index, _ := strconv.Atoi(step)
		switch {
		case json.Unmarshal(value, &object) == nil && object[step] != nil:
			value = object[step]
		case json.Unmarshal(value, &list) != nil || list == nil:
			return "null"
		case step == "length":
			return fmt.Sprint(len(list))
		case index < len(list):
			value = list[index]
		default:
			return "null"
		}
	}
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// replace FILE OLD NEW edits a file as a person would. "\n" is a line end.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	lines := strings.NewReplacer(`\n`, "\n")
	content, old := ts.ReadFile(args[0]), lines.Replace(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("no %q in:\n%s", old, content)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, old, lines.Replace(args[2]), 1)), 0o644))
}
