package control_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
)

func asJSON[T any](t *testing.T, list state.Series[T]) (text string) {
	for i := range list.Len {
		list.Peek(i, func(item T) {
			data, err := json.Marshal(item)
			testbed.Must(t, err)
			text += string(data) + "\n"
		})
	}
	return text
}

func TestAGlanceThroughTheCacheListsWhatASurveyWithoutItDoes(t *testing.T) {
	b, random := newBench(t), rand.New(rand.NewPCG(3, 4))
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	open := func() *state.Store {
		c, err := state.Open(b.Root)
		testbed.Must(t, err)
		c.Now = b.c.Now
		return c
	}
	for n := range 120 {
		folder := missions + one("a", "b", "c", "d", "e", "g/f", "g/f", "g/a")
		switch random.IntN(8) {
		case 0:
			testbed.Must(t, os.RemoveAll(b.Path(folder)))
		default:
			b.Write(folder+"/mision.md",
				fmt.Sprintf(
					"---\nnombre: %s\nprioridad: %s\nestado: %s\ndepende_de: [%s]\nsubtareas:\n- {id: x, estado: %s, asignada_a: %s}\n%s---\n",
					one("Migración", "Otra"),
					one("alta", "baja", "media", "alta", "mala"),
					one("pendiente", "en_progreso", "en_progreso", "completada"),
					one("", "", "", "a", "b"),
					one("pendiente", "completada"),
					one("Rocket", "hiro", "eva"),
					one("", "- {id: y, depende_de: [x]}\n", "- {id: y, depende_de: [c/x]}\n"),
				))
		}
		if random.IntN(2) == 0 {
			b.Git("add", "--all")
			b.Git("commit", "--quiet", "--allow-empty", "-m", "Edit")
		}
		cached := open()
		g, err := cached.Glance(t.Context())
		testbed.Must(t, err)
		list, err := g.List(state.Query{})
		testbed.Must(t, err)
		found, err := g.List(state.Query{Text: "migracion"})
		testbed.Must(t, err)
		got := fmt.Sprint(asJSON(t, list), asJSON(t, g.Ready("")), asJSON(t, g.Ready("rocket")),
			asJSON(t, found), g.Errors())
		cached.Close()

		testbed.Must(t, os.Rename(b.Path(".git/mision"), b.Path(".git/aside")))
		fresh := open()
		s, err := fresh.Read(t.Context())
		testbed.Must(t, err)
		all, err := s.List(state.Query{})
		testbed.Must(t, err)
		matches, err := s.List(state.Query{Text: "migracion"})
		testbed.Must(t, err)
		want := fmt.Sprint(asJSON(t, state.SeriesOf(all)), asJSON(t, state.SeriesOf(s.Ready(""))),
			asJSON(t, state.SeriesOf(s.Ready("rocket"))),
			asJSON(t, state.SeriesOf(matches)), s.Errors())
		fresh.Close()
		testbed.Must(t, os.RemoveAll(b.Path(".git/mision")))
		testbed.Must(t, os.Rename(b.Path(".git/aside"), b.Path(".git/mision")))
		if got != want {
			t.Fatalf("after change %d, the glance has\n%s\nand the survey\n%s", n, got, want)
		}
	}
}
