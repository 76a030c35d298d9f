//go:build unix

package workdir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestAPoolKeepsFewFoldersAndAllUnsavedWork(t *testing.T) {
	d := testbed.NewRepo(t)
	d.Git("commit", "--quiet", "--allow-empty", "--message=Start")
	pool := Pool{Source: checkout.Source{GitDir: d.Path(".git")}, Keep: 2}
	acquire := func() *Folder {
		f, err := pool.Acquire(ForAgents)
		testbed.Must(t, err)
		testbed.Must(t,
			f.Prepare(t.Context(), PrepareOptions{Target: checkout.Target{Commit: gitrepo.ID(d.Git("rev-parse", "HEAD"))}}))
		return f
	}
	want := func(names string) {
		t.Helper()
		paths, _ := filepath.Glob(filepath.Join(pool.Dir(), "work-?"))
		if got := strings.ReplaceAll(strings.Join(paths, " "), pool.Dir()+"/", ""); got != names {
			t.Fatalf("it has %q, want %q", got, names)
		}
	}
	unsaved := acquire()
	testbed.Must(t, unsaved.MarkUnsaved("a run"))
	unsaved.Release()
	for _, f := range []*Folder{acquire(), acquire(), acquire()} {
		f.Release()
	}
	want("work-1 work-2 work-3")

	busy := acquire()
	removeIdle(time.Now().Add(maxIdle - time.Hour))
	want("work-1 work-2 work-3")
	removeIdle(time.Now().Add(2 * maxIdle))
	want("work-1 work-2")
	busy.Release()

	if other, err := pool.Reopen(t.Context(), unsaved.Path, "another run"); other != nil || err != nil {
		t.Fatal("a folder was given to a run that did not have it", err)
	}
	again, err := pool.Reopen(t.Context(), unsaved.Path, "a run")
	testbed.Must(t, err)
	testbed.Must(t, again.MarkSaved())
	again.Release()
	testbed.Must(t, os.RemoveAll(d.Path(".git")))
	_, err = Clean(nil, false)
	testbed.Must(t, err)
	want("")
}

func TestWhatCopyBrings(t *testing.T) {
	d, outside := testbed.NewRepo(t), testbed.NewDir(t)
	d.Write("web/app.js", "")
	d.Write("web/tracked.key", "")
	d.Commit("Start")
	for _, file := range []string{
		"web/.env", "node_modules/x/.env", "certs/a.key", "certs/b.key", "certs/c.txt", "fixtures/a/b", "notes.txt",
	} {
		d.Write(file, file)
	}
	outside.Write("env", "linked")
	testbed.Must(t, os.Symlink(outside.Path("env"), d.Path(".env")))
	testbed.Must(t, os.Symlink("nowhere", d.Path("fixtures/link")))
	patterns := config.Patterns{".env", "*.key", "certs/*.key", "!b.key", "fixtures/", "absent"}
	copies, err := ReadCopies(t.Context(), d.Root, patterns)
	testbed.Must(t, err)
	got := fmt.Sprint(copies.paths(), copies.Unmatched(patterns), string(copies[0].Data))
	if got != "[.env certs/a.key fixtures/a/b fixtures/link web/.env] [absent]linked" {
		t.Error(got)
	}

	// A commit must not lead a copy out of the folder.
	folder := testbed.NewDir(t)
	testbed.Must(t, os.Symlink(outside.Root, folder.Path("web")))
	if err := copies.writeTo(folder.Root); err == nil || outside.Run("ls", "-A") != "env" {
		t.Errorf("it followed the link: %v", err)
	}

	testbed.Must(t, os.Truncate(d.Path("notes.txt"), maxCopiedSize+1))
	if _, err := ReadCopies(t.Context(), d.Root, config.Patterns{"notes.txt"}); err == nil ||
		!strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
