package control_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

const missions = "control-mision/proyectos/"

// rests checks that neither a second pass nor a fresh clone commits anything.
func rests(b *coretest.Workspace) {
	b.T.Helper()
	b.Reconcile()
	b.Clone().Reconcile()
	if status := b.Git("status", "--porcelain"); status != "" {
		b.T.Fatal(status)
	}
}

func refused(b *coretest.Workspace,
	as string, act func(*mission.Machine, mission.SubtaskID) error, class fault.Class, text string,
) {
	b.T.Helper()
	_, err := command.Do(
		b.T.Context(),
		b.Store,
		command.Request{Caller: state.As(as), Target: "m/a", Rule: coretest.OnSubtask(act)},
	)
	if got, _ := fault.Explain(err); err == nil || got != class || !strings.Contains(err.Error(), text) {
		b.T.Fatalf("got %v (%d), want %q", err, got, text)
	}
}

var start = (*mission.Machine).StartTask

func TestAClaimTimesOutBacksOffAndIsEscalated(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	for retry, backoff := range []time.Duration{30 * time.Second, time.Minute} {
		b.Task("m/a", start)
		due := b.Now.Add(time.Hour + time.Second)
		b.Now = due.Add(-2 * time.Second)
		if report := b.Reconcile(); !report.Again.Equal(due) {
			t.Fatalf("it asks to be woken at %v, want %v", report.Again, due)
		}
		b = b.Clone() // the count and the clock are in the repository
		if report := b.Reconcile(fmt.Sprintf("m/a: en_progreso → pendiente, retry %d of 2",
			retry+1)); !report.Again.Equal(due.Add(backoff)) {
			t.Fatalf("the backoff ends at %v", report.Again)
		}
		refused(b, "rocket", start, fault.Refused, "no terminó en 1h")
		b.Now = due.Add(backoff)
		refused(b, "rocket", coretest.Finish, fault.Busy, "late")
	}
	b.Task("m/a", start)
	b.Now = b.Now.Add(2 * time.Hour)
	refused(b, "rocket", coretest.Finish, fault.Busy, "late") // though no pass has run
	b.Reconcile("m/a: en_progreso → bloqueada", "m: en_progreso → bloqueada", "m/a: escalate to ana")
	before := b.Alerts("blocked:ana escalated:ana")
	b.Now = b.Now.Add(time.Hour)
	rests(b)
	if !slices.Equal(before, b.Alerts("blocked:ana escalated:ana")) || len(b.Inbox("erwin", true)) != 1 ||
		len(b.Inbox("ana", true)) != 1 {
		t.Fatal(before, b.Inbox("erwin", false), b.Inbox("ana", false))
	}
	_, err := command.Do(t.Context(), b.Store, command.Request{Target: "m/a", Rule: func(mc *command.Call) error {
		return mc.UnblockTask(mc.Subtask, "")
	}})
	testbed.Must(t, err)
	if s := b.Show("m").Subtasks[0]; s.Failures != 0 || s.Attempt != 3 || s.LastFailure == "" ||
		len(b.Inbox("ana", true)) != 0 {
		t.Fatalf("%+v", s)
	}
}

func TestAnotherCapableAgentTakesOver(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	b.Write("agents/groot/SKILL.md",
		"---\nname: groot\nversion: 1.0.0\ntype: agent\ndescription: Programa.\nhandles: [codigo]\n---\n")
	b.Edit("control-mision/config.yaml", "retries: 2", "retries: 0")
	b.Commit("more hands")
	b.Task("m/a", start)
	b.Now = b.Now.Add(2 * time.Hour)
	b.Reconcile("m/a: en_progreso → bloqueada", "m/a: bloqueada → pendiente, reassign to groot")
	if orders := b.Inbox("groot", true); len(orders) != 1 || !strings.Contains(orders[0].Context, "rocket no terminó") ||
		len(b.Inbox("rocket", true)) != 0 {
		t.Fatal(orders)
	}
	refused(b, "rocket", coretest.Finish, fault.Busy, "late")
	rests(b)
}

func TestAPersonsClaimOnlyRaisesAlerts(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "deadline: 2020-01-01T12:00:00Z\nresponsable: luis\n")
	b.Alerts("")
	b.Now = b.Now.Add(90 * time.Minute)
	b.Alerts("at-risk:luis")
	_, err := command.Do(t.Context(), b.Store, command.Request{Target: "m/a", Rule: coretest.OnSubtask(start)})
	testbed.Must(t, err)
	b.Now = b.Now.Add(2 * time.Hour)
	rests(b)
	b.Alerts("overdue:luis stalled:luis")
}

func TestAQuestionIsSentAgainAndThenEscalated(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	q, err := command.Do(t.Context(), b.Store, command.Request{
		Verb: command.DoSend, Caller: state.As("rocket"), Target: "m/a",
		Message: message.Message{To: "Bulma", Body: "¿Cuál?"},
	})
	testbed.Must(t, err)
	if report := b.Reconcile(); !report.Again.Equal(q.Message.SentAt.Add(10*time.Minute + time.Second)) {
		t.Fatal(report.Again)
	}
	b.Now = b.Now.Add(24 * time.Hour) // after downtime the reminder still gets its time
	b.Reconcile("m/a: consulta from rocket to bulma, again")
	rests(b)
	b.Now = b.Now.Add(10 * time.Minute)
	b.Reconcile("m/a: escalate an unanswered question")
	b.Alerts("stalled:ana escalated:ana")
	b.Now = b.Now.Add(time.Hour)
	rests(b)
	inbox := b.Inbox("bulma", true)
	reply, err := command.Do(t.Context(), b.Store,
		command.Request{Verb: command.DoReply, Caller: state.As("bulma"), Target: string(inbox[1].ID), Text: "Esa."})
	testbed.Must(t, err)
	b.Alerts("stalled:ana")
	if len(inbox) != 2 || reply.Message.ReplyTo != q.Message.ID || reply.Message.To != "rocket" ||
		len(b.Inbox("bulma", true))+len(b.Inbox("erwin", true)) != 0 {
		t.Fatal(inbox, reply)
	}
}

func TestAContestIsSettledOnce(t *testing.T) {
	b := coretest.New(t)
	b.Coding("old", "prioridad: alta\n")
	b.Coding("calm", "")
	rests(b)
	b.Coding("new", "prioridad: critica\n")
	before := b.Read(missions + "old/mision.md")
	b.Reconcile("old: new goes first for rocket")
	b.Task("new/a", start)
	rests(b)
	if b.Read(missions+"old/mision.md") != before || !strings.Contains(b.Git("log", "--grep=^Event: decide",
		"--format=%an %b"), "erwin new y old necesitan a rocket. Primero va new: su prioridad es critica") {
		t.Fatal(b.Git("log"))
	}
}

func TestClonesThatDeriveOneStepWriteTheSameFiles(t *testing.T) {
	b := coretest.New(t)
	b.Coding("slow", "")
	b.Task("slow/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.StartTask(sub) })
	b.Edit("control-mision/config.yaml", "retries: 2", "retries: 0")
	b.Write(
		file,
		"---\nnombre: M\nestado: en_progreso\nresponsable: luis\nsubtareas: [{id: a, tipo: ui}, {id: b, tipo: codigo, estado: bloqueada}]\n---\n",
	)
	b.Write(missions+"done/mision.md",
		"---\nnombre: D\nestado: en_progreso\nsubtareas: [{id: a, estado: completada}]\n---\n")
	b.Commit("merged")
	var trees []string
	for hours := range 2 {
		other := b.Clone()
		other.Now = b.Now.Add(time.Duration(hours+2) * time.Hour)
		_, err := control.Reconcile(t.Context(), other.Store, nil)
		testbed.Must(t, err)
		files := slices.DeleteFunc(strings.Split(other.Git("ls-tree", "-r", "HEAD", missions), "\n"), func(line string) bool {
			return strings.HasSuffix(line, "mision.md")
		})
		trees = append(trees, strings.Join(files, "\n"))
	}
	if trees[0] != trees[1] || strings.Count(trees[0], "/mensajes/") != 7 ||
		!strings.Contains(trees[0], "done/informe.md") {
		t.Fatalf("%s\n\n%s", trees[0], trees[1])
	}
}

func TestAnAssignmentMadeElsewhereStillReachesItsAgent(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	b.Edit(file, "asignada_a: rocket", "asignada_a: hiro")
	b.Commit("merged")
	rests(b)
	if orders := b.Inbox("hiro", true); len(orders) != 1 || orders[0].Kind != message.Order || orders[0].Subtask != "a" {
		t.Fatal(orders)
	}
}

func TestALongChecklistGetsOneOrderAnAgent(t *testing.T) {
	b := coretest.New(t)
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n"+strings.Repeat("- [ ] Implementar\n", 60))
	b.Reconcile("m: create", "m: decompose into 60 subtasks")
	if orders := b.Inbox("rocket", false); len(orders) != 1 || strings.Count(orders[0].Body, "- implementar") != 60 {
		t.Fatal(orders)
	}
}

func TestATemplateYieldsOneMissionAPeriod(t *testing.T) {
	b := coretest.New(t)
	b.Write(file, "---\nnombre: Copia # mine\nrepetir: 0 10 * * *\nflujo: rapido\nestado: en_progreso\n---\n")
	if report := b.Reconcile("m: create",
		"m: record the times"); !report.Again.Equal(time.Date(2020, 1, 1, 10, 0, 0, 0, time.UTC)) {
		t.Fatal(report.Again)
	}
	var want []string
	for _, id := range []string{"m-20200101-1000", "m-20200102-1000", "m-20200103-1000"} {
		want = append(want, id+": create", id+": pendiente → en_progreso", id+": decompose into 1 subtask")
	}
	b.Now = b.Now.Add(50 * time.Hour)
	other := b.Clone()
	other.Now = other.Now.Add(time.Hour)
	b.Reconcile(want...)
	other.Reconcile(want...)
	if b.Git("rev-parse", "HEAD^{tree}") != other.Git("rev-parse", "HEAD^{tree}") {
		t.Fatal("two clones made different files")
	}
	if m := b.Show("m-20200102"); m.Origin != "m" || m.Repeat != "" || len(b.Show("m").Subtasks) != 0 {
		t.Fatalf("%+v", m.Mission.Mission)
	}
	testbed.Must(t, os.RemoveAll(b.Path(missions+"m-20200103-1000")))
	b.Reconcile("m-20200103-1000: delete")
	rests(b)
	// The time for which it was stopped is not made up.
	_, err := command.Do(
		t.Context(),
		b.Store,
		command.Request{Target: "m", Rule: func(mc *command.Call) error { return mc.Cancel("") }},
	)
	testbed.Must(t, err)
	b.Now = b.Now.Add(100 * time.Hour)
	b.Reconcile()
	_, err = command.Do(t.Context(), b.Store, command.Request{Verb: command.DoReopen, Target: "m"})
	testbed.Must(t, err)
	rests(b)
}

func TestAMessageBeingTypedWaits(t *testing.T) {
	b := coretest.New(t)
	b.Debouncer = reconcile.NewDebouncer()
	const note = "control-mision/mensajes/duda.md"
	b.Write(note, "---\nde: ana\npara: bulma\n---\n¿Cu\n")
	b.Reconcile()
	b.Now = b.Now.Add(5 * time.Second)
	b.Reconcile("mensajes: consulta from ana to bulma")
	b.Edit(note, "¿Cu", "¿Cuál?")
	b.Reconcile()
	b.Now = b.Now.Add(5 * time.Second)
	b.Reconcile("mensajes: edit duda.md")
	testbed.Must(t, os.RemoveAll(b.Path("control-mision/mensajes")))
	b.Debouncer = nil
	b.Reconcile("mensajes: delete duda.md")
	rests(b)
}
