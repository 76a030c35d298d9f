//go:build unix

package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// A fixture is a user's repository, and a checkout of it.
type fixture struct {
	t *testing.T
	Checkout
	user, folder *testbed.Dir
	start        gitrepo.ID
}

// newUser makes a repository, and runs a script in it whose files become the second commit.
func newUser(t *testing.T, script string, flags ...string) *testbed.Dir {
	user := testbed.NewRepo(t, flags...)
	user.Write("README", "A project.\n")
	user.Write("src/a", "a\n")
	user.Write(".gitignore", "build/\n")
	user.Commit("Start")
	user.Run("sh", "-ec", script+"\ngit add --all; git commit --quiet --allow-empty --message More")
	return user
}

func checkOut(t *testing.T, user *testbed.Dir) *fixture {
	f := &fixture{t: t, user: user, start: gitrepo.ID(user.Git("rev-parse", "HEAD"))}
	top := testbed.NewDir(t)
	f.folder = top.Sub("files")
	f.Checkout = Checkout{
		Source: Source{GitDir: user.Path(".git"), UserDir: user.Root},
		Dir:    f.folder.Root, Private: top.Path("private"),
		Author: gitrepo.Identity{Name: "rocket", Email: "rocket@mision.invalid"},
	}
	f.reset(f.start)
	return f
}

func (f *fixture) target(commit gitrepo.ID) Target {
	return Target{Commit: commit, Branch: "mision/m", Base: "main", BaseCommit: f.start, Sparse: true}
}

func (f *fixture) reset(commit gitrepo.ID) {
	f.t.Helper()
	testbed.Must(f.t, f.Reset(f.t.Context(), f.target(commit)))
	if status := f.folder.Git("status", "--porcelain", "--ignored"); status != "" {
		f.t.Fatalf("a folder that was reset has:\n%s", status)
	}
}

// work runs a script as an agent would, and saves the folder.
func (f *fixture) work(script string, secrets ...string) Saved {
	f.t.Helper()
	f.folder.Run("sh", "-ec", script)
	saved, err := f.Save(f.t.Context(), SaveOptions{Message: "Work", AsideRefs: "refs/aside", Secrets: secrets})
	testbed.Must(f.t, err)
	return saved
}

// changes lists what a saved commit changes, as in "A new, M README".
func (f *fixture) changes(saved Saved) string {
	out := f.user.Git("diff", "--name-status", "--no-renames", string(f.start), string(saved.Commit))
	return strings.NewReplacer("\t", " ", "\n", ", ").Replace(out)
}

func (f *fixture) asides(saved Saved) string {
	var whats []string
	for _, aside := range saved.Aside {
		whats = append(whats, aside.What.String())
	}
	return strings.Join(whats, "; ")
}

const commitAll = "git add --all; git commit --quiet --message Agent\n"

func TestSaveFindsAllThatWasMade(t *testing.T) {
	t.Parallel()
	const nest = "mkdir shop; cd shop; git init -q; echo 1 > index; " + commitAll
	for name, c := range map[string]struct{ script, changes, aside string }{
		"nothing": {"true", "", ""},
		"files": {"echo b > new; echo b >> README; rm src/a; mkdir build; echo b > build/out",
			"M README, A new, D src/a", ""},
		"commits, and more files": {"echo b > new; " + commitAll + "echo c > more", "A more, A new", ""},
		"a mode and a link":       {"chmod +x README; ln -s README link", "M README, A link", ""},
		"a file for a folder": {"rm -r src README; echo b > src; mkdir README; echo c > README/c",
			"D README, A README/c, A src, D src/a", ""},
		"a link for a folder": {"mv src lib; ln -s lib src", "A lib/a, A src, D src/a", ""},
		"odd names":           {"echo b > '-a *[b]'; echo c > ':c'", "A -a *[b], A :c", ""},

		"an ignored file, added by force": {"mkdir build; echo b > build/keep; git add -f build/keep", "A build/keep", ""},
		"a file that is now ignored": {"echo README >> .gitignore; git rm -q --cached README",
			"M .gitignore, D README", ""},
		"a change that git was told to overlook": {
			"git update-index --assume-unchanged README; git update-index --skip-worktree src/a; echo b | tee -a README src/a",
			"M README, M src/a", ""},
		"a file hidden by the folder's own exclude": {"echo new >> .git/info/exclude; echo b > new", "A new", ""},
		"files left out by a sparse checkout":       {"git sparse-checkout set --no-cone /README /.gitignore; echo b >> README", "M README", ""},
		"no repository left":                        {"rm -rf .git; echo b > new", "A new", ""},
		"a lock left behind":                        {"touch .git/index.lock; echo b > new", "A new", ""},

		"a nested repository": {nest + "echo 2 > cart; mkdir build; echo 3 > build/out",
			"A shop/cart, A shop/index", ""},
		"a nested one with no commit": {"git init -q shop; git init -q shop/inner; echo 1 > shop/inner/x",
			"A shop/inner/x", ""},
		"a nested one that was added":    {nest + "cd ..; " + commitAll, "A shop/index", ""},
		"a repository in a known folder": {"git init -q src; echo b > src/b", "A src/b", ""},
		"a nested one with a stash": {nest + "echo 2 > index; git stash -q", "A shop/index",
			"branches or stashes of the repository in shop"},

		"another branch, checked out": {"git switch -qc feat; echo b > new; " + commitAll, "A new", ""},
		"another branch, merged": {"git switch -qc feat; echo b > new; " + commitAll +
			"git switch -q -; git merge -q feat", "A new", ""},
		"another branch, squashed": {"git switch -qc feat; echo b > new; " + commitAll +
			"git switch -q -; git merge -q --squash feat", "A new", ""},
		"another branch, left": {"git switch -qc feat; echo b > new; " + commitAll + "git switch -q -", "",
			"commits on the branch feat"},
		"its own branch, left": {"echo b > new; " + commitAll + "git switch -q main", "",
			"commits on the branch mision/m"},
		"a detached HEAD, left": {"git switch -qd; echo b > new; " + commitAll + "git switch -q -", "",
			"commits on no branch"},
		"an amended commit": {"echo b > new; " + commitAll + "echo c > new; git commit -qa --amend --no-edit",
			"A new", ""},
		"two stashes": {"echo b >> README; git stash -q; echo c > new; git stash -qu", "",
			"a stash; a stash"},
		"a stash that was applied": {"echo b >> README; echo c > new; git stash -qu; git stash apply -q",
			"M README, A new", ""},
		"another work tree": {
			"git worktree add -q -b feat .trees/feat; cd .trees/feat; echo b > new; " + commitAll + "echo c > more", "",
			"changes in another work tree; commits on the branch feat"},
		"a name that git refuses": {"mkdir git~1; echo b > git~1/x", "", "files whose names git refuses"},
		"a name that git refuses, among others": {"mkdir git~1; echo b | tee a git~1/x z", "A a, A z",
			"files whose names git refuses"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := checkOut(t, newUser(t, ""))
			saved := f.work(c.script)
			if changes, aside := f.changes(saved), f.asides(saved); changes != c.changes || aside != c.aside {
				t.Errorf("it changed %q and set aside %q, want %q and %q", changes, aside, c.changes, c.aside)
			}
			for _, aside := range saved.Aside {
				if aside.Ref != "" && gitrepo.ID(f.user.Git("rev-parse", aside.Ref)) != aside.Commit {
					t.Errorf("no ref keeps %+v", aside)
				}
			}
			f.user.Git("fsck", "--strict", "--no-dangling", string(saved.Commit))
			if f.user.Git("status", "--porcelain") != "" || f.user.Git("branch", "--list") != "* main" {
				t.Error("the user's files or branches changed")
			}
			f.reset(f.start)
			if files := f.folder.Run("find", ".", "-path", "./.git", "-prune", "-o", "-print"); len(strings.Fields(files)) != 5 {
				t.Errorf("the next run would find:\n%s", files)
			}
		})
	}
}

func TestNoSavedCommitHasASecret(t *testing.T) {
	t.Parallel()
	for script, aside := range map[string]string{
		"true":            "",
		"git add -f .env": "",
		commitAll:         "",
		commitAll + "git rm -q --cached .env; git commit -qm Oops": "",
		"git stash -qu; echo b > new":                              "commits that hold a secret, with a stash",
	} {
		f := checkOut(t, newUser(t, ""))
		f.folder.Write(".env", "KEY=hidden\n")
		blob := f.folder.Git("hash-object", ".env")
		saved := f.work("echo b > new\n"+script, ".env")
		if f.changes(saved) != "A new" || f.asides(saved) != aside || f.user.Try("git", "cat-file", "-e", blob).Code == 0 {
			t.Errorf("%q changed %q and set aside %q, or its secret is in the repository",
				script, f.changes(saved), f.asides(saved))
		}
	}
}

func TestResetUndoesWhateverWasDone(t *testing.T) {
	t.Parallel()
	f := checkOut(t, newUser(t, "git tag -a -m v1 v1; git branch other"))
	f.folder.Run("sh", "-ec", `touch -r README ../then; echo 'B project.' > README; touch -r ../then README
mkdir -p build/cache .git/hooks; echo x > build/cache/x; chmod -R a-w build src; git config core.hooksPath .; git tag -d v1`)
	f.reset(f.start)
	if f.folder.Read("README") != "A project.\n" || f.folder.Try("git", "config", "core.hooksPath").Code == 0 {
		t.Error("the last run shows through")
	}
	if got := f.folder.Git("describe") + f.folder.Git("remote") + " " + f.folder.Git("rev-list", "--count",
		"origin/other..main"); !strings.HasPrefix(got, "v1-1-") || !strings.HasSuffix(got, " 1") {
		t.Errorf("it must have the tags and the branches, and no remote: %s", got)
	}
	// A file that has not changed is written again when the way to write it has.
	f.user.Write(".gitattributes", "README eol=crlf\n")
	f.user.Git("add", ".gitattributes")
	f.user.Git("commit", "--quiet", "--message=Attributes")
	f.reset(gitrepo.ID(f.user.Git("rev-parse", "HEAD")))
	if f.folder.Read("README") != "A project.\r\n" {
		t.Error("the new attributes do not apply")
	}
}

func TestEveryKindOfRepository(t *testing.T) {
	t.Parallel()
	clone := func(flags ...string) func(*testing.T) *testbed.Dir {
		return func(t *testing.T) *testbed.Dir {
			upstream, user := newUser(t, "git config uploadpack.allowFilter true; echo b >> src/a"), testbed.NewDir(t)
			user.Git(slices.Concat([]string{"clone", "--quiet"}, flags, []string{"file://" + upstream.Root, "."})...)
			return user
		}
	}
	for name, open := range map[string]func(*testing.T) *testbed.Dir{
		"shallow":     clone("--depth=1"),
		"blobless":    clone("--filter=blob:none"),
		"treeless":    clone("--filter=tree:0"),
		"sparse":      clone("--sparse"),
		"sha256":      func(t *testing.T) *testbed.Dir { return newUser(t, "", "--object-format=sha256") },
		"split index": func(t *testing.T) *testbed.Dir { return newUser(t, "git config core.splitIndex true") },
		"a filter of its own": func(t *testing.T) *testbed.Dir {
			return newUser(t,
				"echo 'src/* filter=key' > .gitattributes; git config filter.key.required true; git config filter.key.clean cat; git config filter.key.smudge false")
		},
		"reftable": func(t *testing.T) *testbed.Dir {
			testbed.NeedReftable(t)
			return newUser(t, "", "--ref-format=reftable")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := checkOut(t, open(t))
			one := f.work("git log -p >/dev/null; echo c >> src/a; " + commitAll)
			f.reset(f.start)
			other := f.work("echo d > new")
			merged, err := f.Merge(t.Context(), f.target(one.Commit), other.Commit, "Merge")
			testbed.Must(t, err)
			if got := f.changes(Saved{Commit: merged}); got != "A new, M src/a" {
				t.Errorf("merged, they change %q", got)
			}
			f.reset(f.start)
			_, err = f.Merge(t.Context(), f.target(one.Commit), f.work("echo e >> src/a").Commit, "Merge")
			if conflict, ok := errors.AsType[*ConflictError](err); !ok || !strings.Contains(conflict.Output, "src/a") {
				t.Errorf("want a conflict, got %v", err)
			}
			if f.user.Git("status", "--porcelain") != "" || strings.Contains(f.user.Git("worktree", "list"), "\n") {
				t.Error("the user's checkout shows it")
			}
		})
	}
}

func TestASparsePartialCloneDownloadsOnlyWhatIsAskedFor(t *testing.T) {
	t.Parallel()
	upstream, user := newUser(t,
		"git config uploadpack.allowFilter true; mkdir web docs; echo w > web/w; echo d > docs/d"), testbed.NewDir(t)
	user.Git("clone", "--quiet", "--filter=blob:none", "--sparse", "file://"+upstream.Root, ".")
	user.Git("sparse-checkout", "set", "src")
	missing := func() int { return strings.Count(user.Git("rev-list", "--objects", "--missing=print", "HEAD"), "?") }
	f := checkOut(t, user)
	if !f.IsSparse() || exists(f.path("web")) || missing() != 2 {
		t.Fatalf("%d files are still to be downloaded", missing())
	}
	saved := f.work("git sparse-checkout add /web/; echo x >> web/w; mkdir lib; echo l > lib/l")
	if got := f.changes(saved); got != "A lib/l, M web/w" || user.Git("show", string(saved.Commit)+":web/w") != "w\nx" {
		t.Errorf("it changed %q", got)
	}
	testbed.Must(t, f.Reset(t.Context(), Target{Commit: f.start}))
	if f.folder.Read("docs/d")+f.folder.Read("web/w") != "d\nw\n" {
		t.Error("a checkout that is not sparse must be whole")
	}
}

func TestWhatTheUserExcludesIsNotSaved(t *testing.T) {
	t.Parallel()
	f := checkOut(t, newUser(t, "echo .venv/ >> .git/info/exclude"))
	if got := f.changes(
		f.work("mkdir .venv; echo x > .venv/x; echo b > new; " + commitAll + "echo y > .venv/y")); got != "A new" {
		t.Errorf("it changed %q", got)
	}
}

func TestLargeFiles(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	for name, install := range map[string]string{
		"as usual": "git lfs install --local", "left as pointers": "git lfs install --local --skip-smudge",
	} {
		t.Run(name, func(t *testing.T) {
			f := checkOut(t, newUser(t, install+"; git lfs track '*.bin'; echo old > old.bin"))
			if f.folder.Read("old.bin") != "old\n" {
				t.Fatalf("the agent finds %q", f.folder.Read("old.bin"))
			}
			saved := f.work("echo first > a.bin; " + commitAll + "echo second > a.bin; echo third > b.bin")
			testbed.Must(t, RemoveAll(f.Dir))
			f.user.Git("lfs", "fsck", "--objects", fmt.Sprint(f.start, "..", saved.Commit))
			remote := testbed.NewRepo(t, "--bare")
			f.user.Git("remote", "add", "origin", "file://"+remote.Root)
			testbed.Must(t, f.Source.PushLargeFiles(t.Context(), "origin", saved.Commit))
			if pushed, _ := filepath.Glob(remote.Path("lfs/objects/*/*/*")); len(pushed) != 4 ||
				f.changes(saved) != "A a.bin, A b.bin" {
				t.Errorf("it changed %q, and the remote has %d large files", f.changes(saved), len(pushed))
			}
		})
	}
}
