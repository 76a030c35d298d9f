package state_test

import (
	"slices"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// The fixture's clock is at nine in the morning of 1 January 2020.
func TestWhatIsDue(t *testing.T) {
	t.Parallel()
	b := coretest.New(t)
	for id, keys := range map[mission.ID]string{
		"late":     "deadline: 2019-12-31",
		"noon":     "deadline: 2020-01-01 12:00",
		"today":    "deadline: 2020-01-01",
		"last-day": "deadline: 2020-01-08",
		"beyond":   "deadline: 2020-01-09",
		"draft":    "deadline: 2020-01-02\nborrador: true",
		"dropped":  "deadline: 2020-01-02\nestado: cancelada",
		"undated":  "",
		"parts":    "subtareas:\n- {id: a, deadline: 2020-01-03}\n- {id: b, deadline: 2020-01-01, estado: cancelada}",
	} {
		b.Write(workspace.MissionPath(id), "---\nnombre: M\n"+keys+"\n---\n")
	}
	view := b.View()
	for due, want := range map[string][]mission.ID{
		"4h": {"late", "noon"},
		"0d": {"late", "noon", "today"},
		"7d": {"late", "noon", "today", "last-day", "parts"},
	} {
		missions, err := view.List(state.Query{Due: due})
		testbed.Must(t, err)
		var got []mission.ID
		for _, m := range missions {
			got = append(got, m.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("due in %s: got %v, want %v", due, got, want)
		}
	}
	var soon []string
	for _, item := range view.Overview("").DueSoon {
		soon = append(soon, item.Ref().String())
	}
	if want := []string{"noon", "today", "parts/a", "last-day"}; !slices.Equal(soon, want) {
		t.Errorf("due soon: got %v, want %v", soon, want)
	}
}
