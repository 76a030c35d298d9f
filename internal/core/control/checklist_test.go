package control_test

import (
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/mission"
)

const threeItems = "Intro.\n\n- [ ] Alpha\n- [ ] Beta\n- [ ] Gamma\n"

func withList(t *testing.T, body string) *coretest.Workspace {
	b := coretest.New(t)
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n"+body)
	settle(b)
	return b
}

// settle makes one pass, whatever it commits.
func settle(b *coretest.Workspace) *reconcile.Report {
	b.T.Helper()
	b.Now = b.Now.Add(time.Second)
	report, err := control.Reconcile(b.T.Context(), b.Store, b.Debouncer)
	testbed.Must(b.T, err)
	if len(report.Failures) > 0 || report.Diagnostics.Failed() {
		b.T.Fatal(report.Failures, report.Diagnostics)
	}
	return report
}

// expectList checks the body, and each subtask's id and the first letters of its state.
func expectList(b *coretest.Workspace, body, subtasks string) {
	b.T.Helper()
	m := b.Show("m")
	var got []string
	for _, s := range m.Subtasks {
		got = append(got, string(s.ID)+":"+string(s.State)[:4])
	}
	if m.Body != body || strings.Join(got, " ") != subtasks {
		b.T.Fatalf("want %s and\n%s\nin:\n%s", subtasks, body, b.Read(file))
	}
}

func expectWarning(b *coretest.Workspace, report *reconcile.Report, text string) {
	b.T.Helper()
	for _, d := range report.Diagnostics {
		if strings.Contains(d.String(), text) {
			return
		}
	}
	b.T.Fatalf("no %q in %v", text, report.Diagnostics)
}

func TestAnItemAndItsSubtaskAreOneThing(t *testing.T) {
	b := withList(t, threeItems)
	b.Edit(file, "[ ] Alpha", "[x] Alpha")
	b.Reconcile("m: edit body", "m/alpha: pendiente → completada")
	if authors := strings.Fields(b.Git("log", "-2", "--format=%ae")); authors[0] != authors[1] {
		t.Errorf("the tick is not in its editor's name: %v", authors)
	}
	b.Edit(file, "[x] Alpha", "[ ] Alpha")
	b.Reconcile("m: edit body", "m/alpha: completada → pendiente")
	b.Edit(file, "] Beta\n", "] Beta\n- [ ] Delta\n")
	b.Reconcile("m: edit body", "m/delta: add")
	b.Edit(file, "] Beta\n", "] Something else\n")
	b.Reconcile("m: edit body", "m/beta: set nombre")
	b.Edit(file, "- [ ] Gamma\n", "")
	b.Reconcile("m: edit body", "m/gamma: remove")
	b.Task("m/alpha", coretest.Finish)
	do(b, command.Request{Verb: command.DoSet, Target: "m/beta", Values: []command.KeyValue{{Key: "nombre", Value: "B"}}})
	do(b, command.Request{Verb: command.DoCancel, Target: "m/delta"})
	expectList(b, "Intro.\n\n- [x] Alpha\n- [ ] B\n- [-] Delta\n", "alpha:comp beta:pend delta:canc")
	b.Edit(file, "estado: pendiente", "estado: completada")
	settle(b)
	expectList(b, "Intro.\n\n- [x] Alpha\n- [x] B\n- [-] Delta\n", "alpha:comp beta:comp delta:canc")
	b.Write(file, b.Read(file)+"- [ ] More\n")
	b.Reconcile("m: edit body", "m/more: add", "m: completada → en_progreso")
	rests(b)
}

func TestATickChangesOneCharacterOfTheBody(t *testing.T) {
	const body = "caf\xe9\r\n\r\n*\t[~]   Alpha  \n* [ ] Beta"
	b := withList(t, body)
	b.Task("m/alpha", coretest.Finish)
	if saved := b.Read(file); !strings.HasSuffix(saved, strings.Replace(body, "~", "x", 1)) {
		t.Fatalf("%q", saved)
	}
}

func TestWorkOutlivesItsItem(t *testing.T) {
	b := withList(t, threeItems)
	b.Task("m/beta", (*mission.Machine).StartTask)
	b.Edit(file, "- [ ] Beta\n", "")
	expectWarning(b, settle(b), `"beta" has been worked on`)
	b.Write(file, b.Read(file)+"- [x] Beta\n")
	settle(b)
	expectList(b, "Intro.\n\n- [ ] Alpha\n- [ ] Gamma\n- [x] Beta\n", "alpha:pend beta:comp gamma:pend")
	rests(b)
}

func TestACopiedSubtaskIsNotTakenForTheItem(t *testing.T) {
	b := withList(t, "- [ ] Alpha\n")
	text := b.Read(file)
	block := text[strings.Index(text, "  - id: alpha"):strings.LastIndex(text, "---")]
	b.Edit(file, block, strings.NewReplacer("alpha", "copy", "Alpha", "Copy").Replace(block)+block)
	settle(b)
	expectList(b, "- [ ] Alpha\n", "copy:pend alpha:pend")
	rests(b)
}

func TestASubtaskAddedBeforeApprovalJoinsTheList(t *testing.T) {
	for name, approve := range map[string]func(*coretest.Workspace){
		"command": func(b *coretest.Workspace) { do(b, command.Request{Verb: command.DoApprove, Target: "m"}) },
		"commit": func(b *coretest.Workspace) {
			b.Edit(file, "\nestado: pendiente", "\nestado: en_progreso")
			b.Commit("Approve")
			settle(b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := coretest.New(t)
			b.Write(file, "---\nnombre: M\n---\n"+threeItems)
			do(
				b,
				command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: "Extra"}, {Name: "Beta"}}},
			)
			approve(b)
			expectList(b, threeItems, "extra:pend alpha:pend beta:pend gamma:pend")
			rests(b)
		})
	}
}

func TestATickIsCommittedAtOnceAndAHalfTypedItemWaits(t *testing.T) {
	b := withList(t, "- [ ] Alpha\n")
	b.Debouncer = reconcile.NewDebouncer()
	b.Edit(file, "- [ ] Alpha\n", "- [x] Alpha\n- [ ] Be\n")
	b.Reconcile("m: edit body", "m/alpha: pendiente → completada")
	b.Edit(file, "] Be\n", "] Beta\n")
	b.Reconcile()
	b.Now = b.Now.Add(time.Minute)
	b.Reconcile("m: edit body", "m/beta: add")
}

func TestTheListHoldsUnderStaleSaves(t *testing.T) {
	b := withList(t, threeItems)
	buffer := b.Read(file)
	save := func(old, typed string) {
		buffer = testbed.Replace(t, buffer, old, typed)
		b.Write(file, buffer)
		settle(b)
	}
	b.Task("m/beta", coretest.Finish)
	save("[ ] Alpha", "[x] Alpha")
	expectList(b, "Intro.\n\n- [x] Alpha\n- [x] Beta\n- [ ] Gamma\n", "alpha:comp beta:comp gamma:pend")
	save("] Beta", "] Beta, again")
	save("] Gamma\n", "] Gamma\n- [ ] Delta\n")
	save("] Delta", "] Delta two")
	save("[x] Alpha", "[ ] Alpha")
	save("- [ ] Gamma\n", "")
	expectList(b, "Intro.\n\n- [ ] Alpha\n- [x] Beta, again\n- [ ] Delta two\n", "alpha:pend beta:comp delta:pend")
	rests(b)
}

func TestTheListHoldsBetweenClones(t *testing.T) {
	clones := coretest.Clones(t, 2)
	ana, bea := clones[0], clones[1]
	ana.Edit(file, "Text.\n", threeItems)
	ana.Sync()
	bea.Sync()
	ana.Task("m/beta", coretest.Finish)
	ana.Edit(file, "[ ] Alpha", "[x] Alpha")
	ana.Edit(file, "] Gamma\n", "] Gamma\n- [ ] Hers\n")
	bea.Edit(file, "] Beta\n- [ ] Gamma\n", "] Beta, again\n- [ ] Gamma\n- [ ] Mine\n")
	for _, c := range []*coretest.Workspace{ana, bea, ana} {
		c.Sync()
	}
	for _, c := range clones {
		expectList(c, "Intro.\n\n- [x] Alpha\n- [x] Beta, again\n- [ ] Gamma\n- [ ] Hers\n- [ ] Mine\n",
			"a:pend b:pend c:pend alpha:comp beta:comp gamma:pend hers:pend mine:pend")
		c.Reconcile()
	}
	if notes := ana.Git("ls-files", "control-mision/conflictos"); notes != "" {
		t.Errorf("a false conflict: %s", notes)
	}
}

func TestAPullRequestThatEditsTheListIsActedOn(t *testing.T) {
	b := withList(t, threeItems)
	b.Git("switch", "--quiet", "--create", "proposal")
	b.Edit(file, "- [ ] Gamma\n", "- [x] Gamma\n- [ ] Delta\n")
	b.Git("commit", "--quiet", "--all", "--message", "Tick", "--author", "bea <bea@example.com>")
	b.Git("switch", "--quiet", "-")
	b.Task("m/alpha", coretest.Finish)
	b.Git("merge", "--quiet", "--no-edit", "proposal")
	// A clone that has never seen the earlier version comes to the same.
	fresh := b.Clone()
	fresh.Reconcile("m/delta: add", "m/gamma: pendiente → completada")
	expectList(fresh, "Intro.\n\n- [x] Alpha\n- [ ] Beta\n- [x] Gamma\n- [ ] Delta\n",
		"alpha:comp beta:pend gamma:comp delta:pend")
}

// released is a mission as an earlier release left it, with a list that no longer agrees with its subtasks.
const released = `---
nombre: M
prioridad: media
creada_por: ana
creada_en: 2019-01-01T00:00:00Z
estado: en_progreso
iniciada_en: 2019-01-01T00:00:00Z
subtareas:
  - {id: alpha, estado: completada, completada_en: 2019-01-02T00:00:00Z, resultado: ok, nombre: Alpha}
  - {id: beta, estado: pendiente, tipo: codigo, asignada_a: rocket, nombre: Beta}
  - {id: gamma, estado: pendiente, tipo: codigo, asignada_a: rocket, nombre: Gamma}
  - {id: delta, estado: pendiente, tipo: codigo, asignada_a: rocket, nombre: Delta}
---
`

func TestAnOutdatedListIsActedOnOnlyWhereItChanges(t *testing.T) {
	for _, heading := range []string{"", "## Task 1: Steps that each became a subtask\n"} {
		b := coretest.New(t)
		b.Reconcile()
		b.Write(file, released+heading+"- [ ] Alpha\n- [ ] Beta\n- [ ] Gamma\n- [ ] Delta\n")
		b.Commit("Begin")
		// The earlier release went on to ignore an edit, and made its last pass before that.
		b.Store.Local.Reconciled().Set(b.View().Head.Commit)
		b.Edit(file, "[ ] Beta\n", "[x] Beta\n- [ ] Ignored\n")
		b.Commit("Edit")
		report := b.Reconcile()
		expectWarning(b, report, `this item is ticked, and its subtask "beta" is open`)
		expectWarning(b, report, "this item has no subtask")
		rests(b)

		b.Task("m/gamma", coretest.Finish)
		b.Edit(file, "[ ] Delta\n", "[x] Delta\n- [ ] New\n")
		b.Reconcile("m: edit body", "m/new: add", "m/delta: pendiente → completada")
		b.Edit(file, "[x] Gamma", "[ ] Gamma")
		b.Commit("Untick")
		b.Reconcile("m/gamma: completada → pendiente")
		expectList(b, heading+"- [ ] Alpha\n- [x] Beta\n- [ ] Ignored\n- [ ] Gamma\n- [x] Delta\n- [ ] New\n",
			"alpha:comp beta:pend gamma:pend delta:comp new:pend")
		rests(b)
	}
}

func TestTheOrderFollowsTheList(t *testing.T) {
	b := withList(t, "## Phase 1\n- [ ] A\n## Phase 2\n- [ ] B\n## Phase 3\n- [ ] C\n")
	expectReady(b, "a")
	b.Edit(file, "[ ] B", "[-] B")
	expectReady(b, "a")
	b.Edit(file, "- [ ] A\n## Phase 2\n- [-] B\n## Phase 3\n- [ ] C\n", "- [ ] C\n- [ ] D\n## Phase 2\n- [ ] A\n")
	expectReady(b, "c d")
	b.Task("m/c", coretest.Finish)
	expectReady(b, "d")
	b.Edit(file, "- [ ] D\n", "")
	expectReady(b, "a")
	rests(b)
}

func TestAnItemsDateRaisesAlerts(t *testing.T) {
	b := withList(t, "- [ ] Alpha @rocket 📅 2020-01-02\n- [ ] Beta\n")
	owner := b.Show("m").CreatedBy
	b.Alerts("")
	do(
		b,
		command.Request{Verb: command.DoSet, Target: "m/alpha", Values: []command.KeyValue{{Key: "estimacion", Value: "3d"}}},
	)
	b.Alerts("at-risk:" + owner)
	b.Edit(file, "📅 2020-01-02", "📅 2019-12-31")
	b.Reconcile("m: edit body", "m/alpha: set deadline")
	if alert := b.Alerts("overdue:" + owner)[0]; alert.Message.String() != "m/alpha: it was due on 2019-12-31" {
		t.Error(alert.Message)
	}
	b.Task("m/alpha", coretest.Finish)
	b.Alerts("")
}
