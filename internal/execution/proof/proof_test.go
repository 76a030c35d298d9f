//go:build unix

package proof

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func shell(name, script string) config.Check {
	return config.Check{Name: name, Command: config.Command{Run: []string{"sh", "-c", script}}}
}

func TestWhetherTwoFailuresAreTheSame(t *testing.T) {
	const goTest = "--- FAIL: TestSum (0.01s)\n    sum_test.go:7: got 0, want 5\nFAIL\tsum\t0.004s\n"
	const pytest = "tests/test_a.py .F [100%]\nE   KeyError: 'DB'\nFAILED tests/test_a.py::test_db\n1 failed, 1 passed in 0.03s\n"
	for _, c := range []struct {
		base, work string
		same       bool
	}{
		{goTest, "ok  \tnew\t0.1s\n--- FAIL: TestSum (0.20s)\n    sum_test.go:19: got 0, want 5\nFAIL\tsum\t1.3s\n", true},
		{goTest + "--- FAIL: TestOther\n", goTest, true},
		{goTest, strings.Replace(goTest, "got 0", "got 6", 1), false},
		{goTest, goTest + "--- FAIL: TestOther\n", false},
		{goTest, "./sum.go:3:1: syntax error\nFAIL\tsum [build failed]\n", false},
		{pytest, strings.NewReplacer(".F", "..F", "1 passed", "2 passed").Replace(pytest), true},
		{"not ok 3 connects\n", "ok 3 reports an error\nnot ok 4 connects\n", true},
		{"2027-01-15T10:00:01Z pid 4121: cannot open /tmp/a81/db\n",
			"2027-01-15T10:02:44Z pid 5007: cannot open /tmp/b12/db\n", true},
		{"", "", true},
		{"it is blue\n", "it is red\n", false},
		{"it is blue\n", "", false},
	} {
		failure := func(output string) Result {
			return Result{signature: failureSignature(output, errors.New("exit status 1"), "/folder")}
		}
		if work := failure(c.work); work.FailsLike(failure(c.base)) != c.same {
			t.Errorf("want %v for %q against %q", c.same, work.signature, failure(c.base).signature)
		}
	}
}

func TestWhichChangesTouchTheTests(t *testing.T) {
	d := testbed.NewRepo(t)
	before := map[string]string{
		"a_test.go": "", "tests/data.json": "", "lib.spec.ts": "", "main.go": "", "Makefile": "test:\n\t./ci/all\n",
		"ci/all": "", "ci/lint.sh": "",
		"package.json":     `{"scripts": {"test": "node run.js", "start": "node app.js"}, "version": "1"}`,
		"web/package.json": `{"scripts": {"test": "jest"}}`, "run.js": "", "app.js": "",
		"pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = ''\n",
		"sub/setup.cfg":  "[tool:pytest]\naddopts = -x\n",
		"Cargo.toml":     "[lib]\n", "sub/Cargo.toml": "version = '1'\n",
		"lib.rs": "fn a() {}\n#[cfg(test)]\nmod t {}\n", "other.rs": "fn a() {}\n#[cfg(test)]\nmod t { fn b() {} }\n",
	}
	for file, content := range before {
		d.Write(file, content)
	}
	d.Commit("Start")
	d.Run(
		"sh",
		"-c",
		"rm lib.spec.ts; for f in a_test.go tests/data.json main.go ci/all ci/lint.sh run.js app.js new_test.go conftest.py .eslintignore .ruff.toml ruff.toml; do echo x > $f; done",
	)
	d.Edit("package.json", `"1"`, `"2"`)
	d.Edit("web/package.json", "jest", "true")
	d.Edit("pyproject.toml", "'1'", "'2'")
	d.Edit("sub/setup.cfg", "-x", "-k nothing")
	d.Edit("Cargo.toml", "]", "]\ndoctest = false")
	d.Edit("sub/Cargo.toml", "1", "2")
	d.Edit("lib.rs", "fn a", "pub fn a")
	d.Edit("other.rs", " fn b() {} ", "")
	d.Commit("Work")
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	defer repo.Close()
	checks := config.Checks{shell("tests", "make test"), shell("lint", "bash -e ci/lint.sh main.go")}
	files, err := ChangedTests(repo, gitrepo.ID(d.Git("rev-parse", "HEAD^")),
		gitrepo.ID(d.Git("rev-parse", "HEAD")), checks)
	testbed.Must(t, err)
	const want = ".eslintignore .ruff.toml Cargo.toml a_test.go ci/all ci/lint.sh conftest.py lib.spec.ts other.rs ruff.toml run.js sub/setup.cfg tests/data.json web/package.json"
	if got := strings.Join(files, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNothingThatACheckLeavesReachesTheNext(t *testing.T) {
	d, notes := testbed.NewRepo(t), testbed.NewDir(t)
	d.Write("file", "tracked\n")
	d.Commit("Start")
	setup := config.Setup{Command: shell("", "echo >> "+notes.Path("setups")+"; mkdir deps; echo real > deps/lib").Command}
	p := &Prover{
		Pool: workdir.Pool{Source: checkout.Source{GitDir: d.Path(".git")}, Keep: 1}, Setup: setup,
		Output: io.Discard, Logf: t.Logf,
	}
	target := checkout.Target{Commit: gitrepo.ID(d.Git("rev-parse", "HEAD"))}
	clean := shell("clean", `test "$(echo $(find .. ! -path '*/.git/*' -type f -exec cat {} + | sort))" = "real tracked"`)
	for i, c := range []struct {
		leaves string
		setups int
	}{
		{"echo x > file; echo x > new; echo x > deps/cache; echo x > ../go.work", 1},
		{"touch -r deps/lib ../then; echo fake > deps/lib; touch -r ../then deps/lib", 2},
		{"mv deps ../moved; ln -s ../moved deps", 3},
	} {
		for _, check := range []config.Check{shell("dirty", c.leaves), clean} {
			if failure, err := p.FirstFailure(t.Context(), target, config.Checks{check}); failure != nil || err != nil {
				t.Fatalf("after %q: %v %v", c.leaves, failure, err)
			}
		}
		if n := len(notes.Read("setups")); n != c.setups {
			t.Errorf("case %d: the setup has run %d times, want %d", i, n, c.setups)
		}
	}

	// A check that has passed is skipped, but not if a later one needs what it builds.
	build, use := shell("build", "touch built"), shell("use", "test -e built")
	for _, checks := range []config.Checks{{build}, {build, use}} {
		if failure, err := p.Prove(t.Context(), target, checks); failure != nil || err != nil {
			t.Fatal(failure, err)
		}
	}
}

func TestWhichProgramsAreMissing(t *testing.T) {
	for script, installed := range map[string]bool{
		"cd web && absent": true, "if true; then :; fi": true, "A=1 absent": true, "absent || true": true,
		"f() { :; }; f": true,
		"absent --all":  false, "./absent.sh": false,
	} {
		if Installed(t.Context(), shell("", script).Command, t.TempDir()) != installed {
			t.Errorf("%q: want %v", script, installed)
		}
	}
}
