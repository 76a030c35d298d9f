package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) {
	if step := os.Getenv("MISION_TEST_DIE_AT"); step != "" {
		dieAt(step)
	}
	os.Exit(testbed.Main(m))
}

func open(d *testbed.Dir) *Repo {
	d.T.Helper()
	r, err := Open(d.Root)
	testbed.Must(d.T, err)
	d.T.Cleanup(r.Close)
	return r
}

// seed commits the files that the batch changes, and leaves work of the person's own staged and unstaged.
func seed(d *testbed.Dir) *testbed.Dir {
	d.Write("p/a/m.md", "a0\n")
	d.Write("p/gone/m.md", "gone\n")
	d.Write("theirs.txt", "0\n")
	d.Commit("seed")
	return withTheirWork(d)
}

func withTheirWork(d *testbed.Dir) *testbed.Dir {
	d.Write("theirs.txt", "staged\n")
	d.Git("add", "theirs.txt")
	d.Write("theirs.txt", "unstaged\n")
	return d
}

// land changes one file twice, adds one and removes one.
func land(r *Repo, eol string) error {
	unlock, err := r.Lock(context.Background())
	if err != nil {
		return err
	}
	defer unlock()
	head, err := r.Head()
	if err != nil {
		return err
	}
	_, err = r.Commit(context.Background(), Batch{
		Head: head, Time: time.Now(),
		Seen: map[string][]byte{"p/a/m.md": []byte("a0" + eol), "p/gone/m.md": []byte("gone" + eol), "p/new ñ/m.md": nil},
		Commits: []Commit{
			{Message: "one\n", Changes: []Change{{Path: "p/a/m.md", Data: []byte("a1" + eol)}, {Path: "p/gone/m.md"}}},
			{
				Author: Identity{"er<win>\n", "e@x"}, Message: "two\n",
				Changes: []Change{{Path: "p/a/m.md", Data: []byte("a2" + eol)}, {Path: "p/new ñ/m.md", Data: []byte("new" + eol)}},
			},
		},
	})
	return err
}

// expect checks that the batch is there whole, or not at all, and that the person's work is as it was.
func expect(d *testbed.Dir, landed bool) {
	d.T.Helper()
	want, content := "seed", "a0"
	if landed {
		want, content = "seed one two", "a2"
	}
	if got := strings.Join(d.Subjects(), " "); got != want || strings.TrimSpace(d.Read("p/a/m.md")) != content {
		d.T.Errorf("the log is %q, want %q; the file has %q", got, want, d.Read("p/a/m.md"))
	}
	if status := d.Git("status", "--porcelain"); status != "MM theirs.txt" || d.Git("show", ":theirs.txt") != "staged" {
		d.T.Errorf("the status is:\n%s", status)
	}
	if exists(d.Path("p/gone")) == landed || exists(d.Path("p/new ñ")) != landed {
		d.T.Errorf("the folders do not match")
	}
	d.ExpectIntact()
}

var steps = []string{
	"objects", "locked", "files-staged", "index-staged", "ref-locked", "file-placed", "files-placed", "index-stamped",
	"index-placed", "ref-moved", "cleaned",
}

// visible reports whether a file has changed by a step, after which the batch must be completed.
func visible(step string) bool {
	return slices.Index(steps, step) >= slices.Index(steps, "file-placed")
}

func TestTheListOfStepsIsWhole(t *testing.T) {
	r := open(seed(testbed.NewRepo(t)))
	var seen []string
	r.fault = func(step string) error { seen = append(seen, step); return nil }
	testbed.Must(t, land(r, "\n"))
	if !slices.Equal(slices.Compact(seen), steps) {
		t.Fatal(seen)
	}
}

func dieAt(step string) {
	r, _ := Open(".")
	r.fault = func(at string) error {
		if at == step {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
		return nil
	}
	fmt.Println(land(r, "\n"))
	os.Exit(0)
}

func crash(d *testbed.Dir, step string) {
	d.T.Helper()
	self, err := os.Executable()
	testbed.Must(d.T, err)
	if r := d.Try("env", "MISION_TEST_DIE_AT="+step, self); r.Code != -1 {
		d.T.Fatalf("it was not killed: %+v", r)
	}
}

func restart(d *testbed.Dir) {
	d.T.Helper()
	unlock, err := open(d).Lock(d.T.Context())
	testbed.Must(d.T, err)
	unlock()
}

func TestAKillAtEveryStep(t *testing.T) {
	for _, step := range steps {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			d := seed(testbed.NewRepo(t))
			crash(d, step)
			restart(d)
			expect(d, visible(step))
		})
	}
}

func TestAKillDuringRecoveryAndOfGitToo(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	crash(d, "file-placed")
	crash(d, "recovering")
	// What a power cut leaves of "git update-ref".
	d.Write(".git/HEAD.lock", "")
	d.Write(".git/refs/heads/main.lock", string(open(d).readJournal().New)+"\n")
	restart(d)
	expect(d, true)
}

func TestASaveAfterACrashIsKept(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	crash(d, "index-placed")
	d.Write("p/a/m.md", "typed\n")
	restart(d)
	if d.Read("p/a/m.md") != "typed\n" || d.Git("diff", "--cached", "--name-only") != "theirs.txt" {
		t.Fatal(d.Git("status", "--porcelain"))
	}
	d.ExpectIntact()
}

func TestAFullDiskAtEveryStep(t *testing.T) {
	for _, step := range steps {
		for _, lasting := range []bool{false, true} {
			t.Run(fmt.Sprint(step, " lasting=", lasting), func(t *testing.T) {
				t.Parallel()
				d := seed(testbed.NewRepo(t))
				r, full := open(d), false
				r.fault = func(at string) error {
					full = at == step || full && lasting
					if full {
						return syscall.ENOSPC
					}
					return nil
				}
				err := land(r, "\n")
				if err != nil && !errors.Is(err, syscall.ENOSPC) {
					t.Fatal(err)
				}
				restart(d)
				expect(d, err == nil)
			})
		}
	}
}

func TestASaveIsNeverOverwritten(t *testing.T) {
	saves := map[string]func(*testbed.Dir){
		"in place": func(d *testbed.Dir) { d.Write("p/a/m.md", "typed\n") },
		"by rename": func(d *testbed.Dir) {
			d.Write("p/a/tmp", "typed\n")
			testbed.Must(d.T, os.Rename(d.Path("p/a/tmp"), d.Path("p/a/m.md")))
		},
	}
	for name, save := range saves {
		for _, step := range steps {
			t.Run(name+" at "+step, func(t *testing.T) {
				t.Parallel()
				d := seed(testbed.NewRepo(t))
				r := open(d)
				r.fault = func(at string) error {
					if at == step {
						save(d)
					}
					return nil
				}
				if err := land(r, "\n"); visible(step) != (err == nil) || err != nil && !errors.Is(err, ErrMoved) {
					t.Fatal(err)
				}
				if status := d.Git("status", "--porcelain"); d.Read("p/a/m.md") != "typed\n" ||
					status != " M p/a/m.md\nMM theirs.txt" {
					t.Fatalf("the file has %q, and the status is:\n%s", d.Read("p/a/m.md"), status)
				}
				d.ExpectIntact()
			})
		}
	}
}

func TestAWriteToTheReplacedFileComesBack(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	r := open(d)
	r.fault = func(at string) error {
		if at == "ref-moved" { // where an editor's descriptor leads once the files have traded places
			d.Write("p/a/.m.md"+TempSuffix, "typed\n")
		}
		return nil
	}
	testbed.Must(t, land(r, "\n"))
	if got := d.Read("p/a/m.md"); got != "typed\n" {
		t.Fatal(got)
	}
}

func TestAnotherProgramsLockIsWaitedForAndNeverRemoved(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	d.Write(".git/index.lock", "theirs")
	r, result := open(d), make(chan error)
	go func() { result <- land(r, "\n") }()
	testbed.Eventually(t, "the journal", func() bool { return exists(d.Path(".git/mision/journal")) })
	if d.Read(".git/index.lock") != "theirs" || len(d.Subjects()) != 1 {
		t.Fatal("it went ahead")
	}
	testbed.Must(t, os.Remove(d.Path(".git/index.lock")))
	testbed.Must(t, <-result)
	expect(d, true)
}

func TestRepositoriesAsPeopleHaveThem(t *testing.T) {
	configured := func(settings ...string) func(*testing.T) *testbed.Dir {
		return func(t *testing.T) *testbed.Dir {
			d := testbed.NewRepo(t)
			for _, setting := range settings {
				d.Git(append([]string{"config"}, strings.SplitN(setting, "=", 2)...)...)
			}
			return seed(d)
		}
	}
	for name, c := range map[string]struct {
		make func(*testing.T) *testbed.Dir
		then func(*testbed.Dir)
	}{
		"sha256":      {make: func(t *testing.T) *testbed.Dir { return seed(testbed.NewRepo(t, "--object-format=sha256")) }},
		"split index": {make: configured("core.splitIndex=true")},
		"many files":  {make: configured("feature.manyFiles=true", "index.skipHash=true", "extensions.worktreeConfig=true")},
		"shared":      {make: func(t *testing.T) *testbed.Dir { return seed(testbed.NewRepo(t, "--shared=group")) }},
		"index version 3": {make: func(t *testing.T) *testbed.Dir {
			d := testbed.NewRepo(t)
			d.Write("hidden", "0\n")
			seed(d).Git("update-index", "--skip-worktree", "hidden")
			return d
		}},
		"index version 4, after a long path": {make: func(t *testing.T) *testbed.Dir {
			d := testbed.NewRepo(t)
			d.Write(strings.Repeat("a", 200), "0\n")
			seed(d).Git("update-index", "--index-version=4")
			return d
		}},
		"packed": {make: func(t *testing.T) *testbed.Dir {
			d := seed(testbed.NewRepo(t))
			d.Git("gc", "--quiet", "--prune=now")
			return d
		}},
		"maintained": {make: func(t *testing.T) *testbed.Dir {
			d := seed(testbed.NewRepo(t))
			d.Git("maintenance", "run", "--task=loose-objects")
			d.Git("prune-packed")
			return d
		}},
		"linked worktree with spaces and accents": {make: func(t *testing.T) *testbed.Dir {
			linked := testbed.NewDir(t).Sub("mis misiónes")
			seed(testbed.NewRepo(t)).Git("worktree", "add", "--quiet", "-b", "team/misiones", linked.Root)
			return withTheirWork(linked)
		}},
		"shallow clone": {make: func(t *testing.T) *testbed.Dir {
			origin, clone := testbed.NewRepo(t), testbed.NewDir(t)
			origin.Git("commit", "--quiet", "--allow-empty", "-m", "older")
			clone.Git("clone", "--quiet", "--depth=1", "file://"+seed(origin).Root, ".")
			return withTheirWork(clone)
		}},
		"filter": {
			make: func(t *testing.T) *testbed.Dir {
				d := testbed.NewRepo(t)
				d.Git("config", "filter.up.clean", "tr a-z A-Z")
				d.Git("config", "filter.up.smudge", "tr A-Z a-z")
				d.Write(".gitattributes", "*.md filter=up\n")
				return seed(d)
			},
			then: func(d *testbed.Dir) {
				id := ID(d.Git("rev-parse", "HEAD:p/a/m.md"))
				if data, err := open(d).Content("p/a/m.md", id); d.Git("show", string(id)) != "A2" || string(data) != "a2\n" {
					d.T.Errorf("it reads back as %q, %v", data, err)
				}
			},
		},
		"signed": {
			make: func(t *testing.T) *testbed.Dir {
				keys := testbed.NewDir(t)
				keys.Run(testbed.Need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key")
				keys.Write("allowed", testbed.Email+" "+keys.Read("key.pub"))
				return configured("commit.gpgsign=true", "gpg.format=ssh", "user.signingkey="+keys.Path("key"),
					"gpg.ssh.allowedSignersFile="+keys.Path("allowed"))(t)
			},
			then: func(d *testbed.Dir) { d.Git("verify-commit", "HEAD", "HEAD~") },
		},
		"hooks": {
			make: func(t *testing.T) *testbed.Dir {
				d := configured("core.hooksPath=.git/mine")(t)
				d.Write(".git/mine/pre-commit", "#!/bin/sh\ngit diff --cached --name-only >> .git/saw\n")
				d.Write(".git/mine/commit-msg", "#!/bin/sh\nprintf '\\nChecked: yes\\n' >> \"$1\"\n")
				return d
			},
			then: func(d *testbed.Dir) {
				if saw := d.Read(".git/saw"); !strings.Contains(saw, "p/a/m.md") || strings.Contains(saw, "theirs") ||
					!strings.Contains(d.Git("log", "-1"), "Checked: yes") {
					d.T.Errorf("the hook saw %q", saw)
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := c.make(t)
			testbed.Must(t, land(open(d), "\n"))
			// Unlike "git status", this trusts the index's stats.
			if edited := d.Git("diff-files", "--name-only"); edited != "theirs.txt" {
				t.Errorf("git takes these for edited: %s", edited)
			}
			expect(d, true)
			if got := d.Git("log", "-2", "--format=%an/%cn") + " " + d.Git("reflog", "-1",
				"--format=%gs"); got != "erwin/ana\nana/ana mision: two" {
				t.Errorf("authors and reflog: %q", got)
			}
			if c.then != nil {
				c.then(d)
			}
		})
	}
}

func TestAutocrlf(t *testing.T) {
	d := testbed.NewRepo(t)
	d.Git("config", "core.autocrlf", "true")
	seed(d)
	testbed.Must(t, os.RemoveAll(d.Path("p")))
	d.Git("checkout", "--", "p")
	testbed.Must(t, land(open(d), "\r\n"))
	expect(d, true)
	if d.Read("p/a/m.md") != "a2\r\n" || d.Git("cat-file", "-s", "HEAD:p/a/m.md") != "3" {
		t.Fatal("the file must keep CRLF, and the blob have LF")
	}
}

func TestAHookMayRefuse(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	d.Write(".git/hooks/pre-commit", "#!/bin/sh\necho not on Fridays; exit 1\n")
	if err := land(open(d), "\n"); err == nil || !strings.Contains(err.Error(),
		"pre-commit hook refused the commit: not on Fridays") {
		t.Fatal(err)
	}
	expect(d, false)
}

func TestALinkNeverLeadsAWriteOutside(t *testing.T) {
	d, outside := seed(testbed.NewRepo(t)), testbed.NewDir(t)
	testbed.Must(t, os.Symlink(outside.Root, d.Path("p/new ñ")))
	if err := land(open(d), "\n"); err == nil || exists(outside.Path("m.md")) || !exists(d.Path("p/new ñ")) {
		t.Fatal(err)
	}
}

func TestObjectsAreFoundAfterAnOutsideGC(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	d.Git("gc", "--quiet")
	r := open(d)
	testbed.Must(t, land(r, "\n"))
	d.Git("gc", "--quiet", "--prune=now")
	if data, err := r.Blob(ID(d.Git("rev-parse", "HEAD~:p/a/m.md"))); string(data) != "a1\n" {
		t.Fatalf("%q, %v", data, err)
	}
}

// The names are those whose order differs between a file and a folder.
func TestTreesAreThoseThatGitWouldWrite(t *testing.T) {
	d := testbed.NewRepo(t)
	r := open(d)
	name := rapid.SampledFrom([]string{"a", "a.b", "a-b", "a0", "b", "ñ"})
	paths := rapid.Custom(func(t *rapid.T) string {
		return name.Draw(t, "dir") + "/" + name.Draw(t, "dir") + "/" + name.Draw(t, "file")
	})
	unlock, err := r.Lock(t.Context())
	testbed.Must(t, err)
	defer unlock()
	for i := range 15 {
		var c Commit
		for j := range 4 {
			change := Change{Path: paths.Example(4*i + j)}
			if j == 3 {
				change.Path = strings.ReplaceAll(change.Path, "/", ".")
			}
			if (i+j)%3 > 0 {
				change.Data = fmt.Append(nil, i)
			}
			c.Changes = append(c.Changes, change)
		}
		head, err := r.Head()
		testbed.Must(t, err)
		ids, err := r.Commit(t.Context(), Batch{Head: head, Time: time.Now(), Commits: []Commit{c}})
		testbed.Must(t, err)
		changes, err := r.Diff(head.Commit, ids[0], "")
		testbed.Must(t, err)
		var got []string
		for _, change := range changes {
			got = append(got, change.Path)
		}
		want := d.Git("-c", "core.quotePath=false", "diff-tree", "-r", "--root", "--no-commit-id", "--name-only", "HEAD")
		if d.Git("write-tree") != d.Git("rev-parse", "HEAD^{tree}") || strings.Join(got, "\n") != want {
			t.Fatalf("commit %d: got %q, want %q", i, got, want)
		}
	}
	d.ExpectIntact()
}
