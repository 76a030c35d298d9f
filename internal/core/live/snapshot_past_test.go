package live_test

import (
	"testing"

	"control-mision/internal/core/live"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/mission"
)

func TestACancellationIsFoundBehindLaterWorkAndARename(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	b.Task("m/c", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.CancelTask(sub, "Not needed.") })
	b.Task("m/a", coretest.Finish)
	b.Task("m/b", (*mission.Machine).StartTask)
	b.Git("mv", "control-mision/proyectos/m", "control-mision/proyectos/n")
	b.Commit("Rename the mission")

	l, err := live.Follow(b.Store)
	testbed.Must(t, err)
	defer l.Stop()
	snapshot, err := l.Read(t.Context())
	testbed.Must(t, err)
	it, err := snapshot.Item("n")
	testbed.Must(t, err)
	// The limit has room for the rename and the cancellation, and for none of the work between them.
	found, err := snapshot.Cancellations(t.Context(), it, 2)
	testbed.Must(t, err)
	if e := found["c"]; len(found) != 1 || e == nil || e.Body != "Not needed." || e.Actor != "rocket" {
		t.Errorf("found %v", found)
	}
}
