package control_test

import (
	"slices"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestACommandOnOneMissionReadsTheOthersOnlyWhenTheyMatter(t *testing.T) {
	b := newBench(t)
	for id, more := range map[string]string{"m": "depende_de: [first]\n", "first": "", "other": ""} {
		b.Write(missions+id+"/mision.md",
			"---\nnombre: M\nestado: en_progreso\n"+more+"subtareas:\n- {id: a, tipo: codigo}\n---\n")
	}
	_, err := b.c.Reconcile(t.Context(), nil)
	testbed.Must(t, err)
	read := func() (ids []mission.ID) {
		s, err := b.c.ReadScope(t.Context(), control.Scope{Mission: "m"})
		testbed.Must(t, err)
		b.c.Rest()
		for _, it := range s.Items {
			ids = append(ids, it.ID())
		}
		return ids
	}
	read()
	if !slices.Equal(read(), []mission.ID{"m", "first"}) {
		t.Fatalf("read %v", read())
	}
	_, err = b.c.Do(t.Context(), control.Errand{Verb: control.DoStart, Caller: control.As("rocket"), Target: "m/a"})
	if fault, _ := control.Explain(err); fault != control.Refused {
		t.Fatalf("started ahead of its dependency: %v", err)
	}
	_, err = b.c.Do(t.Context(),
		control.Errand{Verb: control.DoSet, Target: "first", Values: []control.KeyValue{{Key: "depende_de", Value: "other"}}})
	testbed.Must(t, err)
	_, err = b.c.Do(t.Context(),
		control.Errand{Verb: control.DoSet, Target: "other", Values: []control.KeyValue{{Key: "depende_de", Value: "m"}}})
	if err == nil {
		t.Fatal("closed a cycle through missions that were not read")
	}
}
