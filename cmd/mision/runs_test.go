//go:build unix

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

func TestAStandardMissionOnARealGoRepository(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"go.mod":      "module sum\n\ngo 1.22\n",
		"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return 5 }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(2, 3) != 5 {\n\t\tt.Fatal(\"two and three\")\n\t}\n}\n",
	})
	p.AvoidBudgetReset()
	p.AddPartner(`case $sub.$n in
implementacion.1) sed -i.bak 's/return 5/return a - b/' sum.go && rm sum.go.bak ;;
implementacion.2) sed -i.bak 's/a - b/a + b/' sum.go && rm sum.go.bak ;;
implementacion.3) echo '// Sum adds.' >> sum.go ;;
revision.1) echo 'Sum has no comment.'; echo '{"outcome":"rejected","tokens_in":7,"tokens_out":3}'; exit ;;
diseno.*) seq 1000 ;;
esac
echo "Did $sub."; echo '{"tokens_in":100,"tokens_out":10}'`)
	p.WriteMission("m", "")
	p.WriteMission("next", "flujo: rapido\ndepende_de: m")
	before := p.Code.Git("rev-parse", "HEAD")
	runToEnd(p, "m")

	m := p.Show("m")
	if m.State != mission.Completed || m.Subtasks[3].Attempt != 3 || m.Subtasks[3].Unverified ||
		!m.Subtasks[0].Unverified {
		t.Fatal(p.Read(e2e.MissionFile("m")))
	}
	for note, want := range map[string]string{
		"m-implementacion.2.prompt": "two and three", "m-implementacion.3.prompt": "Sum has no comment.",
		"m-analisis.1.prompt": "Did idea.",
	} {
		if !strings.Contains(p.Notes.Read(note), want) {
			t.Errorf("%s lacks %q", note, want)
		}
	}
	if !strings.Contains(m.Subtasks[2].Result, "entregas/diseno-1.md") ||
		!strings.HasSuffix(p.Read("control-mision/proyectos/m/entregas/diseno-1.md"), "1000\nDid diseno.\n") {
		t.Errorf("the long result is %q", m.Subtasks[2].Result)
	}
	proof := p.Git("log", "-1", "--grep=^Subtask: implementacion",
		"--format=%an %(trailers:key=Checks,key=Work-Commit,key=Attempt,valueonly,separator=%x20)")
	if want := "rocket 3 " + p.Code.Git("rev-parse", "mision/m") + " go-test, go-vet"; proof != want {
		t.Errorf("got %q, want %q", proof, want)
	}
	if p.Code.Git("rev-parse", "HEAD") != before || p.Code.Git("status", "--porcelain") != "" {
		t.Error("the user's own branch or files changed")
	}
	if st := p.PartnerStatus(); st.Spent != 8*110+10 || st.Reserved != 0 {
		t.Errorf("%+v", st.Spending)
	}
	p.Expect(p.Try("mision", "diff", "m"), 0, "+func Sum(a, b int) int { return a + b }")
	p.Expect(p.Try("mision", "run", "logs", "m/implementacion"), 0, "check go-test")
	p.Expect(p.Try("mision", "status"), 0, "awaiting merge")
	p.Expect(p.Try("mision", "why", "next"), 0, "waits for the merge of mision/m")

	clone := e2e.In(testbed.NewDir(t))
	clone.Git("clone", "--quiet", "--single-branch", "--branch=misiones", p.Code.Root, ".")
	p.Expect(clone.Try("mision", "audit"), 0, "9 runs (5 unverified): 0 faults")
	clone.Edit(e2e.MissionFile("next"), "estado: en_progreso", "estado: completada")
	clone.Commit("Too soon")
	p.Expect(clone.Try("mision", "audit", "next"), 1, "cannot be completada")

	// A squash counts as the merge, even when the same file has changed since.
	p.Code.Git("merge", "--quiet", "--squash", "mision/m")
	p.Code.Git("commit", "--quiet", "-m", "Squashed")
	p.Code.Edit("sum.go", "package sum", "// Package sum.\npackage sum")
	p.Code.Commit("Later")
	p.Run("mision", "reconcile")
	if ready := e2e.JSON[[]state.Task](p.Workspace, "ready"); len(ready) != 1 || ready[0].Mission != "next" {
		t.Fatalf("%+v", ready)
	}
}

func TestWorkThatIsNotProvedIsNotDone(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"api.gen.go": ""})
	p.AvoidBudgetReset()
	p.Configure("retries: 2",
		"retries: 0\nprotected: ['**/*.gen.go']\nchecks: {never: {run: [sh, -c, 'echo no way $SOME_API_KEY; exit 1']}}",
		"silence: 5m", "silence: 4s")
	p.AddPartner(`case $sub in
idle) ;;
guarded) echo x >> api.gen.go ;;
checked) echo x > x ;;
crashed) echo x > x; echo out of memory >&2; exit 3 ;;
silent) sleep 600 ;;
sly) env > "$NOTES/env"
  while sleep 1; do echo still here >&2; done & # its commands may take longer than the silence that is allowed
  for try in "task done m/sly --result ok" "approve other" "trust --yes" "set m/sly verificar x" "task cancel m/idle" "new X --approve" "new X --workflow emergencia" "task add m Y --as ana" "partner enable claude" "task add m Noticed --agent ana"; do
    mision $try >/dev/null 2>&1; printf %s $? >> "$NOTES/codes"; done ;;
esac
echo All done.`)
	p.Write(e2e.MissionFile("other"), "---\nnombre: Other\n---\n")
	p.WriteMission(
		"m",
		"subtareas:\n- {id: idle, tipo: codigo}\n- {id: guarded, tipo: codigo}\n- {id: checked, verificar: never}\n- {id: crashed}\n- {id: silent, tipo: revision}\n"+
			"- {id: sly, tipo: documentacion}\n- {id: typo, verificar: nevr}\n- {id: mine, asignada_a: ana}",
	)
	p.Expect(p.Try("env", "SOME_API_KEY=hidden", "MISION_GITEA_TOKEN=hidden", "mision", "run"), 0, "")
	m := p.Show("m")
	for id, want := range map[mission.SubtaskID]string{
		"idle": "no cambió ningún archivo", "guarded": "api.gen.go", "checked": "no way\n", "crashed": "out of memory",
		"silent": "callado",
	} {
		if sub := m.Subtask(id); sub.State != mission.Blocked || !strings.Contains(sub.LastFailure, want) {
			t.Errorf("%s is %s: %s", id, sub.State, sub.LastFailure)
		}
	}
	if codes := p.Notes.Read("codes"); codes != "1111111110" || strings.Contains(p.Notes.Read("env"), "hidden") ||
		p.Git("log", "-1", "--format=%an", "--grep=Noticed") != "claudia" {
		t.Errorf("the agent's own commands gave %s", codes)
	}
	if m.Subtask("mine").Attempt != 0 || p.Code.Git("branch", "--list", "mision/*") != "" ||
		p.Code.Git("show", coderepo.RunRef(m.Subtask("crashed").Run)+":x") != "x" {
		t.Error("a person's subtask ran, failed work reached the branch, or it was not kept")
	}
	p.Expect(p.Try("mision", "why", "m/typo"), 0, `there is no check "nevr"`)
	if st := p.PartnerStatus(); st.Spent != 6*50_000 {
		t.Errorf("unknown usage must count as the reservation: %+v", st.Spending)
	}
}

func TestParallelWorkIsMergedOrDoneAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.Configure("agent: 2, partner: 2", "agent: 3, partner: 3")
	p.AddPartner(`for other in a b c; do await_note m-$other.runs; done
if [ $sub = c ]; then echo c > c; else echo $sub >> README; fi; echo ok`)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo}, {id: c, tipo: codigo}]")
	runToEnd(p, "m")
	readme := p.Code.Git("show", "mision/m:README", "mision/m:c")
	if m := p.Show("m"); m.State != mission.Completed || m.Subtasks[0].Attempt+m.Subtasks[1].Attempt != 3 ||
		len(readme) != len("A project.\na\nb\nc") {
		t.Fatalf("%s\n%s", readme, p.Read(e2e.MissionFile("m")))
	}
}

const slowScript = `if [ $n = 1 ]; then echo half > work; setsid sleep 600 & echo $! > "$NOTES/$sub.pid"; wait; fi
cat work; echo whole >> work`

func TestCancellingStopsARunAndARestartLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "setsid")
	p := newProject(t, nil)
	p.AddPartner(slowScript)
	d := p.Serve()
	p.WriteMission(
		"m",
		"subtareas: [{id: dropped, tipo: codigo}, {id: orphan, tipo: codigo}, {id: stopped, tipo: codigo, depende_de: orphan}]",
	)
	p.AwaitNote("dropped.pid")
	p.AwaitNote("orphan.pid")
	p.Expect(p.Try("mision", "task", "done", "m/orphan", "--result=ok", "--as=rocket"), 1, "once its checks pass")
	if active := e2e.JSON[[]state.Task](p.Workspace, "partner", "active"); len(active) != 2 {
		t.Fatalf("%+v", active)
	}
	p.Run("mision", "task", "cancel", "m/dropped")
	p.AwaitExit("dropped.pid")
	d.Await("usage of script by rocket")

	d.Kill()
	p.Expect(p.Try("mision", "why", "m/orphan"), 0, "looked after its run has stopped")
	p.Expect(p.Try("mision", "clean", "--unsaved"), 1, "not settled yet")
	d = p.Serve()
	p.AwaitExit("orphan.pid")
	if sub := p.AwaitSubtask("m/orphan", mission.Completed); sub.Result != "half" || sub.Failures != 0 {
		t.Fatalf("the next attempt must take the work over: %+v", sub)
	}

	p.AwaitNote("stopped.pid")
	d.Stop()
	p.AwaitExit("stopped.pid")
	if sub := p.Show("m").Subtask("stopped"); sub.State != mission.Pending ||
		p.PartnerStatus().Reserved != 0 {
		t.Fatalf("%+v", sub)
	}
}

func TestAFinishedRunOutlivesAnInvalidFileAndItsDispatcher(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`echo here > "$NOTES/here"; await_note go; echo x > x; echo ok`)
	d := p.Serve()
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}]")
	p.AwaitNote("here")
	p.Edit(e2e.MissionFile("m"), "prioridad: media", "prioridad: mediana")
	d.Await("mediana")
	p.Notes.Write("go", "")
	testbed.Eventually(t, "the record", func() bool {
		return strings.Contains(p.Code.Git("for-each-ref", "--format=%(subject)", "refs/mision/runs"), ", done")
	})
	d.Stop()
	testbed.Must(t, os.RemoveAll(p.Code.Path(".git/worktrees/misiones/mision")))
	p.Edit(e2e.MissionFile("m"), "mediana", "alta")
	p.Run("mision", "reconcile")
	if m := p.Show("m"); m.State != mission.Completed || m.Subtasks[0].Attempt != 1 ||
		p.Code.Git("show", "mision/m:x") != "x" {
		t.Fatal(p.Read(e2e.MissionFile("m")))
	}
}

func TestTheBudgetIsReservedBeforeARun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AvoidBudgetReset()
	p.Configure("{total: 4, agent: 2, partner: 2}",
		"{total: 9, agent: 9, partner: 9}\nbudget: {tokens: 1000, reserve: 300}")
	p.AddPartner(`await_note go; echo ok; echo '{"tokens_in":400,"tokens_out":0}'`)
	d := p.Serve()
	p.WriteMission("m", "subtareas: [a, b, c, d]")
	p.AwaitSubtask("m/b", mission.InProgress)
	if st := p.PartnerStatus(); st.Zone != 3 || st.Percent != 60 ||
		st.Reserved != 600 {
		t.Fatalf("%+v", st.Spending)
	}
	p.Notes.Write("go", "")
	p.AwaitSubtask("m/a", mission.Completed)
	p.AwaitSubtask("m/b", mission.Completed)
	p.Expect(p.Try("mision", "status"), 0, "mision approve m --over-budget")
	p.Expect(p.Try("mision", "partner", "delegate", "m/c", "--to=script"), 1, "--zone")
	if choice := e2e.JSON[runs.Delegated](p.Workspace, "partner", "delegate", "Anything",
		"--dry-run"); choice.Partner != "human" || choice.Zone != 4 {
		t.Fatalf("%+v", choice)
	}
	p.Run("mision", "approve", "m", "--over-budget=300")
	p.AwaitSubtask("m/c", mission.Completed)
	p.Expect(p.Try("mision", "why", "m/d"), 0, "zone 4")
	p.Run("mision", "set", "m", "presupuesto", "1k")
	p.Configure("tokens: 1000", "tokens: 1M")
	p.Expect(p.Try("mision", "why", "m/d"), 0, "has spent its presupuesto")
	p.Run("mision", "set", "m", "presupuesto", "")
	p.AwaitSubtask("m/d", mission.Completed)
	d.Stop()
}

func TestSlots(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.Configure("{total: 4, agent: 2, partner: 2}", "{total: 1}")
	p.AddPartner("sleep 600")
	d := p.Serve()
	p.WriteMission("m", "subtareas: [a, b]")
	p.AwaitSubtask("m/a", mission.InProgress)
	p.WriteMission("urgent", "prioridad: critica\nsubtareas: [a, b]")
	p.AwaitSubtask("urgent/a", mission.InProgress)
	for _, task := range []string{"m/b", "urgent/b"} {
		p.Expect(p.Try("mision", "why", task), 0, `raise "concurrency"`)
	}
	d.Stop()
}

func TestAFinishedMissionBecomesAPullRequest(t *testing.T) {
	t.Parallel()
	gitea := startGitea(t)
	bot, dev := gitea.addUser(t, "bot"), gitea.addUser(t, "dev")
	app := dev.create("app")
	app.invite(bot, sdk.AccessModeWrite)
	work := app.clone()
	work.Write("README", "")
	work.Write("test.sh", "")
	work.Commit("Start")
	work.Git("push", "--quiet", "origin", "main")
	p := projectWithoutCode(t)
	p.Git("remote", "add", "origin", bot.create("misiones").address())
	p.Configure("retries: 2", "repos: {app: {gitea: dev/app}}")
	p.AddPartner("echo $sub >> README; [ $sub = first ] || rm test.sh; echo ok")
	step := func(args ...string) { t.Helper(); p.Expect(tryWithToken(p.Workspace, bot.token, args...), 0, "") }
	step("gitea", "setup")
	p.WriteMission("m", "subtareas: [{id: first, tipo: codigo}]")
	step("run")
	var pulls []*sdk.PullRequest
	testbed.Eventually(t, "the pull request", func() bool {
		tryWithToken(p.Workspace, bot.token, "sync")
		pulls = sdkResult(dev.ListRepoPullRequests("dev", "app", sdk.ListPullRequestsOptions{}))(t)
		return len(pulls) == 1
	})
	app.review(pulls[0], sdk.ReviewStateRequestChanges, "Say more")
	step("sync")
	step("run")
	step("sync")
	offer := sdkResult(dev.GetPullRequest("dev", "app", pulls[0].Index))(t)
	if !strings.Contains(pulls[0].Body, "no se comprobó el trabajo de first`") || !strings.Contains(offer.Body,
		"definen una comprobación: test.sh") || offer.Title != "m" {
		t.Errorf("the pull request must say what a person should know, and keep it true:\n%s\n%s", pulls[0].Body, offer.Body)
	}
	app.merge(pulls[0])
	step("sync")
	work.Git("pull", "--quiet")
	if m := p.Show("m"); m.MergedAt.IsZero() || work.Read("README") != "first\ncambios\n" ||
		!strings.Contains(p.Notes.Read("m-cambios.1.prompt"), "Say more") {
		t.Fatal(work.Read("README"), p.Read(e2e.MissionFile("m")))
	}
}

// BenchmarkRunToRun times one run's exit to the start of the next, beside a clone and a commit of the same repository.
func BenchmarkRunToRun(b *testing.B) {
	p := newProject(b, nil)
	p.AddPartner(`date +%s%N > "$NOTES/$sub.start"; echo $sub >> README; echo ok; date +%s%N > "$NOTES/$sub.end"`)
	d := p.Serve()
	var ours, gits timings
	clock := func(note string) int64 {
		n, err := strconv.ParseInt(strings.TrimSpace(p.Notes.Read(note)), 10, 64)
		testbed.Must(b, err)
		return n
	}
	for i := 0; b.Loop(); i++ {
		p.WriteMission(fmt.Sprint("m", i), "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}]")
		d.Await(fmt.Sprintf("m%d: en_progreso → completada", i))
		ours = append(ours, time.Duration(clock("b.start")-clock("a.end")))
		copied := testbed.NewDir(b)
		gits.measure(func() {
			copied.Git("clone", "--quiet", p.Code.Root, ".")
			copied.Git("commit", "--quiet", "--allow-empty", "-m", "x")
		})
	}
	d.Stop()
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(1), "worst-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-clone+commit")
}

func TestALocalModelStandsInForOneThatIsOutOfQuota(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AvoidBudgetReset()
	spent := model.Start(t, model.Turns(model.Reply{Status: 429, Text: "quota exceeded"}))
	local := model.Start(t, model.Turns(model.Use("write", "path", "hello.txt", "content", "hola"), model.Say("Written.")))
	p.Run("mision", "partner", "add", "paid", "--kind=openai", "--url="+spent.URL+"/v1", "--model="+model.Name)
	p.Run("mision", "partner", "add", "mine", "--kind=ollama", "--url="+local.URL, "--model="+model.Name)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}]")
	p.Expect(p.Try("mision", "run"), 0, "the partner paid cannot work")
	if sub := p.Show("m").Subtasks[0]; sub.State != mission.Pending || sub.Attempt != 1 || sub.Failures != 0 {
		t.Fatalf("it must be tried once, at no cost to the agent: %+v", sub)
	}
	if choice := e2e.JSON[runs.Delegated](p.Workspace, "partner", "delegate", "m/a", "--to=paid",
		"--fallback-local"); choice.Partner != "mine" {
		t.Fatalf("%+v", choice)
	}
	p.Run("mision", "run")
	if st := p.PartnerStatus(); st.Spent != 0 || st.LocalTokens == 0 ||
		p.Code.Git("show", "mision/m:hello.txt") != "hola" {
		t.Fatalf("%+v", st.Spending)
	}
}

func TestSubtasksThatTouchTheSameThingsTakeTurns(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.Configure("{total: 4, agent: 2, partner: 2}", "{total: 9, agent: 9, partner: 9}")
	p.AddPartner("sleep 600")
	d := p.Serve()
	p.WriteMission(
		"m",
		"subtareas: [{id: a, archivos: src/, tablas: users}, {id: file, archivos: src/x.go}, {id: table, tablas: Users}, {id: apart, archivos: src2/x.go}]",
	)
	p.AwaitSubtask("m/apart", mission.InProgress)
	for _, task := range []string{"m/file", "m/table"} {
		p.Expect(p.Try("mision", "why", task), 0, "same files or tables as a,")
	}
	d.Stop()
}
