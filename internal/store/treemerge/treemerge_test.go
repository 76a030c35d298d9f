package treemerge_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/treemerge"
	"control-mision/internal/store/workspace"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const (
	dir  = workspace.MissionsDir
	file = dir + "/web/mision.md"
)

// merge commits each side's edit of one workspace, merges the two, and checks the result out.
func merge(t *testing.T, local, remote func(*testbed.Dir)) (*testbed.Dir, *treemerge.Result, error) {
	d := testbed.NewRepo(t)
	commit := func(edit func(*testbed.Dir)) gitrepo.ID {
		edit(d)
		d.Commit("Edit")
		return gitrepo.ID(d.Git("rev-parse", "HEAD"))
	}
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	defer repo.Close()
	in := treemerge.Input{Repo: repo, History: history.New(repo, document.Calendar{}), RemoteName: "origin/main"}
	in.Base = commit(write(file, "---\nnombre: Web\nprioridad: baja\n---\n"))
	in.Remote = commit(remote)
	d.Git("reset", "--quiet", "--hard", string(in.Base))
	in.Local = commit(local)
	result, err := treemerge.Merge(t.Context(), in)
	if err != nil {
		return d, nil, err
	}
	ids, err := repo.Build(t.Context(), in.Local, time.Now(), gitrepo.Commit{Message: "Merge\n", Changes: result.Changes})
	testbed.Must(t, err)
	d.Git("reset", "--quiet", "--hard", string(ids[0]))
	return d, result, nil
}

func write(file, text string) func(*testbed.Dir) { return func(d *testbed.Dir) { d.Write(file, text) } }

func edit(old, replacement string) func(*testbed.Dir) {
	return func(d *testbed.Dir) { d.Edit(file, old, replacement) }
}

func git(args ...string) func(*testbed.Dir) { return func(d *testbed.Dir) { d.Git(args...) } }

func TestMerge(t *testing.T) {
	for _, c := range []struct {
		name          string
		local, remote func(*testbed.Dir)
		// The result has text at path, and as many missions as count. Its one note, if any, has note.
		path, text, note string
		count            int
	}{
		{"neighbouring keys", edit("Web", "Site"), edit("baja", "alta"), file, "nombre: Site\nprioridad: alta", "", 1},
		{"the same key", edit("Web", "Ours"), edit("Web", "Theirs"), file, "nombre: Theirs", "nombre: Ours", 1},
		{"an edit and a move", edit("baja", "alta"), git("mv", dir+"/web", dir+"/www"), dir + "/www/mision.md", "alta", "", 1},
		{"a deletion and an edit", git("rm", "--quiet", file), edit("baja", "alta"), file, "alta", "It was kept", 1},
		{
			"two missions with one id",
			write(dir+"/new/mision.md", "---\nnombre: Ours\n---\n"), write(dir+"/new/mision.md", "---\nnombre: Theirs\n---\n"),
			dir + "/new/mision.md", "Theirs", "Two different missions", 3,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, result, err := merge(t, c.local, c.remote)
			testbed.Must(t, err)
			if text := d.Read(c.path); !strings.Contains(text, c.text) {
				t.Errorf("%s has:\n%s", c.path, text)
			}
			if files := strings.Fields(d.Git("ls-files", dir)); len(files) != c.count {
				t.Errorf("the missions are %v", files)
			}
			notes := ""
			for _, note := range result.Notes {
				notes += d.Read(note)
			}
			if len(result.Notes) != min(len(c.note), 1) || !strings.Contains(notes, c.note) {
				t.Errorf("the notes are:\n%s", notes)
			}
		})
	}
}

func TestAConflictOutsideTheWorkspaceIsLeftToAPerson(t *testing.T) {
	_, _, err := merge(t, write("main.go", "ours\n"), write("main.go", "theirs\n"))
	if outside, ok := errors.AsType[*treemerge.OutsideError](err); !ok || outside.Path != "main.go" {
		t.Fatal(err)
	}
}
