//go:build unix

package dispatch

import (
	"testing"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

// A message may be committed here after the worker has last looked.
func TestAResultThatMissedAMessageIsNotAccepted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", "[{id: a, tipo: arquitectura}]")
	f.serve()
	first := f.awaitRun(1)
	sent, err := command.Do(
		t.Context(),
		f.control,
		command.Request{Verb: command.DoSteer, Target: "m/a", Text: "Be brief."},
	)
	testbed.Must(t, err)
	finish := func(run *fakeRun, seen []message.ID) {
		code, err := coderepo.Open(f.view(), f.view().Lookup("m"))
		testbed.Must(t, err)
		defer code.Close()
		record := &coderepo.RunRecord{Claim: run.Claim, Status: coderepo.Done, Text: "Done.", Ended: time.Now(), Seen: seen}
		testbed.Must(t, code.WriteRecord(record))
		testbed.Must(t, code.PushRecord(t.Context(), record, ""))
		run.end(cluster.Recorded)
	}
	finish(first, []message.ID{})
	second := f.awaitRun(2)
	if sub := f.subtask("a"); sub.State != mission.InProgress || sub.Failures != 0 || second.Previous != first.Run {
		t.Fatalf("it must go on from the first run, and spend no retry: %+v", sub)
	}
	finish(second, []message.ID{sent.Message.ID})
	testbed.Eventually(t, "it to be completed", func() bool { return f.subtask("a").State == mission.Completed })
}
