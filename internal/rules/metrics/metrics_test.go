package metrics

import (
	"strings"
	"testing"
	"time"

	"control-mision/internal/rules/mission"
)

func TestAFormulaStaysText(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "\t=a": "'=a", "a;=b": "a;'=b", "a,=b": `"a,=b"`,
		"ana-maría": "ana-maría",
	} {
		if got := (&Metrics{Blocks: []Blocks{{Agent: name, Tasks: 1}}}).CSV(); !strings.Contains(got,
			"\nblock_rate,"+want+",0.0000,1\n") {
			t.Errorf("%q gave:\n%s", name, got)
		}
	}
}

func TestRetriesAndRepeatedTransitions(t *testing.T) {
	var changes []Change
	add := func(minute int, event mission.Event, state mission.State) {
		changes = append(changes, Change{
			Time: At(time.Unix(int64(60*minute), 0)), Event: event, State: state, Type: "codigo",
			Assignee: "rocket", Estimate: "10m",
		})
	}
	add(1, mission.Start, mission.InProgress)
	add(11, mission.Retry, mission.Pending)
	add(12, mission.Retry, mission.Pending) // the same, from another clone
	add(21, mission.Start, mission.InProgress)
	add(31, mission.Complete, mission.Completed)
	m := Compute(changes, nil, Filter{})
	if m.Resolution[0].Mean != Seconds(30*time.Minute) || m.Blocks[0].Retries != 1 || m.Estimates[0].Ratio != 2 {
		t.Fatalf("%+v", m)
	}
}

func TestPercentiles(t *testing.T) {
	var r Resolution
	r.sum([]time.Duration{100, 20, 30, 40, 50, 60, 70, 80, 90, 10})
	if r.Mean != 55 || r.Median != 55 || r.P90 != 90 {
		t.Fatalf("%+v", r)
	}
}
