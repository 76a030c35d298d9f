//go:build unix

package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/mission"
)

func TestTheSetupRunsAgainOnlyWhenItMust(t *testing.T) {
	t.Parallel()
	p := newProject(t,
		map[string]string{".gitignore": "deps/\n.env\n", "lock": "1\n", ".worktreeinclude": "# secrets\n.env\n"})
	p.Code.Write(".env", "DB=local\n")
	p.Configure("setup:\n  copy", "checks: {t: {run: 'cmp lock deps/lib && grep -q local .env', types: [codigo]}}\n"+
		"setup:\n  run: 'echo >> "+p.Notes.Path("setups")+
		"; mkdir deps; cp lock deps/lib; echo x > unignored; echo x >> README'\n  when: [lock]\n  copy")
	p.AddPartner(`cmp lock deps/lib && grep -q local .env || exit 1
printf %s "$PWD" > "$NOTES/folder"
case $sub in
upgrade) echo 2 > lock ;;
tamper) echo 3 > deps/lib ;;
leak) echo > .gitignore; git add -f .env; git commit -qm Leak; git checkout .gitignore ;;
esac
echo x > $sub; echo Done.`)
	p.WriteMission("m", "subtareas: [{id: first, tipo: codigo}]")
	p.Run("mision", "run")
	// The first run sets up the agent's folder and that of the checks.
	for _, step := range []struct {
		id     string
		setups int
	}{{"second", 2}, {"leak", 2}, {"upgrade", 3}, {"tamper", 4}, {"last", 5}} {
		p.Run("mision", "task", "add", "m", step.id, "--type=codigo")
		p.Run("mision", "run")
		p.ExpectSubtask("m/"+step.id, mission.Completed)
		if n := p.CountLines("setups"); n != step.setups {
			t.Fatalf("after %s, the setup has run %d times, want %d", step.id, n, step.setups)
		}
	}
	touched := slices.Compact(
		slices.Sorted(strings.FieldsSeq(p.Code.Git("log", "--format=", "--name-only", "main..mision/m"))))
	if got := strings.Join(touched, " "); got != "first last leak lock second tamper upgrade" {
		t.Errorf("the branch's commits touch: %s", got)
	}
	p.Run("mision", "clean")
	if _, err := os.Stat(p.Notes.Read("folder")); err == nil {
		t.Error("the agent's folder is still there")
	}
	p.Run("mision", "check")
	if p.CountLines("setups") != 6 {
		t.Error("the folders were not freed")
	}
}

func TestAnAgentMayMendTheSetupThatItBroke(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"install.sh": "true\n"})
	p.Configure("retries: 2", "setup: {run: [sh, install.sh]}\nchecks: {t: {run: ['true'], types: [codigo]}}")
	p.AddPartner(
		`if [ $n = 1 ]; then echo 'echo bad lockfile; exit 1' > install.sh; else echo : > install.sh; fi; echo Done.`)
	p.WriteMission("m", e2e.OneCodeSubtask)
	runToEnd(p, "m")
	if p.ExpectSubtask("m/a", mission.Completed).Attempt != 2 || !strings.Contains(p.Notes.Read("m-a.2.prompt"),
		"bad lockfile") {
		t.Error(p.Read(e2e.MissionFile("m")))
	}
}

func TestWorkThatCannotGoOnTheBranchIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`case $sub.$n in
stash.1) echo stashed >> README; git stash -q ;;
broken.1) echo only-here > precious; echo junk > .git/HEAD ;;
esac
echo x > $sub; echo Done.`)
	p.WriteMission("m", "subtareas: [{id: stash, tipo: codigo}, {id: broken, tipo: codigo}]")
	p.Run("mision", "run")
	ref := coderepo.AsideRefs(p.Show("m").Subtask("stash").Run) + "/1"
	p.ExpectSubtask("m/stash", mission.Blocked, "Apartado en "+ref+": un stash.")
	if !strings.HasSuffix(p.Code.Git("show", ref+":README"), "stashed") ||
		p.Code.Git("branch", "--list", "mision/*") != "" {
		t.Error("the stash is lost, or the rest is on the branch without it")
	}
	p.Run("mision", "task", "unblock", "m/stash")
	p.Run("mision", "task", "unblock", "m/broken")
	p.Run("mision", "run")
	p.ExpectSubtask("m/stash", mission.Completed, ref)

	// Neither those runs nor cleaning may touch the folder.
	cleaned := e2e.JSON[[]workdir.CleanResult](p.Workspace, "clean")
	i := slices.IndexFunc(cleaned, func(c workdir.CleanResult) bool {
		return c.Status == workdir.Unsaved && strings.HasPrefix(c.Work, "m/broken")
	})
	if i < 0 {
		t.Fatalf("%+v", cleaned)
	}
	folder := &testbed.Dir{T: t, Root: cleaned[i].Path}
	p.ExpectSubtask("m/broken", mission.Completed, "Apartado en "+folder.Root)
	if folder.Read("precious") != "only-here\n" {
		t.Error("the work is gone")
	}
	p.Run("mision", "clean", "--unsaved")
	if _, err := os.Stat(folder.Root); err == nil {
		t.Error("the folder is still there")
	}
}

func TestTheBaseOfAReftableRepository(t *testing.T) {
	t.Parallel()
	testbed.NeedReftable(t)
	code := testbed.NewRepo(t, "--ref-format=reftable", "--initial-branch=develop")
	code.Write("test.sh", "true\n")
	code.Commit("Start")
	p := projectBeside(code)
	p.Configure("retries: 2", "checks: {t: {run: [sh, test.sh], types: [codigo]}}")
	p.AddPartner("ls > seen; git add seen; git commit -qm Seen; echo Done.")
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Run("mision", "run")
	p.ExpectSubtask("m/a", mission.Completed)
	if diff := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", "m"); diff.Base != "develop" ||
		!strings.Contains(diff.Diff, "+test.sh") {
		t.Errorf("%+v", diff)
	}
}

func TestLargeFilesReachTheRemoteOfAMirror(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git-lfs")
	code, remote := testbed.NewRepo(t), testbed.NewRepo(t, "--bare")
	lfs := func(d *testbed.Dir, args ...string) string {
		return d.Run("env", append([]string{"GIT_CONFIG_GLOBAL=" + code.Path(".git/global")}, args...)...)
	}
	code.Write(".git/global", "[include]\npath = ~/.gitconfig\n")
	lfs(code, "sh", "-ec",
		"git lfs install; git lfs track '*.bin'; echo old > old.bin; git add .; git commit -qm Start; git push -q file://"+
			remote.Root+" main")
	p := projectWithoutCode(t)
	p.Configure("retries: 2",
		"retries: 0\nrepos: {app: 'file://"+remote.Root+"'}\nchecks: {t: {run: 'grep -q old new.bin', types: [codigo]}}")
	p.AddPartner("cat old.bin old.bin > new.bin; echo Done.")
	p.WriteMission("m", e2e.OneCodeSubtask)
	lfs(p.Dir, "mision", "run")
	p.ExpectSubtask("m/a", mission.Completed)
	clone := testbed.NewDir(t)
	lfs(clone, "git", "clone", "--quiet", "--branch=mision/m", "file://"+remote.Root, ".")
	if clone.Read("new.bin") != "old\nold\n" || !strings.HasPrefix(clone.Git("show", "HEAD:new.bin"), "version") {
		t.Errorf("a fresh clone has %q", clone.Read("new.bin"))
	}
}

func TestInitRefusesABranchInTheWayOfTheMissions(t *testing.T) {
	t.Parallel()
	code := e2e.In(testbed.NewRepo(t))
	for _, name := range []string{"mision", "mision/board"} {
		code.Expect(code.Try("mision", "init", "--branch", name, testbed.NewDir(t).Root), 1, "in the way")
	}
}
