package command_test

import (
	"slices"
	"testing"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestACommandOnOneMissionReadsTheOthersOnlyWhenTheyMatter(t *testing.T) {
	b := coretest.New(t)
	for id, more := range map[string]string{"m": "depende_de: [first]\n", "first": "", "other": ""} {
		b.Write(missions+id+"/mision.md",
			"---\nnombre: M\nestado: en_progreso\n"+more+"subtareas:\n- {id: a, tipo: codigo}\n---\n")
	}
	_, err := control.Reconcile(t.Context(), b.Store, nil)
	testbed.Must(t, err)
	read := func() (ids []mission.ID) {
		s, err := b.Store.ReadScope(t.Context(), state.Scope{Mission: "m"})
		testbed.Must(t, err)
		b.Store.SaveCache()
		for _, it := range s.Items {
			ids = append(ids, it.ID())
		}
		return ids
	}
	read()
	if !slices.Equal(read(), []mission.ID{"m", "first"}) {
		t.Fatalf("read %v", read())
	}
	_, err = command.Do(
		t.Context(),
		b.Store,
		command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: "m/a"},
	)
	if class, _ := fault.Explain(err); class != fault.Refused {
		t.Fatalf("started ahead of its dependency: %v", err)
	}
	_, err = command.Do(
		t.Context(),
		b.Store,
		command.Request{
			Verb:   command.DoSet,
			Target: "first",
			Values: []command.KeyValue{{Key: "depende_de", Value: "other"}},
		},
	)
	testbed.Must(t, err)
	_, err = command.Do(t.Context(), b.Store,
		command.Request{Verb: command.DoSet, Target: "other", Values: []command.KeyValue{{Key: "depende_de", Value: "m"}}})
	if err == nil {
		t.Fatal("closed a cycle through missions that were not read")
	}
}
