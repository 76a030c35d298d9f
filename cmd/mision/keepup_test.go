//go:build unix

package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

func TestTheBaseDoesNotFollowTheCheckout(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][]string{"as init writes it": nil, "with no key": {"base: prod", ""}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code := e2e.NewCodeRepo(t, mergeFiles())
			code.Git("branch", "--move", "prod")
			p := withMergeCheck(projectBeside(code), "")
			p.Configure(edit...)
			finish(p, "m")
			for _, args := range [][]string{{"mision/m"}, {"--create", "try"}} {
				code.Git(append([]string{"switch", "--quiet"}, args...)...)
				p.Run("mision", "reconcile")
				if !p.Show("m").AwaitsMerge() {
					t.Fatal("looking at the work is not merging it")
				}
			}
			p.Expect(p.Try("mision", "new", "Another"), 0, "Its base is prod, and not try")
			p.Expect(p.Try("mision", "new", "Another", "--base=nosuch"), 1, `no branch "nosuch"`)
			id := string(e2e.JSON[command.Handled](p.Workspace, "do", "Fix the typo in lines", "--base=try").Mission)
			p.Run("mision", "run")
			p.Expect(p.Try("mision", "merge", id), 0, "is merged into try")
			if code.Git("rev-list", "--count", "prod") != "1" || code.Read("m") != "a\n" {
				t.Error("a mission's own base is where its work starts, and goes")
			}
		})
	}
}

// movingBase returns a project whose agent, in its first run, waits while the base gets a file.
func movingBase(t *testing.T, id, subtasks, file, content string) e2e.Project {
	p := withMergeCheck(newProject(t, mergeFiles()), "")
	p.Notes.Write("partner.sh", p.AgentScript("[ $sub != a ] || await_note go\n"+mergeAgent))
	p.WriteMission(id, subtasks)
	run := e2e.Start(p.Dir, nil, "mision", "run")
	p.AwaitNote(id + "-a.runs")
	commitFile(p.Code, file, content)
	p.Notes.Write("go", "")
	testbed.Eventually(t, "the run to end", run.Exited)
	return p
}

func TestWorkIsOfferedOnlyIfItPassesWithTheBaseAsItIsThen(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, id, file, content string
		subtasks                int
	}{
		{"a base that fits", "m", "theirs", "", 2},
		{"a conflict", "edit-x", "lines", "one\ntheirs\nthree\n", 3},
		{"a check that fails together", "left", "right", "", 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			p := movingBase(t, test.id, codeAndReview, test.file, test.content)
			m := p.Show(test.id)
			if !m.AwaitsMerge() || len(m.Subtasks) != test.subtasks || m.Subtask("a").Attempt != 1 ||
				m.Subtask("review").Attempt != 1 {
				t.Fatal(p.Read(e2e.MissionFile(test.id)))
			}
			proof := p.Git("log", "-1", "--grep=^Work-Commit: "+m.Work, "--format=%(trailers:key=Base-Commit,valueonly)")
			if strings.TrimSpace(proof) != p.Code.Git("rev-parse", "main") {
				t.Errorf("it was proved with %q", proof)
			}
			cloneMissionBranch(p, test.id).Run("sh", "test.sh", p.Notes.Root)
			p.Expect(p.Try("mision", "audit"), 0, "0 faults")
		})
	}
}

func TestABaseThatFailsByItselfCostsNoModel(t *testing.T) {
	t.Parallel()
	p := movingBase(t, "m", e2e.OneCodeSubtask, "test.sh", "echo error: broken; exit 1\n")
	p.ExpectSubtask("m/actualizar", mission.Blocked, "main falla igual sin este trabajo")
	commitFile(p.Code, "test.sh", "true\n")
	p.Run("mision", "task", "unblock", "m/actualizar")
	p.Run("mision", "run")
	p.ExpectSubtask("m/actualizar", mission.Completed, "no hizo falta ningún agente")
	if p.CountLines("m-actualizar.runs") != 0 || p.Code.Git("rev-list", "mision/m..main") != "" {
		t.Error("the base must be brought in with no agent")
	}
}

func TestEveryStepStartsFromTheBase(t *testing.T) {
	t.Parallel()
	for name, take := range map[string][][]string{
		"unmerged":            nil,
		"merged":              {{"merge", "--no-edit", "mision/m"}},
		"squashed":            {{"merge", "--squash", "mision/m"}, {"commit", "--message=Squash"}},
		"rebased":             {{"cherry-pick", "main..mision/m"}},
		"half of it squashed": {{"merge", "--squash", "mision/m^"}, {"commit", "--message=Squash"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withMergeCheck(newProject(t, map[string]string{"test.sh": "", "m": "1\n2\n3\n4\n5\n"}), "")
			p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}]")
			p.Run("mision", "run")
			commitFile(p.Code, "m", "first\n2\n3\n4\n5\n")
			for _, args := range take {
				p.Code.Git(args...)
			}
			// The base is brought in twice, and nobody has recorded a merge before the first time.
			for _, line := range []string{"second", "third"} {
				_, rest, _ := strings.Cut(p.Code.Read("m"), "\n")
				commitFile(p.Code, "m", line+"\n"+rest)
				p.Run("mision", "rework", "m", "More")
				p.Run("mision", "run")
			}
			p.Code.Git("merge", "--squash", "mision/m")
			if got, want := p.Code.Read("m"), "third\n2\n3\n4\n5\na\nb\ncambios\ncambios-2\n"; got != want {
				t.Errorf("got %q, want %q:\n%s", got, want, p.Read(e2e.MissionFile("m")))
			}
		})
	}
}

func TestConflictMarkersNeverPassAndRoundsAreBounded(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "edit-x")
	p.Notes.Write("partner.sh", p.AgentScript(`case $sub.$n in
actualizar.1) echo x > other ;;
actualizar.2) printf 'one\nboth\nthree\n' > lines; git commit -qa --amend --no-edit ;;
*) git checkout -q main -- lines; echo x >> other ;;
esac; echo Done.`))
	commitFile(p.Code, "lines", "one\n0\nthree\n")
	p.Run("mision", "update", "edit-x")
	p.Expect(p.Try("mision", "update", "edit-x"), 0, "edit-x/actualizar is for rocket")
	runToEnd(p, "edit-x")
	if prompt := p.Notes.Read("edit-x-actualizar.2.prompt"); !strings.Contains(prompt, "marcas de conflicto: lines") ||
		p.Code.Git("rev-list", "--count", "main..mision/edit-x") != "2" || p.Code.Git("show", "mision/edit-x:other") != "x" {
		t.Fatalf(
			"the markers must fail one attempt, which stays out of the history:\n%s",
			p.Code.Git("log", "--graph", "mision/edit-x"),
		)
	}
	commitFile(p.Code, "lines", "one\n1\nthree\n")
	p.Run("mision", "update", "edit-x")
	p.Run("mision", "run")
	commitFile(p.Code, "lines", "one\n2\nthree\n")
	p.Notes.Write("partner.sh", p.AgentScript("exit 1"))
	p.Code.Git("switch", "--quiet", "mision/edit-x")
	commitFile(p.Code, "lines", "one\nmine\nthree\n")
	p.Code.Git("switch", "--quiet", "main")
	p.Expect(p.Try("mision", "update", "edit-x"), 1, "edit-x/actualizar-3", "is blocked", "ronda 3")
}

func TestStatusTellsOfConflictsWithNoProcessForEachMission(t *testing.T) {
	t.Parallel()
	p := withMergeCheck(newProject(t, mergeFiles()), "")
	spy := testbed.NewDir(t)
	spy.Write("git", fmt.Sprintf("#!/bin/sh\necho >> %s\nexec %s \"$@\"\n", p.Notes.Path("calls"), testbed.Need(t, "git")))
	testbed.Must(t, os.Chmod(spy.Path("git"), 0o755))
	// calls counts the processes that one more commit on the base costs a pass and the status.
	calls := func(text string) int {
		commitFile(p.Code, "lines", "one\n"+text+"\nthree\n")
		p.Notes.Write("calls", "")
		for _, command := range []string{"reconcile", "status"} {
			p.Run("env", "PATH="+spy.Root+":"+os.Getenv("PATH"), "mision", command)
		}
		return p.CountLines("calls")
	}
	finish(p, "edit-x", "edit-y", "m")
	checked := p.CountLines("checked")
	p.Expect(p.Try("mision", "why", "edit-x"), 0, "with the waiting work of edit-y", "mision merge edit-x")
	few := calls("first")
	p.Expect(p.Try("mision", "status"), 0, "with main", "mision update edit-x", "it is behind main")
	if said := p.Run("mision", "why", "m"); strings.Contains(said, "conflict") || p.CountLines("checked") != checked {
		t.Errorf("m conflicts with nothing, and no check is run to say so:\n%s", said)
	}
	// A person resolves one by hand.
	p.Code.Git("switch", "--quiet", "mision/edit-y")
	p.Code.Git("merge", "--quiet", "--no-edit", "--strategy-option=ours", "main")
	p.Code.Git("switch", "--quiet", "main")
	if said := p.Run("mision", "why", "edit-y"); strings.Contains(said, "with main") {
		t.Error(said)
	}
	finish(p, "edit-1", "edit-2", "edit-3", "edit-4", "edit-5", "edit-6")
	if many := calls("second"); many > few+1 { // one is for the merge by hand, which is new
		t.Errorf("%d git processes with three missions, and %d with nine", few, many)
	}
}

func TestReworkShowsTheCodeAndIsReviewedAgain(t *testing.T) {
	t.Parallel()
	p := withMergeCheck(newProject(t, mergeFiles()), "")
	p.WriteMission("edit-x", codeAndReview)
	p.Run("mision", "run")
	for at, want := range map[string]string{
		"lines": "not a file and a line", "nosuch:1": "has no file", "lines:4": "from 1 to 3", "../lines:1": "has no file",
		"lines:3-1": "run backwards",
	} {
		p.Expect(p.Try("mision", "rework", "edit-x", "Why?", "--at", at), 1, want)
	}
	p.Expect(p.Try("mision", "rework", "edit-x", "--at=lines:2"), 1, "needs a text")
	p.Notes.Write("partner.sh", p.AgentScript(`case $sub.$n in
cambios.*) echo $n >> more ;;
review.2) echo 'Not enough. {"outcome":"rejected"}' | tr ' ' '\n' ; exit ;;
esac; echo Done.`))
	p.Run("mision", "rework", "edit-x", "Name it better", "--at=./lines:2", "--at=README:1: And say so here")
	p.Run("mision", "run")
	prompt := p.Notes.Read("edit-x-cambios.1.prompt")
	for _, want := range []string{"Name it better", "lines:2:", "2 > x", "3 | three", "README:1: And say so here"} {
		if !strings.Contains(prompt, want) {
			t.Errorf("no %q in:\n%s", want, prompt)
		}
	}
	if !p.Show("edit-x").PassedReview() || p.CountLines("edit-x-review.runs") != 3 ||
		p.CountLines("edit-x-cambios.runs") != 2 || p.CountLines("edit-x-a.runs") != 1 {
		t.Errorf("the review must come again, and its findings go to the rework:\n%s", p.Read(e2e.MissionFile("edit-x")))
	}
}

func TestDiffShowsSavedWorkAndUsesAPager(t *testing.T) {
	t.Parallel()
	p := withMergeCheck(newProject(t, mergeFiles()), "")
	p.Notes.Write(
		"partner.sh",
		p.AgentScript(`echo "half of $sub" > $sub; [ $sub = a ] && echo ok || echo '{"outcome":"blocked"}'`),
	)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}]")
	p.WriteMission("early", "subtareas: [{id: b, tipo: codigo}]")
	p.Run("mision", "run")
	p.Expect(p.Try("mision", "diff", "early"), 0, "Saved by the last run of b", "+half of b")
	d := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", "m", "--stat")
	if strings.Join(d.Files, " ") != "a" || len(d.Saved) != 1 || strings.Join(d.Saved[0].Files, " ") != "b" ||
		!strings.Contains(d.Diff, "1 file changed") || strings.Contains(d.Diff, "half") {
		t.Errorf("%+v", d)
	}
	p.Expect(p.Try("mision", "do", "Fix the typo in lines"), 0, "Next: mision run fix-the-typo")
	if runtime.GOOS != "linux" {
		return // its "script" takes other flags
	}
	paged := p.Run(
		"env",
		"-u",
		"NO_COLOR",
		"TERM=xterm",
		"GIT_PAGER=sed s/^/paged:/",
		testbed.Need(t, "script"),
		"--quiet",
		"--return",
		"--command=mision diff m",
		os.DevNull,
	)
	if !strings.Contains(paged, "paged:\x1b[32m+half of a") {
		t.Errorf("a terminal gets the pager, and colour: %q", paged)
	}
}
