package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/review"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

const stamped = "---\nnombre: D\nprioridad: media\ncreada_por: ana\ncreada_en: 2019-01-01T00:00:00Z\nestado: completada\n" +
	"iniciada_en: 2019-01-01T00:00:00Z\ncompletada_en: 2019-01-02T00:00:00Z\n---\n"

func TestWhatArrivesGetsItsOrderAndItsReportInEveryClone(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	b.Reconcile()
	other := b.Clone()
	other.Reconcile()
	b.Edit(file, "asignada_a: rocket", "asignada_a: hiro")
	b.Write(missions+"done/mision.md", stamped)
	b.Commit("merged")
	other.Git("pull", "--quiet")
	other.Now = other.Now.Add(time.Minute)
	for _, clone := range []*coretest.Workspace{b, other} {
		clone.Reconcile("done: write informe.md", "m/a: orden from erwin to hiro")
		rests(clone)
	}
	if orders := b.Inbox("hiro", true); len(orders) != 1 || !strings.Contains(b.Read(orders[0].Path), "tipo: orden") ||
		!strings.Contains(b.Read(missions+"done/informe.md"), "# D") {
		t.Fatal(orders, b.Read(missions+"done/informe.md"))
	}
	if b.Git("rev-parse", "HEAD^{tree}") != other.Git("rev-parse", "HEAD^{tree}") {
		t.Error("the clones wrote different files")
	}

	// What a person deletes does not come back with the next change, and a migration gets nothing.
	b.Git("rm", "-rq", missions+"m/mensajes", missions+"done/informe.md")
	b.Edit(file, "nombre: M", "nombre: N")
	b.Edit(missions+"done/mision.md", "nombre: D", "nombre: E")
	for i := range 51 {
		b.Write(fmt.Sprint(missions, "old-", i, "/mision.md"), stamped)
	}
	b.Commit("tidied")
	rests(b)
}

func TestAReplyUnblocksHoweverItComes(t *testing.T) {
	const answer = missions + "m/mensajes/answer.md"
	unblocked := []string{"m/a: bloqueada → pendiente", "m: bloqueada → en_progreso"}
	byHand := func(b *coretest.Workspace, to message.ID, keys string) {
		b.Write(answer, "---\nde: ana\npara: erwin\nresponde_a: "+string(to)+"\n"+keys+"---\nKeycloak\n")
	}
	for name, reply := range map[string]func(b *coretest.Workspace, to message.ID){
		"saved": func(b *coretest.Workspace, to message.ID) {
			byHand(b, to, "")
			b.Reconcile(append([]string{"m: respuesta from ana to erwin"}, unblocked...)...)
		},
		"saved with a wrong time": func(b *coretest.Workspace, to message.ID) {
			byHand(b, to, "enviado_en: 2031-01-01\n")
			b.Reconcile(append([]string{"m: respuesta from ana to erwin"}, unblocked...)...)
		},
		"committed elsewhere": func(b *coretest.Workspace, to message.ID) {
			byHand(b, to, "enviado_en: "+b.Now.Add(time.Second).Format(time.RFC3339)+"\n")
			b.Commit("answered")
			b.Reconcile(unblocked...)
		},
		"with a key": func(b *coretest.Workspace, to message.ID) {
			_, err := command.Do(b.T.Context(), b.Store,
				command.Request{Verb: command.DoReply, Target: string(to), Text: "Keycloak", Key: "k"})
			testbed.Must(b.T, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := coretest.New(t)
			b.Coding("m", "")
			ask := func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.BlockTask(sub, "Which provider?") }
			b.Task("m/a", ask)
			reply(b, b.Inbox("ana", true)[0].ID)
			if sub := b.Show("m").Subtask("a"); sub.State != mission.Pending || sub.Note != "Which provider?\nana: Keycloak" {
				t.Fatal(b.Read(file))
			}
			rests(b)
			b.Task("m/a", ask)
			rests(b)
		})
	}
}

func TestAnAgentsReplyUnblocksNothing(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	b.Task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.BlockTask(sub, "Which provider?") })
	b.Write(missions+"m/mensajes/answer.md", "---\nde: Bulma\npara: rocket\ntipo: respuesta\nsubtarea: a\n---\nAny.\n")
	b.Reconcile("m/a: respuesta from Bulma to rocket")
}

func TestFixRewritesMessagesToo(t *testing.T) {
	const note = "control-mision/mensajes/note.md"
	b := coretest.New(t)
	b.Write(note, "---\nde: ana\npara: erwin\ntipo: informe\nestado: Fix: login\nbloqueo: ninguno\nsolicitud: nada\n---\n")
	verdict, err := review.Validate(t.Context(), b.Store, review.Validation{Fix: true, Paths: []string{b.Path(note)}})
	testbed.Must(t, err)
	if verdict.Files != 1 || len(verdict.Fixed) != 1 || len(verdict.Diagnostics) != 0 || !strings.Contains(b.Read(note),
		`estado: "Fix: login"`) {
		t.Fatalf("%+v\n%s", verdict, b.Read(note))
	}
}
