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

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

func TestAStandardMissionOnARealGoRepository(t *testing.T) {
	t.Parallel()
	sh := newShop(t, map[string]string{
		"go.mod":      "module sum\n\ngo 1.22\n",
		"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return 5 }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(2, 3) != 5 {\n\t\tt.Fatal(\"two and three\")\n\t}\n}\n",
	})
	sh.hire(`case $sub.$n in
implementacion.1) sed -i.bak 's/return 5/return a - b/' sum.go && rm sum.go.bak ;;
implementacion.2) sed -i.bak 's/a - b/a + b/' sum.go && rm sum.go.bak ;;
implementacion.3) echo '// Sum adds.' >> sum.go ;;
revision.1) echo 'Sum has no comment.'; echo '{"outcome":"rejected","tokens_in":7,"tokens_out":3}'; exit ;;
diseno.*) seq 1000 ;;
esac
echo "Did $sub."; echo '{"tokens_in":100,"tokens_out":10}'`)
	sh.mission("m", "")
	sh.mission("next", "flujo: rapido\ndepende_de: m")
	before := sh.code.Git("rev-parse", "HEAD")
	sh.drain("m")

	m := sh.show("m")
	if m.State != mission.Completed || m.Subtasks[3].Attempt != 3 || m.Subtasks[3].Unverified ||
		!m.Subtasks[0].Unverified {
		t.Fatal(sh.Read(missionFile("m")))
	}
	for note, want := range map[string]string{
		"implementacion.2.prompt": "two and three", "implementacion.3.prompt": "Sum has no comment.",
		"analisis.1.prompt": "Did idea.",
	} {
		if !strings.Contains(sh.notes.Read(note), want) {
			t.Errorf("%s lacks %q", note, want)
		}
	}
	if !strings.Contains(m.Subtasks[2].Result, "entregas/diseno-1.md") ||
		!strings.HasSuffix(sh.Read("control-mision/proyectos/m/entregas/diseno-1.md"), "1000\nDid diseno.\n") {
		t.Errorf("the long result is %q", m.Subtasks[2].Result)
	}
	proof := sh.Git("log", "-1", "--grep=^Subtask: implementacion",
		"--format=%an %(trailers:key=Checks,key=Work-Commit,key=Attempt,valueonly,separator=%x20)")
	if want := "rocket 3 " + sh.code.Git("rev-parse", "mision/m") + " go-test, go-vet"; proof != want {
		t.Errorf("got %q, want %q", proof, want)
	}
	if sh.code.Git("rev-parse", "HEAD") != before || sh.code.Git("status", "--porcelain") != "" {
		t.Error("the user's own branch or files changed")
	}
	if st := decode[control.PartnerStatus](sh.space, "partner", "status"); st.Spent != 8*110+10 || st.Reserved != 0 {
		t.Errorf("%+v", st.Spending)
	}
	sh.expect(sh.Try("mision", "diff", "m"), 0, "+func Sum(a, b int) int { return a + b }")
	sh.expect(sh.Try("mision", "run", "logs", "m/implementacion"), 0, "check go-test")
	sh.expect(sh.Try("mision", "status"), 0, "awaiting merge")
	sh.expect(sh.Try("mision", "why", "next"), 0, "waits for the merge of mision/m")

	clone := space{testbed.NewDir(t)}
	clone.Git("clone", "--quiet", "--single-branch", "--branch=misiones", sh.code.Root, ".")
	sh.expect(clone.Try("mision", "audit"), 0, "9 runs (5 unverified): 0 faults")
	clone.Edit(missionFile("next"), "estado: en_progreso", "estado: completada")
	clone.Commit("Too soon")
	sh.expect(clone.Try("mision", "audit", "next"), 1, "cannot be completada")

	// A squash counts as the merge, even when the same file has changed since.
	sh.code.Git("merge", "--quiet", "--squash", "mision/m")
	sh.code.Git("commit", "--quiet", "-m", "Squashed")
	sh.code.Edit("sum.go", "package sum", "// Package sum.\npackage sum")
	sh.code.Commit("Later")
	sh.Run("mision", "reconcile")
	if ready := decode[[]control.Task](sh.space, "ready"); len(ready) != 1 || ready[0].Mission != "next" {
		t.Fatalf("%+v", ready)
	}
}

func TestWorkThatIsNotProvedIsNotDone(t *testing.T) {
	t.Parallel()
	sh := newShop(t, map[string]string{"api.gen.go": ""})
	sh.configure("retries: 2",
		"retries: 0\nprotected: ['**/*.gen.go']\nchecks: {never: {run: [sh, -c, 'echo no way $SOME_API_KEY; exit 1']}}",
		"silence: 5m", "silence: 4s")
	sh.hire(`case $sub in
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
	sh.Write(missionFile("other"), "---\nnombre: Other\n---\n")
	sh.mission(
		"m",
		"subtareas:\n- {id: idle, tipo: codigo}\n- {id: guarded, tipo: codigo}\n- {id: checked, verificar: never}\n- {id: crashed}\n- {id: silent, tipo: revision}\n"+
			"- {id: sly, tipo: documentacion}\n- {id: typo, verificar: nevr}\n- {id: mine, asignada_a: ana}",
	)
	sh.expect(sh.Try("env", "SOME_API_KEY=hidden", "MISION_GITEA_TOKEN=hidden", "mision", "run"), 0, "")
	m := sh.show("m")
	for id, want := range map[mission.SubtaskID]string{
		"idle": "changed no file", "guarded": "api.gen.go", "checked": "no way\n", "crashed": "out of memory",
		"silent": "silent",
	} {
		if sub := m.Subtask(id); sub.State != mission.Blocked || !strings.Contains(sub.LastFailure, want) {
			t.Errorf("%s is %s: %s", id, sub.State, sub.LastFailure)
		}
	}
	if codes := sh.notes.Read("codes"); codes != "1111111110" || strings.Contains(sh.notes.Read("env"), "hidden") ||
		sh.Git("log", "-1", "--format=%an", "--grep=Noticed") != "claudia" {
		t.Errorf("the agent's own commands gave %s", codes)
	}
	if m.Subtask("mine").Attempt != 0 || sh.code.Git("branch", "--list", "mision/*") != "" ||
		sh.code.Git("show", control.RunRef(m.Subtask("crashed").Run)+":x") != "x" {
		t.Error("a person's subtask ran, failed work reached the branch, or it was not kept")
	}
	sh.expect(sh.Try("mision", "why", "m/typo"), 0, `there is no check "nevr"`)
	if st := decode[control.PartnerStatus](sh.space, "partner", "status"); st.Spent != 6*50_000 {
		t.Errorf("unknown usage must count as the reservation: %+v", st.Spending)
	}
}

func TestParallelWorkIsMergedOrDoneAgain(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("agent: 2, partner: 2", "agent: 3, partner: 3")
	sh.hire(`touch "$NOTES/$sub.here"
until [ -e "$NOTES/a.here" ] && [ -e "$NOTES/b.here" ] && [ -e "$NOTES/c.here" ]; do sleep 0.05; done
if [ $sub = c ]; then echo c > c; else echo $sub >> README; fi; echo ok`)
	sh.mission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo}, {id: c, tipo: codigo}]")
	sh.drain("m")
	readme := sh.code.Git("show", "mision/m:README", "mision/m:c")
	if m := sh.show("m"); m.State != mission.Completed || m.Subtasks[0].Attempt+m.Subtasks[1].Attempt != 3 ||
		len(readme) != len("A project.\na\nb\nc") {
		t.Fatalf("%s\n%s", readme, sh.Read(missionFile("m")))
	}
}

const slowScript = `if [ $n = 1 ]; then echo half > work; setsid sleep 600 & echo $! > "$NOTES/$sub.pid"; wait; fi
cat work; echo whole >> work`

func TestCancellingStopsARunAndARestartLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "setsid")
	sh := newShop(t, nil)
	sh.hire(slowScript)
	d := sh.serve()
	sh.mission(
		"m",
		"subtareas: [{id: dropped, tipo: codigo}, {id: orphan, tipo: codigo}, {id: stopped, tipo: codigo, depende_de: orphan}]",
	)
	sh.awaitNote("dropped.pid")
	sh.awaitNote("orphan.pid")
	sh.expect(sh.Try("mision", "task", "done", "m/orphan", "--result=ok", "--as=rocket"), 1, "once its checks pass")
	if active := decode[[]control.Task](sh.space, "partner", "active"); len(active) != 2 {
		t.Fatalf("%+v", active)
	}
	sh.Run("mision", "task", "cancel", "m/dropped")
	sh.awaitEnd("dropped.pid")
	d.await("usage of script by rocket")

	testbed.Must(t, d.cmd.Process.Kill())
	_, err := d.cmd.Process.Wait()
	testbed.Must(t, err)
	sh.expect(sh.Try("mision", "why", "m/orphan"), 0, "looked after its run has stopped")
	sh.expect(sh.Try("mision", "clean", "--unsaved"), 1, "not settled yet")
	d = sh.serve()
	sh.awaitEnd("orphan.pid")
	if sub := sh.awaitTask("m/orphan", mission.Completed); sub.Result != "half" || sub.Failures != 0 {
		t.Fatalf("the next attempt must take the work over: %+v", sub)
	}

	sh.awaitNote("stopped.pid")
	d.stop()
	sh.awaitEnd("stopped.pid")
	if sub := sh.show("m").Subtask("stopped"); sub.State != mission.Pending ||
		decode[control.PartnerStatus](sh.space, "partner", "status").Reserved != 0 {
		t.Fatalf("%+v", sub)
	}
}

func TestAFinishedRunOutlivesAnInvalidFileAndItsDispatcher(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.hire(`echo here > "$NOTES/here"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; echo x > x; echo ok`)
	d := sh.serve()
	sh.mission("m", "subtareas: [{id: a, tipo: codigo}]")
	sh.awaitNote("here")
	sh.Edit(missionFile("m"), "prioridad: media", "prioridad: mediana")
	d.await("mediana")
	sh.notes.Write("go", "")
	testbed.Eventually(t, "the record", func() bool {
		return strings.Contains(sh.code.Git("for-each-ref", "--format=%(subject)", "refs/mision/runs"), ", done")
	})
	d.stop()
	testbed.Must(t, os.RemoveAll(sh.code.Path(".git/worktrees/misiones/mision")))
	sh.Edit(missionFile("m"), "mediana", "alta")
	sh.Run("mision", "reconcile")
	if m := sh.show("m"); m.State != mission.Completed || m.Subtasks[0].Attempt != 1 ||
		sh.code.Git("show", "mision/m:x") != "x" {
		t.Fatal(sh.Read(missionFile("m")))
	}
}

func TestTheBudgetIsReservedBeforeARun(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("{total: 4, agent: 2, partner: 2}",
		"{total: 9, agent: 9, partner: 9}\nbudget: {tokens: 1000, reserve: 300}")
	sh.hire(`until [ -e "$NOTES/go" ]; do sleep 0.05; done; echo ok; echo '{"tokens_in":400,"tokens_out":0}'`)
	d := sh.serve()
	sh.mission("m", "subtareas: [a, b, c, d]")
	sh.awaitTask("m/b", mission.InProgress)
	if st := decode[control.PartnerStatus](sh.space, "partner", "status"); st.Zone != 3 || st.Percent != 60 ||
		st.Reserved != 600 {
		t.Fatalf("%+v", st.Spending)
	}
	sh.notes.Write("go", "")
	sh.awaitTask("m/a", mission.Completed)
	sh.awaitTask("m/b", mission.Completed)
	sh.expect(sh.Try("mision", "status"), 0, "mision approve m --over-budget")
	sh.expect(sh.Try("mision", "partner", "delegate", "m/c", "--to=script"), 1, "--zone")
	if choice := decode[control.Delegated](sh.space, "partner", "delegate", "Anything",
		"--dry-run"); choice.Partner != "human" || choice.Zone != 4 {
		t.Fatalf("%+v", choice)
	}
	sh.Run("mision", "approve", "m", "--over-budget=300")
	sh.awaitTask("m/c", mission.Completed)
	sh.expect(sh.Try("mision", "why", "m/d"), 0, "zone 4")
	sh.Run("mision", "set", "m", "presupuesto", "1k")
	sh.configure("tokens: 1000", "tokens: 1M")
	sh.expect(sh.Try("mision", "why", "m/d"), 0, "has spent its presupuesto")
	sh.Run("mision", "set", "m", "presupuesto", "")
	sh.awaitTask("m/d", mission.Completed)
	d.stop()
}

func TestSlots(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("{total: 4, agent: 2, partner: 2}", "{total: 1}")
	sh.hire("sleep 600")
	d := sh.serve()
	sh.mission("m", "subtareas: [a, b]")
	sh.awaitTask("m/a", mission.InProgress)
	sh.mission("urgent", "prioridad: critica\nsubtareas: [a, b]")
	sh.awaitTask("urgent/a", mission.InProgress)
	for _, task := range []string{"m/b", "urgent/b"} {
		sh.expect(sh.Try("mision", "why", task), 0, `raise "concurrency"`)
	}
	d.stop()
}

func TestAFinishedMissionBecomesAPullRequest(t *testing.T) {
	t.Parallel()
	f := startForge(t)
	bot, dev := f.person(t, "bot"), f.person(t, "dev")
	app := dev.create("app")
	app.invite(bot, sdk.AccessModeWrite)
	work := app.clone()
	work.Write("README", "")
	work.Write("test.sh", "")
	work.Commit("Start")
	work.Git("push", "--quiet", "origin", "main")
	sh := shop{space: newSpace(t), notes: testbed.NewDir(t)}
	sh.Git("remote", "add", "origin", bot.create("misiones").address())
	sh.configure("retries: 2", "repos: {app: {gitea: dev/app}}")
	sh.hire("echo $sub >> README; [ $sub = first ] || rm test.sh; echo ok")
	step := func(args ...string) { t.Helper(); sh.expect(sh.with(bot.token, args...), 0, "") }
	step("gitea", "setup")
	sh.mission("m", "subtareas: [{id: first, tipo: codigo}]")
	step("run")
	var pulls []*sdk.PullRequest
	testbed.Eventually(t, "the pull request", func() bool {
		sh.with(bot.token, "sync")
		pulls = must3(dev.ListRepoPullRequests("dev", "app", sdk.ListPullRequestsOptions{}))(t)
		return len(pulls) == 1
	})
	app.review(pulls[0], sdk.ReviewStateRequestChanges, "Say more")
	step("sync")
	step("run")
	step("sync")
	offer := must3(dev.GetPullRequest("dev", "app", pulls[0].Index))(t)
	if !strings.Contains(pulls[0].Body, "no check ran on the work of first`") || !strings.Contains(offer.Body,
		"define a check: test.sh") || offer.Title != "m" {
		t.Errorf("the pull request must say what a person should know, and keep it true:\n%s\n%s", pulls[0].Body, offer.Body)
	}
	app.merge(pulls[0])
	step("sync")
	work.Git("pull", "--quiet")
	if m := sh.show("m"); m.MergedAt.IsZero() || work.Read("README") != "first\ncambios\n" ||
		!strings.Contains(sh.notes.Read("cambios.1.prompt"), "Say more") {
		t.Fatal(work.Read("README"), sh.Read(missionFile("m")))
	}
}

// BenchmarkRunToRun times one run's exit to the start of the next, beside a clone and a commit of the same repository.
func BenchmarkRunToRun(b *testing.B) {
	sh := newShop(b, nil)
	sh.hire(`date +%s%N > "$NOTES/$sub.start"; echo $sub >> README; echo ok; date +%s%N > "$NOTES/$sub.end"`)
	d := sh.serve()
	var ours, gits timings
	clock := func(note string) int64 {
		n, err := strconv.ParseInt(strings.TrimSpace(sh.notes.Read(note)), 10, 64)
		testbed.Must(b, err)
		return n
	}
	for i := 0; b.Loop(); i++ {
		sh.mission(fmt.Sprint("m", i), "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}]")
		d.await(fmt.Sprintf("m%d: en_progreso → completada", i))
		ours = append(ours, time.Duration(clock("b.start")-clock("a.end")))
		copied := testbed.NewDir(b)
		gits.measure(func() {
			copied.Git("clone", "--quiet", sh.code.Root, ".")
			copied.Git("commit", "--quiet", "--allow-empty", "-m", "x")
		})
	}
	d.stop()
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(1), "worst-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-clone+commit")
}

func TestALocalModelStandsInForOneThatIsOutOfQuota(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	spent := model.Start(t, model.Turns(model.Reply{Status: 429, Text: "quota exceeded"}))
	local := model.Start(t, model.Turns(model.Use("write", "path", "hello.txt", "content", "hola"), model.Say("Written.")))
	sh.Run("mision", "partner", "add", "paid", "--kind=openai", "--url="+spent.URL+"/v1", "--model="+model.Name)
	sh.Run("mision", "partner", "add", "mine", "--kind=ollama", "--url="+local.URL, "--model="+model.Name)
	sh.mission("m", "subtareas: [{id: a, tipo: codigo}]")
	sh.expect(sh.Try("mision", "run"), 0, "the partner paid cannot work")
	if sub := sh.show("m").Subtasks[0]; sub.State != mission.Pending || sub.Attempt != 1 || sub.Failures != 0 {
		t.Fatalf("it must be tried once, at no cost to the agent: %+v", sub)
	}
	if choice := decode[control.Delegated](sh.space, "partner", "delegate", "m/a", "--to=paid",
		"--fallback-local"); choice.Partner != "mine" {
		t.Fatalf("%+v", choice)
	}
	sh.Run("mision", "run")
	if st := decode[control.PartnerStatus](sh.space, "partner", "status"); st.Spent != 0 || st.LocalTokens == 0 ||
		sh.code.Git("show", "mision/m:hello.txt") != "hola" {
		t.Fatalf("%+v", st.Spending)
	}
}

func TestSubtasksThatTouchTheSameThingsTakeTurns(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("{total: 4, agent: 2, partner: 2}", "{total: 9, agent: 9, partner: 9}")
	sh.hire("sleep 600")
	d := sh.serve()
	sh.mission(
		"m",
		"subtareas: [{id: a, archivos: src/, tablas: users}, {id: file, archivos: src/x.go}, {id: table, tablas: Users}, {id: apart, archivos: src2/x.go}]",
	)
	sh.awaitTask("m/apart", mission.InProgress)
	for _, task := range []string{"m/file", "m/table"} {
		sh.expect(sh.Try("mision", "why", task), 0, "same files or tables as a,")
	}
	d.stop()
}
