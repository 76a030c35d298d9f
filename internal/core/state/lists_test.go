package state_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/store/workspace"
)

// lists returns, as JSON, what the commands that list would show.
func lists(t *testing.T, c *state.Store) string {
	t.Helper()
	view, err := c.Read(t.Context())
	testbed.Must(t, err)
	all, err := view.List(state.Query{})
	testbed.Must(t, err)
	found, err := view.List(state.Query{Text: "migracion"})
	testbed.Must(t, err)
	data, err := json.Marshal([]any{all, found, view.Ready(""), view.Ready("rocket"), view.Errors()})
	testbed.Must(t, err)
	return string(data)
}

func TestListsAreTheSameWithTheCacheAndWithoutIt(t *testing.T) {
	b, random := coretest.New(t), rand.New(rand.NewPCG(3, 4))
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	open := func() *state.Store {
		c, err := state.Open(b.Root)
		testbed.Must(t, err)
		c.Now = b.Store.Now
		return c
	}
	for n := range 120 {
		folder := workspace.MissionsDir + "/" + one("a", "b", "c", "d", "e", "g/f", "g/f", "g/a")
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
		got := lists(t, cached)
		cached.Close()

		testbed.Must(t, os.Rename(b.Path(".git/mision"), b.Path(".git/aside")))
		fresh := open()
		want := lists(t, fresh)
		fresh.Close()
		testbed.Must(t, os.RemoveAll(b.Path(".git/mision")))
		testbed.Must(t, os.Rename(b.Path(".git/aside"), b.Path(".git/mision")))
		if got != want {
			t.Fatalf("after change %d, the cache gives\n%s\nand the files\n%s", n, got, want)
		}
	}
}
