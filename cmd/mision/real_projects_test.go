//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// A realProject is someone else's, downloaded from its package.
type realProject struct {
	programs []string
	// download fills an empty folder. $SCRATCH is another.
	download string
	// setup is the one that init must propose.
	setup string
	// builds fails in a folder that is not set up.
	builds string
	// file has the text right, which the first attempt makes wrong. That makes the test failing fail.
	file, right, wrong, failing string
	// comment is the change that passes.
	comment string
	// test is how its own developers test a fresh clone.
	test string
}

var realProjects = map[string]realProject{
	"go": {
		programs: []string{"go"},
		download: `(cd "$SCRATCH" && go mod download github.com/agnivade/levenshtein@v1.2.1)
cp -R "$(go env GOMODCACHE)/github.com/agnivade/levenshtein@v1.2.1/." . && chmod -R u+w .`,
		setup:  "go mod download",
		builds: "go vet ./...",
		file:   "levenshtein.go", right: "return utf8.RuneCountInString(b)", wrong: "return utf8.RuneCountInString(b) + 1",
		failing: "TestSanity",
		comment: "// Distances count runes.",
		test:    "go test ./...",
	},
	"node": {
		programs: []string{"npm"},
		// A package leaves its lockfile out, so it gets the one that it would have had at its release.
		download: `(cd "$SCRATCH" && npm pack shell-quote@1.7.3) && tar -xzf "$SCRATCH"/*.tgz --strip-components=1
npm install --package-lock-only --before=2021-10-22 && echo node_modules > .gitignore`,
		setup:  "npm ci",
		builds: `node -e 'require("tape")'`,
		file:   "index.js", right: "join(' ')", wrong: "join('+')", failing: "not ok",
		comment: "// Quoting is for POSIX shells.",
		test:    "npm ci && npm test",
	},
	"python": {
		programs: []string{"python3"},
		download: `python3 -m venv "$SCRATCH/venv" && "$SCRATCH/venv/bin/pip" download --no-deps --no-binary=cachetools --dest="$SCRATCH" cachetools==5.5.2
tar -xzf "$SCRATCH"/*.tar.gz --strip-components=1 && rm -r src/*.egg-info && printf '__pycache__\n*.egg-info\n' > .gitignore`,
		setup:   "python3 -m venv .venv && .venv/bin/pip install --quiet -e . pytest",
		builds:  `.venv/bin/python -c 'import cachetools, pytest'`,
		file:    "src/cachetools/keys.py",
		right:   "return hashkey(",
		wrong:   "return hashkey(self, ",
		failing: "test_unhashable",
		comment: "# Keys must be hashable.",
		test:    "python3 -m venv .venv && .venv/bin/pip install . pytest && .venv/bin/pytest",
	},
}

// TestRealProjects downloads, so it runs only with MISION_TEST_DOWNLOAD set, as CI does.
func TestRealProjects(t *testing.T) {
	t.Parallel()
	if os.Getenv("MISION_TEST_DOWNLOAD") == "" && os.Getenv("CI") == "" {
		t.Skip("skipped, as MISION_TEST_DOWNLOAD is not set")
	}
	for name, sample := range realProjects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, program := range sample.programs {
				testbed.Need(t, program)
			}
			sample.try(t)
		})
	}
}

// shell runs a script that may download.
func shell(d *testbed.Dir, script string) string {
	// Node has its own list of authorities, and the system's may know a proxy. Go's cache must be one that can be removed.
	return d.Run(
		"env",
		"NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt",
		"GOFLAGS=-modcacherw",
		"sh",
		"-ec",
		script,
	)
}

func (sample realProject) downloadInto(d *testbed.Dir) {
	shell(d, "SCRATCH="+testbed.NewDir(d.T).Root+"\n"+sample.download)
}

func (sample realProject) try(t *testing.T) {
	code := testbed.NewRepo(t)
	sample.downloadInto(code)
	code.Commit("Import")
	p := projectBeside(code)
	// With no retries, the first attempt's failure stays to be looked at.
	p.Configure("retries: 2", "retries: 0")
	if out := shell(p.Code, "mision check"); !strings.Contains(out, "== setup: "+sample.setup+"\n") {
		t.Fatalf("want the setup %q:\n%s", sample.setup, out)
	}
	p.Notes.Write("wrong", testbed.Replace(t, code.Read(sample.file), sample.right, sample.wrong))
	p.Notes.Write("right", code.Read(sample.file)+"\n"+sample.comment+"\n")
	p.AddPartner(sample.builds + ` >&2 || exit 1
if [ $n = 1 ]; then cp "$NOTES/wrong" ` + sample.file + `; else cp "$NOTES/right" ` + sample.file + `; fi; echo Done.`)

	id := string(e2e.JSON[command.Handled](e2e.In(p.Code), "do", "Add a comment to "+sample.file).Mission)
	shell(p.Code, "mision run")
	if sub := p.ExpectSubtask(id+"/tarea", mission.Blocked, "La comprobación", sample.failing); sub.Failures != 1 ||
		code.Git("branch", "--list", "mision/*") != "" {
		t.Fatalf("a change that breaks the tests must be sent back: %+v", sub)
	}
	p.Run("mision", "task", "unblock", id+"/tarea")
	if out := shell(p.Code, "mision run"); !strings.Contains(out, "awaits merge, on the branch mision/"+id+"\n") {
		t.Fatalf("a change that passes must be offered, with no caveat:\n%s", out)
	}
	if log := p.Run("mision", "run", "logs", id+"/tarea"); strings.Contains(log, "== setup") {
		t.Errorf("the second attempt installed again:\n%s", log)
	}
	if files := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", id).Files; strings.Join(files, " ") != sample.file {
		t.Errorf("the branch changes %q", files)
	}
	shell(cloneMissionBranch(p, id), sample.test)
}
