//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// A terminal is a tmux server of the test's own.
type terminal struct {
	e2e.Workspace
	socket string
}

func openTerminal(ws e2e.Workspace, command ...string) terminal {
	tmux := testbed.Need(ws.T, "tmux")
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	testbed.Must(ws.T, err)
	term := terminal{ws, filepath.Join(dir, "socket")}
	ws.T.Cleanup(func() {
		// This fails if the server has already ended with its last program.
		_ = exec.CommandContext(context.Background(), tmux, "-S", term.socket, "kill-server").Run()
		os.RemoveAll(dir)
	})
	term.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", "200", "-y", "60"}, command...)...)
	return term
}

func (term terminal) tmux(args ...string) string {
	term.T.Helper()
	return term.Run("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
}

func (term terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

// await returns the first of some texts that the screen shows.
func (term terminal) await(texts ...string) string {
	term.T.Helper()
	found := -1
	testbed.Eventually(term.T, "the screen to show "+texts[0], func() bool {
		screen := term.tmux("capture-pane", "-p")
		found = slices.IndexFunc(texts, func(text string) bool { return strings.Contains(screen, text) })
		return found >= 0
	})
	return texts[found]
}

func TestRealEditorsThatDoNotReload(t *testing.T) {
	// Each editor warns that the file has changed, and its user saves anyway.
	for name, editor := range map[string]struct {
		args    []string
		replace func(term terminal, old, replacement string)
	}{
		"vim": {[]string{"-N", "-u", "NONE", "-i", "NONE"}, func(term terminal, old, replacement string) {
			term.press(":%s/"+old+"/"+replacement+"/", "Enter", ":w", "Enter")
			term.await("really want to write")
			term.press("y", "Enter")
		}},
		"nano": {[]string{"--ignorercfiles"}, func(term terminal, old, replacement string) {
			term.press(`C-\`, old, "Enter", replacement, "Enter")
			term.await("Replace this instance")
			term.press("a", "C-o", "Enter")
			// nano goes by the inode and the second, so it misses two quick commits that reuse the inode.
			if term.await("was modified since", "Wrote") != "Wrote" {
				term.press("y")
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ws, file := e2e.NewWorkspace(t), e2e.MissionFile("m")
			ws.Write(file, "---\nnombre: First name\nestado: pendiente\n---\n")
			term := openTerminal(ws, append(append([]string{testbed.Need(t, name)}, editor.args...), file)...)
			term.await("First name")
			d := ws.Serve()
			ws.AwaitCommit("m: fill in the defaults")

			editor.replace(term, "pendiente", "en_progreso")
			ws.AwaitCommit("m: decompose into 6 subtasks")
			ws.Run("mision", "task", "done", "m/idea", "--result=Kept", "--as=erwin")
			editor.replace(term, "First", "Second")
			ws.AwaitCommit("m: edit nombre")
			ws.Run("mision", "task", "block", "m/analisis", "--reason=Kept too")
			editor.replace(term, "Second", "Third")
			ws.AwaitCommit("m: edit nombre")

			d.Stop()
			if m := ws.Show("m"); m.Name != "Third name" || m.State != mission.Blocked || m.Subtasks[0].Result != "Kept" ||
				m.Subtasks[1].Block != "Kept too" {
				t.Fatal(ws.Read(file))
			}
		})
	}
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	addMission(ws, "m", 2)
	term := openTerminal(ws, "sh", "-c",
		"mision list; echo ====; NO_COLOR=1 mision list; echo ====; mision list | cat; echo END; read _")
	term.await("END")
	screens := strings.Split(term.tmux("capture-pane", "-p", "-e"), "====")
	if !strings.Contains(screens[0], "\x1b[36m") || !strings.Contains(screens[0], "░") ||
		strings.ContainsAny(screens[1]+screens[2], "\x1b░") {
		t.Fatalf("%q", screens)
	}
}
