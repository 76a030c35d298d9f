//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/merger"
)

// mergeCheck notes each commit that it runs on, and fails where the files "left" and "right" meet. While there is a note
// "hold", it waits.
const mergeCheck = `git rev-parse HEAD >> "$1/checked"
if [ -e "$1/hold" ]; then echo x >> "$1/held"; while [ -e "$1/hold" ]; do sleep 0.05; done; fi
if [ -e left ] && [ -e right ]; then echo "error: left meets right"; exit 1; fi
`

// mergeAgent makes a file with the name of its mission. In a mission "edit-X" it changes the second line of the file
// "lines" to X. It resolves a conflict there with "both", and the meeting of "left" and "right" by renaming one.
const mergeAgent = `mission=${MISION_TASK%/*}
case $mission/$sub in
*/actualizar*) cp lines "$NOTES/$task.lines"; if [ -e left ]; then mv left fixed; else printf 'one\nboth\nthree\n' > lines; fi ;;
*/review) ;;
edit-*) printf 'one\n%s\nthree\n' "${mission#edit-}" > lines ;;
*) echo "$sub" >> "$mission" ;;
esac
echo "Did $sub of $mission."`

func mergeFiles() map[string]string {
	return map[string]string{"test.sh": mergeCheck, "lines": "one\ntwo\nthree\n"}
}

// withMergeCheck gives a project that has mergeFiles its check, its agent, and more settings.
func withMergeCheck(p e2e.Project, settings string) e2e.Project {
	p.Configure(
		"retries: 2",
		"retries: 1\nchecks: {tests: {run: [sh, test.sh, "+p.Notes.Root+"], types: [codigo]}}\n"+settings,
	)
	p.AddPartner(mergeAgent)
	return p
}

// finishedMissions returns a project in which some missions await their merge.
func finishedMissions(t *testing.T, settings string, ids ...string) e2e.Project {
	p := withMergeCheck(newProject(t, mergeFiles()), settings)
	finish(p, ids...)
	return p
}

func finish(p e2e.Project, ids ...string) {
	p.T.Helper()
	for _, id := range ids {
		p.WriteMission(id, e2e.OneCodeSubtask)
	}
	p.Run("mision", "run")
}

func commitFile(code *testbed.Dir, file, content string) {
	code.Write(file, content)
	code.Git("add", "--", file)
	code.Git("commit", "--quiet", "--message=Change "+file, "--", file)
}

// startHeldMerge starts a merge, and returns once its check waits. The check goes on when release is called.
func startHeldMerge(p e2e.Project, id string) (merge *e2e.Process, release func()) {
	p.Notes.Write("hold", "")
	merge = e2e.Start(p.Dir, nil, "mision", "merge", id)
	p.AwaitNote("held")
	return merge, func() { testbed.Must(p.T, os.Remove(p.Notes.Path("hold"))) }
}

func TestAMergeIsProvedOnItsExactCommit(t *testing.T) {
	t.Parallel()
	for method, parents := range map[string]int{"merge": 2, "squash": 1} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			p := withMergeCheck(newProject(t, mergeFiles()), "merge: {method: "+method+"}")
			p.WriteMission("m", "descripcion: 'Completes: m/a'\n"+e2e.OneCodeSubtask)
			p.Run("mision", "run")
			commitFile(p.Code, "theirs", "")
			p.Expect(p.Try("mision", "merge", "m"), 0, "m is merged into main", "it passed tests")

			tip := p.Code.Git("rev-parse", "main")
			if !strings.HasSuffix(p.Notes.Read("checked"), tip+"\n") || p.Code.Read("m") != "a\n" ||
				p.Code.Git(
					"status",
					"--porcelain",
				) != "" || len(strings.Fields(p.Code.Git("log", "-1", "--format=%p"))) != parents {
				t.Fatalf("the checkout must be at the commit that was checked:\n%s", p.Code.Git("log", "--graph", "--stat"))
			}
			want := "m\n\n  Completes: m/a\n\nDid a of m.\n\nMission: m\nCo-authored-by: rocket <rocket@mision.invalid>"
			if got := strings.TrimSpace(p.Code.Git("log", "-1", "--format=%B")); got != want {
				t.Errorf("got the message %q", got)
			}
			if p.Show("m").MergedAt.IsZero() || p.Code.Git("branch", "--list", "mision/*") != "" {
				t.Error("it must be on record as merged, and its branch gone")
			}
			p.Expect(p.Try("mision", "merge", "m"), 0, "already")

			finish(p, "waiting")
			p.Run("mision", "archive")
			p.Expect(p.Try("mision", "clean"), 0, "Pruned 1 ref")
			p.Code.Git("reflog", "expire", "--expire=now", "--all")
			p.Code.Git("gc", "--quiet", "--prune=now")
			if refs := p.Code.Git("for-each-ref", "--format=%(refname)", "refs/mision"); refs !=
				coderepo.RunRef(p.Subtask("waiting/a").Run) {
				t.Errorf("only the run of the waiting mission must stay: %s", refs)
			}
			if d := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", "m"); !d.Merged || strings.Join(d.Files, " ") != "m" {
				t.Errorf("the diff of a merged mission is its own work: %+v", d)
			}
			p.Expect(p.Try("mision", "audit", "m"), 0, "1 run", "0 faults")
		})
	}
}

func TestCleanRemovesABranchThatWasSquashedWithAFix(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "m")
	p.Code.Git("switch", "--quiet", "mision/m")
	commitFile(p.Code, "fix", "")
	p.Expect(p.Try("mision", "merge", "m", "--method=squash"), 0, `stays until "mision clean"`)
	p.Expect(p.Try("mision", "clean"), 0, "mision/m stays: the branch is checked out")
	commitFile(p.Code, "later", "")
	p.Code.Git("switch", "--quiet", "main")
	p.Expect(p.Try("mision", "clean"), 0, "mision/m stays: it has commits that were not merged")
	p.Code.Git("branch", "--force", "mision/m", "mision/m~")
	p.Run("mision", "clean")
	if left := p.Code.Git("branch", "--list", "mision/*"); left != "" {
		t.Errorf("the base has all of %s", left)
	}
	p.Expect(p.Try("mision", "audit", "m"), 0, "0 faults")
}

func TestAQueueLeavesOutWhatFails(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "left", "right", "edit-x", "edit-y", "last")
	p.WriteMission("open", "subtareas: [{id: a, asignada_a: ana}]")
	p.Expect(p.Try("mision", "merge", "left", "nosuch"), 1, "nosuch")
	p.Expect(p.Try("mision", "merge", "left", "--as=rocket"), 1, "only a person")
	p.Expect(p.Try("mision", "merge", "left", "right", "edit-x", "edit-y", "open", "last"), 1,
		"right is left out: the check tests fails once it is merged with main", "left meets right",
		"edit-y is left out: it conflicts with main, in lines", "open is not finished", "mision update right")
	if got := strings.Join(p.Code.Subjects("--first-parent", "main"), " "); got != "Start left edit-x last" {
		t.Fatalf("the base has %q", got)
	}
	p.Expect(p.Try("mision", "why", "right"), 0, "its last merge failed", "mision update right")

	for _, id := range []string{"right", "edit-y"} {
		p.Expect(p.Try("mision", "update", id), 0, id+"/actualizar is for rocket", "Next: mision run "+id)
	}
	p.Run("mision", "run")
	if given := p.Notes.Read("edit-y-actualizar.lines"); !strings.Contains(given, "<<<<<<< ") ||
		!strings.Contains(p.Notes.Read("right-actualizar.1.prompt"), "left meets right") {
		t.Errorf("each agent must be given its problem, and one had:\n%s", given)
	}
	outcomes := e2e.JSON[[]merger.Outcome](p.Workspace, "merge", "right", "edit-y")
	if !outcomes[0].Merged || !outcomes[1].Merged || p.Code.Read("lines") != "one\nboth\nthree\n" {
		t.Fatalf("%+v", outcomes)
	}
	for commit := range strings.FieldsSeq(p.Code.Git("rev-list", "main")) {
		files := p.Code.Git("ls-tree", "--name-only", commit)
		if strings.Contains(files, "left") && strings.Contains(files, "right") ||
			strings.Contains(p.Code.Git("show", commit+":lines"), "<<<") {
			t.Errorf("the base's history has the broken commit %s", commit)
		}
	}
}

func TestAMergeNeverTouchesUncommittedWork(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "edit-x", "added", "ignored", "other")
	before := p.Code.Git("rev-parse", "main")
	p.Code.Git("-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD")
	p.Expect(p.Try("mision", "merge", "other"), 3, "a git rebase is under way")
	p.Code.Git("rebase", "--abort")
	p.Code.Write("lines", "mine\n")
	p.Code.Write("added", "mine\n")
	p.Code.Write(".git/info/exclude", "ignored\n")
	p.Code.Write("ignored", "mine\n")
	p.Code.Write("staged", "mine\n")
	p.Code.Git("add", "staged")
	for _, id := range []string{"edit-x", "added", "ignored"} {
		p.Expect(p.Try("mision", "merge", id), 3, strings.Replace(id, "edit-x", "lines", 1), "merge again")
	}
	if p.Code.Git("rev-parse", "main") != before {
		t.Fatal("the base moved")
	}
	p.Expect(p.Try("mision", "merge", "other"), 0, "is merged")
	if got := p.Code.Git("status", "--porcelain"); strings.TrimSpace(got) != "M lines\nA  staged\n?? added" ||
		p.Code.Read("ignored") != "mine\n" {
		t.Errorf("the person's work is now:\n%s", got)
	}

	// On another branch, nothing of theirs is in the way, and their files stay as they are.
	p.Code.Git("switch", "--quiet", "--create", "feature")
	p.Expect(p.Try("mision", "merge", "edit-x"), 0, "is merged into main")
	if p.Code.Read("lines") != "mine\n" || p.Code.Git("show", "main:lines") != "one\nx\nthree" {
		t.Error("the merge must move only the base")
	}
}

func TestABaseThatMovesIsProvedAgain(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "left", "m")
	merge, release := startHeldMerge(p, "left")
	commitFile(p.Code, "right", "")
	theirs := p.Code.Git("rev-parse", "main")
	release()
	merge.Await("has moved meanwhile").Await("left meets right")
	if p.Code.Git("rev-parse", "main") != theirs {
		t.Fatal("the base took work that was proved on its old commit")
	}

	testbed.Must(t, os.Remove(p.Notes.Path("held")))
	merge, release = startHeldMerge(p, "m")
	p.Run("mision", "rework", "m", "Not yet")
	release()
	merge.Await("m has changed while the checks ran")
}

// startMergeHeldOnceLanded returns when a merge has moved the base. It records that once there is a note "go".
func startMergeHeldOnceLanded(p e2e.Project, args ...string) *e2e.Process {
	p.T.Helper()
	p.Code.Write(
		".git/hooks/post-merge",
		"#!/bin/sh\ncd "+p.Notes.Root+"; echo x > moved; until [ -e go ]; do sleep 0.05; done\n",
	)
	testbed.Must(p.T, os.Chmod(p.Code.Path(".git/hooks/post-merge"), 0o755))
	merge := e2e.Start(p.Dir, nil, append([]string{"mision", "merge"}, args...)...)
	p.AwaitNote("moved")
	return merge
}

func TestAPassLeavesTheRecordToTheMergeThatIsUnderWay(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "m")
	merge := startMergeHeldOnceLanded(p, "m")
	p.Run("mision", "reconcile")
	p.Notes.Write("go", "")
	merge.Await("m is merged into main")
	if record := p.Git("log", "-1", "--format=%B"); !strings.Contains(record, "Checks: tests") ||
		!strings.Contains(record, "Merge-Commit: "+p.Code.Git("rev-parse", "main")) {
		t.Errorf("the record lacks the proof:\n%s", record)
	}
}

func TestAKilledMergeLeavesTheBaseWhole(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "merge: {method: squash}", "m")
	commitFile(p.Code, "theirs", "")
	before := p.Code.Git("rev-parse", "main")
	merge, release := startHeldMerge(p, "m")
	merge.Kill()
	release()
	if p.Code.Git("rev-parse", "main") != before || p.Code.Git("status", "--porcelain") != "" {
		t.Fatal("a merge that was killed in its checks changed the checkout")
	}

	merge = startMergeHeldOnceLanded(p, "m")
	merge.Kill()
	p.Notes.Write("go", "")
	proved := p.Code.Git("rev-parse", "main")
	p.Expect(p.Try("mision", "why", "m"), 0, "main has its work already")
	p.Expect(p.Try("mision", "merge", "m"), 0, "already")
	if !strings.HasSuffix(p.Notes.Read("checked"), proved+"\n") || p.Code.Git("rev-parse", "main") != proved ||
		p.Show("m").MergedAt.IsZero() || p.Code.Git("branch", "--list", "mision/*") != "" {
		t.Error("merging again must only finish the record")
	}
}

func TestAMergeIntoTheWorkspacesOwnBranch(t *testing.T) {
	t.Parallel()
	code := e2e.NewCodeRepo(t, mergeFiles())
	code.Run("mision", "init")
	p := e2e.Project{Workspace: e2e.In(code), Code: code, Notes: testbed.NewDir(t)}
	p.Configure("sandbox: auto", "sandbox: off")
	withMergeCheck(p, "")
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}]")
	p.Run("mision", "run")
	if said := p.Run("mision", "why", "m"); strings.Contains(said, "behind") ||
		code.Git("rev-list", "--merges", "mision/m") != "" {
		t.Errorf("the workspace's own commits are no reason to catch up:\n%s", said)
	}
	d := p.Serve()
	merge, release := startHeldMerge(p, "m")
	p.Run("mision", "new", "Meanwhile")
	release()
	merge.Await("m is merged into main")
	d.Stop()
	if code.Read("m") != "a\nb\n" || code.Git("status", "--porcelain") != "" ||
		len(e2e.JSON[[]state.Mission](p.Workspace, "list")) != 2 {
		t.Errorf("both the work and the workspace's commits must be there:\n%s", code.Git("log", "--graph", "--stat"))
	}
}

func TestAMergeWithARemote(t *testing.T) {
	t.Parallel()
	remote := testbed.NewRepo(t, "--bare")
	p := newProject(t, mergeFiles())
	p.Code.Git("remote", "add", "origin", remote.Root)
	p.Code.Git("push", "--quiet", "origin", "main")
	withMergeCheck(p, "remote: origin")
	finish(p, "left", "m", "refused")
	mate := testbed.NewDir(t)
	mate.Git("clone", "--quiet", "--branch=main", remote.Root, ".")
	commitFile(mate, "right", "")
	mate.Git("push", "--quiet")

	p.Expect(p.Try("mision", "merge", "left", "m"), 1, "left meets right", "m is merged")
	if tip := remote.Git("rev-parse", "main"); p.Code.Git("rev-parse", "HEAD") != tip ||
		remote.Git("show", "main:m") != "a" || remote.Git("branch", "--list", "mision/m") != "" {
		t.Fatalf("the remote must have the merge and not the branch, and the checkout must follow:\n%s", remote.Git("branch"))
	}
	before := p.Code.Git("rev-parse", "main")
	remote.Write("hooks/pre-receive", "#!/bin/sh\necho main is frozen; exit 1\n")
	testbed.Must(t, os.Chmod(remote.Path("hooks/pre-receive"), 0o755))
	p.Expect(p.Try("mision", "merge", "refused"), 4, "main is frozen")
	if p.Code.Git("rev-parse", "main") != before || !p.Show("refused").AwaitsMerge() {
		t.Error("a merge that the remote refused must not count here")
	}
}

const codeAndReview = "subtareas: [{id: a, tipo: codigo}, {id: review, tipo: revision, depende_de: a}]"

func TestAutomaticMergesNeedTrustAndAReview(t *testing.T) {
	t.Parallel()
	p := withMergeCheck(newProject(t, mergeFiles()), "")
	p.Code.Git("branch", "release")
	for _, id := range []string{"edit-x", "edit-y"} {
		p.WriteMission(id, codeAndReview)
	}
	p.WriteMission("elsewhere", "base: release\n"+codeAndReview)
	p.WriteMission("next", "depende_de: [edit-x, edit-y]\n"+codeAndReview)
	finish(p, "unreviewed")
	p.Edit("control-mision/config.yaml", "retries: 1", "retries: 1\nmerge: {auto: true}")
	p.Run("mision", "run")
	if p.Code.Git("rev-list", "--count", "main") != "1" {
		t.Fatal("it merged before it was trusted")
	}
	p.Run("mision", "trust", "--yes")
	p.Run("mision", "run")
	for id, merged := range map[string]bool{
		"edit-x": true, "edit-y": true, "next": true, "unreviewed": false, "elsewhere": false,
	} {
		if m := p.Show(id); m.State != mission.Completed || m.MergedAt.IsZero() == merged {
			t.Errorf("want merged to be %t:\n%s", merged, p.Read(e2e.MissionFile(id)))
		}
	}
	if p.Code.Read("lines") != "one\nboth\nthree\n" ||
		p.CountLines("edit-x-review.runs")+p.CountLines("edit-y-review.runs") != 3 {
		t.Error("the one that conflicted must be mended, and reviewed again, before it is merged")
	}
}

func TestWorkThatNoCheckHasProvedIsNotMergedByItself(t *testing.T) {
	t.Parallel()
	p := newProject(t, mergeFiles())
	p.Configure("retries: 2", "retries: 1\nmerge: {auto: true}")
	p.AddPartner(mergeAgent)
	p.WriteMission("edit-x", codeAndReview)
	p.Run("mision", "trust", "--yes")
	p.Run("mision", "run")
	if m := p.Show("edit-x"); !m.AwaitsMerge() || !m.PassedReview() || p.Code.Git("rev-list", "--count", "main") != "1" {
		t.Errorf("it must be reviewed, and wait for a person:\n%s", p.Read(e2e.MissionFile("edit-x")))
	}
}

func TestMergingOverREST(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "left", "right", "m")
	c := newClient(p.Workspace, p.Serve())
	c.call("GET missions/m/diff?stat=true", "").want(200, "1 file changed")
	c.call("POST missions/left/merge", `{"method":"squash"}`).want(200, `"merged":true`)
	c.call("POST missions/right/merge", "").problem(422, "the check tests fails", "mision update right")
	c.call("POST missions/m/update", "").want(200, `"moved":true`)
	c.call("POST merge", `{"missions":["right","m"]}`).want(200, `"merged":false`, "left meets right", `"merged":true`)
	c.call("POST clean", "").want(200, `"pruned"`)
	c.call("POST missions/right/rework", `{"at":["lines:2: Why two?"]}`).want(200, "2 > two")
	c.call("POST missions", `{"nombre":"New","base":"nosuch"}`).problem(422, "no branch")
}
