package state_test

import (
	"slices"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/store/workspace"
)

func TestOutlinesGiveTheSameSummariesAsWholeMissions(t *testing.T) {
	b := coretest.New(t)
	write := func(id, subtasks string) {
		b.Write(workspace.MissionsDir+"/"+id+"/mision.md",
			"---\nnombre: Misión "+id+"\nestado: en_progreso\nsubtareas: ["+subtasks+"]\n---\n")
	}
	write("a", "{id: x, estado: completada, resultado: Migración}, {id: y, asignada_a: Hiro}, {id: z, estado: cancelada}")
	write("b", "{id: x}, {id: y}")
	write("c", "")
	b.Git("add", "--all")
	b.Git("commit", "--quiet", "-m", "Add the missions")
	read := func(scope state.Scope) *state.View {
		c, err := state.Open(b.Root)
		testbed.Must(t, err)
		defer c.Close()
		view, err := c.ReadScope(t.Context(), scope)
		testbed.Must(t, err)
		return view
	}
	compare := func(view *state.View) {
		t.Helper()
		for i, q := range []state.Query{{}, {Text: "migracion"}, {Agent: "hiro"}} {
			got, err := view.Summaries(q)
			testbed.Must(t, err)
			whole, err := read(state.Scope{}).List(q)
			testbed.Must(t, err)
			if want := state.Summarize(whole); !slices.Equal(got, want) || len(got) != []int{3, 1, 1}[i] {
				t.Errorf("%+v gives %+v, and whole missions %+v", q, got, want)
			}
		}
	}
	var view *state.View
	testbed.Eventually(t, "the missions to come from the cache", func() bool {
		view = read(state.Scope{Outlines: true})
		return !slices.ContainsFunc(view.Items, func(it *state.Item) bool { return len(it.Current.Subtasks) > 0 })
	})
	compare(view)

	// A view of outlines saves the cache too, which must keep the subtasks that were never decoded.
	b.Git("commit", "--quiet", "--allow-empty", "-m", "Move the branch")
	compare(read(state.Scope{Outlines: true}))
	if got := len(read(state.Scope{}).Lookup("a").Subtasks); got != 3 {
		t.Errorf("the mission has %d subtasks, want 3", got)
	}

	// An edit is judged against the other missions' subtasks.
	write("b", "{id: x, depende_de: [a/y]}")
	view = read(state.Scope{Outlines: true})
	compare(view)
	if problems := view.Errors(); len(problems) > 0 {
		t.Errorf("a valid edit has the errors %v", problems)
	}
}
