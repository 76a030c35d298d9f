//go:build unix

package filetool

import (
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestNoPathLeadsOutOfTheProjectOrIntoGit(t *testing.T) {
	outside := testbed.NewDir(t)
	project := outside.Sub("project")
	outside.Write("secret", "kept")
	project.Write(".git/config", "kept")
	testbed.Must(t, os.Symlink("..", project.Path("up")))
	testbed.Must(t, os.Symlink(".git", project.Path("meta")))
	root, err := os.OpenRoot(project.Root)
	testbed.Must(t, err)
	defer root.Close() //nolint:errcheck // it holds no data
	folder := Folder{Root: root, Dir: project.Root, Room: 1000}

	for _, path := range []string{
		"../secret", outside.Path("secret"), "up/secret", ".git/config", ".GIT/config", "meta/config",
	} {
		_, read := folder.Read(t.Context(), path, 0)
		_, edit := folder.Edit(path, "kept", "lost")
		_, write := folder.Write(path, "lost")
		_, remove := folder.Remove(path)
		if read == nil || edit == nil || write == nil || remove == nil {
			t.Errorf("%s: read %v, edit %v, write %v, remove %v", path, read, edit, write, remove)
		}
	}
	if got := outside.Read("secret") + " " + project.Read(".git/config"); got != "kept kept" {
		t.Errorf("the files hold %q", got)
	}
}

func TestAPageSaysWhereToGoOn(t *testing.T) {
	line := strings.Repeat("x", 49) + "\n"
	text := strings.Repeat(line, 5)
	for first, want := range map[int]string{
		0: line + line + "(There is more: read again from line 3.)",
		4: line + line,
		6: "(The file has 5 lines.)",
	} {
		if got := Page(text, first, 200); got != want {
			t.Errorf("from line %d: %q", first, got)
		}
	}
}
