package control_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

const missions = "control-mision/proyectos/"

// coding approves a mission with one subtask, for rocket.
func (b *bench) coding(id, keys string) {
	b.T.Helper()
	b.Write(missions+id+"/mision.md",
		"---\nnombre: M\n"+keys+"estado: en_progreso\nsubtareas:\n- {id: a, tipo: codigo, estimacion: 2h}\n---\n")
	b.now = b.now.Add(time.Second)
	_, err := command.Do(b.T.Context(), b.c, command.Request{Target: id, Rule: command.CommitEdit(false)})
	testbed.Must(b.T, err)
}

// clone is a fresh copy, with the same clock and nothing of .git/mision.
func (b *bench) clone() *bench {
	b.T.Helper()
	d := testbed.NewDir(b.T)
	d.Git("clone", "--quiet", b.Root, ".")
	other := benchAt(d)
	other.now = b.now
	return other
}

// rests checks that neither a second pass nor a fresh clone commits anything.
func (b *bench) rests() {
	b.T.Helper()
	b.reconcile()
	b.clone().reconcile()
	if status := b.Git("status", "--porcelain"); status != "" {
		b.T.Fatal(status)
	}
}

func (b *bench) inbox(name string, unread bool) []state.Message {
	b.T.Helper()
	inbox, err := b.c.Inbox(b.T.Context(), state.MailFilter{To: name, Unread: unread})
	testbed.Must(b.T, err)
	return inbox
}

func (b *bench) alerts(want string) []state.Alert {
	b.T.Helper()
	status, err := status.Read(b.T.Context(), b.c)
	testbed.Must(b.T, err)
	var kinds []string
	for _, alert := range status.Alerts {
		kinds = append(kinds, alert.Kind+":"+alert.For)
	}
	if got := strings.Join(kinds, " "); got != want {
		b.T.Fatalf("the alerts are %q, want %q", got, want)
	}
	return status.Alerts
}

func (b *bench) refused(
	as string, act func(*mission.Machine, mission.SubtaskID) error, class fault.Class, text string,
) {
	b.T.Helper()
	_, err := command.Do(b.T.Context(), b.c, command.Request{Caller: state.As(as), Target: "m/a", Rule: onSubtask(act)})
	if got, _ := fault.Explain(err); err == nil || got != class || !strings.Contains(err.Error(), text) {
		b.T.Fatalf("got %v (%d), want %q", err, got, text)
	}
}

var start = (*mission.Machine).StartTask

func TestAClaimTimesOutBacksOffAndIsEscalated(t *testing.T) {
	b := newBench(t)
	b.coding("m", "")
	for retry, backoff := range []time.Duration{30 * time.Second, time.Minute} {
		b.task("m/a", start)
		due := b.now.Add(time.Hour + time.Second)
		b.now = due.Add(-2 * time.Second)
		if report := b.reconcile(); !report.Again.Equal(due) {
			t.Fatalf("it asks to be woken at %v, want %v", report.Again, due)
		}
		b = b.clone() // the count and the clock are in the repository
		if report := b.reconcile(fmt.Sprintf("m/a: en_progreso → pendiente, retry %d of 2",
			retry+1)); !report.Again.Equal(due.Add(backoff)) {
			t.Fatalf("the backoff ends at %v", report.Again)
		}
		b.refused("rocket", start, fault.Refused, "no terminó en 1h")
		b.now = due.Add(backoff)
		b.refused("rocket", finish, fault.Busy, "late")
	}
	b.task("m/a", start)
	b.now = b.now.Add(2 * time.Hour)
	b.refused("rocket", finish, fault.Busy, "late") // though no pass has run
	b.reconcile("m/a: en_progreso → bloqueada", "m: en_progreso → bloqueada", "m/a: escalate to ana")
	before := b.alerts("blocked:ana escalated:ana")
	b.now = b.now.Add(time.Hour)
	b.rests()
	if !slices.Equal(before, b.alerts("blocked:ana escalated:ana")) || len(b.inbox("erwin", true)) != 1 ||
		len(b.inbox("ana", true)) != 1 {
		t.Fatal(before, b.inbox("erwin", false), b.inbox("ana", false))
	}
	_, err := command.Do(t.Context(), b.c, command.Request{Target: "m/a", Rule: func(mc *command.Call) error {
		return mc.UnblockTask(mc.Subtask, "")
	}})
	testbed.Must(t, err)
	if s := b.show("m").Subtasks[0]; s.Failures != 0 || s.Attempt != 3 || s.LastFailure == "" ||
		len(b.inbox("ana", true)) != 0 {
		t.Fatalf("%+v", s)
	}
}

func TestAnotherCapableAgentTakesOver(t *testing.T) {
	b := newBench(t)
	b.coding("m", "")
	b.Write("agents/groot/SKILL.md",
		"---\nname: groot\nversion: 1.0.0\ntype: agent\ndescription: Programa.\nhandles: [codigo]\n---\n")
	b.Edit("control-mision/config.yaml", "retries: 2", "retries: 0")
	b.Commit("more hands")
	b.task("m/a", start)
	b.now = b.now.Add(2 * time.Hour)
	b.reconcile("m/a: en_progreso → bloqueada", "m/a: bloqueada → pendiente, reassign to groot")
	if orders := b.inbox("groot", true); len(orders) != 1 || !strings.Contains(orders[0].Context, "rocket no terminó") ||
		len(b.inbox("rocket", true)) != 0 {
		t.Fatal(orders)
	}
	b.refused("rocket", finish, fault.Busy, "late")
	b.rests()
}

func TestAPersonsClaimOnlyRaisesAlerts(t *testing.T) {
	b := newBench(t)
	b.coding("m", "deadline: 2020-01-01T12:00:00Z\nresponsable: luis\n")
	b.alerts("")
	b.now = b.now.Add(90 * time.Minute)
	b.alerts("at-risk:luis")
	_, err := command.Do(t.Context(), b.c, command.Request{Target: "m/a", Rule: onSubtask(start)})
	testbed.Must(t, err)
	b.now = b.now.Add(2 * time.Hour)
	b.rests()
	b.alerts("overdue:luis stalled:luis")
}

func TestAQuestionIsSentAgainAndThenEscalated(t *testing.T) {
	b := newBench(t)
	b.coding("m", "")
	q, err := command.Do(t.Context(), b.c, command.Request{
		Verb: command.DoSend, Caller: state.As("rocket"), Target: "m/a",
		Message: message.Message{To: "Bulma", Body: "¿Cuál?"},
	})
	testbed.Must(t, err)
	if report := b.reconcile(); !report.Again.Equal(q.Message.SentAt.Add(10*time.Minute + time.Second)) {
		t.Fatal(report.Again)
	}
	b.now = b.now.Add(24 * time.Hour) // after downtime the reminder still gets its time
	b.reconcile("m/a: consulta from rocket to bulma, again")
	b.rests()
	b.now = b.now.Add(10 * time.Minute)
	b.reconcile("m/a: escalate an unanswered question")
	b.alerts("stalled:ana escalated:ana")
	b.now = b.now.Add(time.Hour)
	b.rests()
	inbox := b.inbox("bulma", true)
	reply, err := command.Do(t.Context(), b.c,
		command.Request{Verb: command.DoReply, Caller: state.As("bulma"), Target: string(inbox[1].ID), Text: "Esa."})
	testbed.Must(t, err)
	b.alerts("stalled:ana")
	if len(inbox) != 2 || reply.Message.ReplyTo != q.Message.ID || reply.Message.To != "rocket" ||
		len(b.inbox("bulma", true))+len(b.inbox("erwin", true)) != 0 {
		t.Fatal(inbox, reply)
	}
}

func TestAContestIsSettledOnce(t *testing.T) {
	b := newBench(t)
	b.coding("old", "prioridad: alta\n")
	b.coding("calm", "")
	b.rests()
	b.coding("new", "prioridad: critica\n")
	before := b.Read(missions + "old/mision.md")
	b.reconcile("old: new goes first for rocket")
	b.task("new/a", start)
	b.rests()
	if b.Read(missions+"old/mision.md") != before || !strings.Contains(b.Git("log", "--grep=^Event: decide",
		"--format=%an %b"), "erwin new and old both need rocket. new goes first, as its priority is critica") {
		t.Fatal(b.Git("log"))
	}
}

func TestClonesThatDeriveOneStepWriteTheSameFiles(t *testing.T) {
	b := newBench(t)
	b.coding("slow", "")
	b.task("slow/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.StartTask(sub) })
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
		other := b.clone()
		other.now = b.now.Add(time.Duration(hours+2) * time.Hour)
		_, err := control.Reconcile(t.Context(), other.c, nil)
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
	b := newBench(t)
	b.coding("m", "")
	b.Edit(file, "asignada_a: rocket", "asignada_a: hiro")
	b.Commit("merged")
	b.rests()
	if orders := b.inbox("hiro", true); len(orders) != 1 || orders[0].Kind != message.Order || orders[0].Subtask != "a" {
		t.Fatal(orders)
	}
}

func TestALongChecklistGetsOneOrderAnAgent(t *testing.T) {
	b := newBench(t)
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n"+strings.Repeat("- [ ] Implementar\n", 60))
	b.reconcile("m: create", "m: decompose into 60 subtasks")
	if orders := b.inbox("rocket", false); len(orders) != 1 || strings.Count(orders[0].Body, "- implementar") != 60 {
		t.Fatal(orders)
	}
}

func TestATemplateYieldsOneMissionAPeriod(t *testing.T) {
	b := newBench(t)
	b.Write(file, "---\nnombre: Copia # mine\nrepetir: 0 10 * * *\nflujo: rapido\nestado: en_progreso\n---\n")
	if report := b.reconcile("m: create",
		"m: record the times"); !report.Again.Equal(time.Date(2020, 1, 1, 10, 0, 0, 0, time.UTC)) {
		t.Fatal(report.Again)
	}
	var want []string
	for _, id := range []string{"m-20200101-1000", "m-20200102-1000", "m-20200103-1000"} {
		want = append(want, id+": create", id+": pendiente → en_progreso", id+": decompose into 1 subtask")
	}
	b.now = b.now.Add(50 * time.Hour)
	other := b.clone()
	other.now = other.now.Add(time.Hour)
	b.reconcile(want...)
	other.reconcile(want...)
	if b.Git("rev-parse", "HEAD^{tree}") != other.Git("rev-parse", "HEAD^{tree}") {
		t.Fatal("two clones made different files")
	}
	if m := b.show("m-20200102"); m.Origin != "m" || m.Repeat != "" || len(b.show("m").Subtasks) != 0 {
		t.Fatalf("%+v", m.Mission.Mission)
	}
	testbed.Must(t, os.RemoveAll(b.Path(missions+"m-20200103-1000")))
	b.reconcile("m-20200103-1000: delete")
	b.rests()
	// The time for which it was stopped is not made up.
	_, err := command.Do(
		t.Context(),
		b.c,
		command.Request{Target: "m", Rule: func(mc *command.Call) error { return mc.Cancel("") }},
	)
	testbed.Must(t, err)
	b.now = b.now.Add(100 * time.Hour)
	b.reconcile()
	_, err = command.Do(t.Context(), b.c, command.Request{Verb: command.DoReopen, Target: "m"})
	testbed.Must(t, err)
	b.rests()
}

func TestAMessageBeingTypedWaits(t *testing.T) {
	b := newBench(t)
	b.debouncer = reconcile.NewDebouncer()
	const note = "control-mision/mensajes/duda.md"
	b.Write(note, "---\nde: ana\npara: bulma\n---\n¿Cu\n")
	b.reconcile()
	b.now = b.now.Add(5 * time.Second)
	b.reconcile("mensajes: consulta from ana to bulma")
	b.Edit(note, "¿Cu", "¿Cuál?")
	b.reconcile()
	b.now = b.now.Add(5 * time.Second)
	b.reconcile("mensajes: edit duda.md")
	testbed.Must(t, os.RemoveAll(b.Path("control-mision/mensajes")))
	b.debouncer = nil
	b.reconcile("mensajes: delete duda.md")
	b.rests()
}
