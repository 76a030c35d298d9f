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
	"control-mision/internal/rules/mission"
)

// A terminal is a tmux server of the test's own.
type terminal struct {
	space
	socket string
}

func (s space) terminal(command ...string) terminal {
	tmux := testbed.Need(s.T, "tmux")
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	testbed.Must(s.T, err)
	term := terminal{s, filepath.Join(dir, "socket")}
	s.T.Cleanup(func() {
		_ = exec.CommandContext(context.Background(), tmux, "-S", term.socket,
			"kill-server").Run() // it ends with its last program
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
			s, file := newSpace(t), missionFile("m")
			s.Write(file, "---\nnombre: First name\nestado: pendiente\n---\n")
			term := s.terminal(append(append([]string{testbed.Need(t, name)}, editor.args...), file)...)
			term.await("First name")
			d := s.serve()
			s.awaitCommit("m: fill in the defaults")

			editor.replace(term, "pendiente", "en_progreso")
			s.awaitCommit("m: decompose into 6 subtasks")
			s.Run("mision", "task", "done", "m/idea", "--result=Kept", "--as=erwin")
			editor.replace(term, "First", "Second")
			s.awaitCommit("m: edit nombre")
			s.Run("mision", "task", "block", "m/analisis", "--reason=Kept too")
			editor.replace(term, "Second", "Third")
			s.awaitCommit("m: edit nombre")

			d.stop()
			if m := s.show("m"); m.Name != "Third name" || m.State != mission.Blocked || m.Subtasks[0].Result != "Kept" ||
				m.Subtasks[1].Block != "Kept too" {
				t.Fatal(s.Read(file))
			}
		})
	}
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.withSubtasks("m", 2)
	term := s.terminal("sh", "-c",
		"mision list; echo ====; NO_COLOR=1 mision list; echo ====; mision list | cat; echo END; read _")
	term.await("END")
	screens := strings.Split(term.tmux("capture-pane", "-p", "-e"), "====")
	if !strings.Contains(screens[0], "\x1b[36m") || !strings.Contains(screens[0], "░") ||
		strings.ContainsAny(screens[1]+screens[2], "\x1b░") {
		t.Fatalf("%q", screens)
	}
}
