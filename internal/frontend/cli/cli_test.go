package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		for word := range strings.FieldsSeq(cmd.Example) {
			if name, ok := strings.CutPrefix(word, "--"); ok && name != "" && !cmd.HasSubCommands() &&
				cmd.Flag(strings.Split(name, "=")[0]) == nil {
				t.Errorf("the example of %s has the unknown flag %s", cmd.CommandPath(), word)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(new(App).Command())
}

func TestFilesAreOfferedOnlyWhereOneIsTaken(t *testing.T) {
	for command, offered := range map[string]bool{
		"status": false, "new": false, "partner list": false, "init": true, "validate": true, "skill import": true,
	} {
		var out strings.Builder
		code := (&App{Stdout: &out, Stderr: io.Discard}).Run(t.Context(), append(strings.Fields("__complete "+command), ""))
		if code != 0 || strings.HasSuffix(out.String(), ":0\n") != offered {
			t.Errorf("%s: exit %d\n%s", command, code, out.String())
		}
	}
}
