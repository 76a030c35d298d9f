//go:build unix

package dispatch

import (
	"context"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/control"
	"control-mision/internal/core/runs"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/localrun"
	"control-mision/internal/service/worker"
)

const oneSubtask = "[{id: a, tipo: investigacion}]"

func TestAReadySubtaskIsClaimedAndItsResultRecorded(t *testing.T) {
	f := newFixture(t, "", "[{id: a, tipo: investigacion}, {id: b, tipo: investigacion, depende_de: a}]")
	f.serve()
	run := f.awaitRun(1)
	if a := f.subtask("a"); !a.Running() || a.Run != run.Run || a.Partner != "script" || run.Attempt != 1 {
		t.Fatalf("the file has %+v, and the cluster %+v", a, run.Claim)
	}
	if !strings.Contains(f.remote.Git("log", "--all"), run.Run) {
		t.Error("the claim was not pushed before the run started")
	}
	f.finish(run, coderepo.Done, "Found it.")
	if next := f.awaitRun(2); next.Task.Subtask != "b" {
		t.Errorf("the second run is of %s", next.Task)
	}
	if a := f.subtask("a"); a.State != mission.Completed || a.Result != "Found it." {
		t.Errorf("%+v", a)
	}
	f.awaitCommit("Tokens-In: 123")
}

func TestRunsStayWithinTheConcurrencyLimits(t *testing.T) {
	for _, limit := range []string{
		"{total: 2, agent: 9, partner: 9}", "{total: 9, agent: 2, partner: 9}", "{total: 9, agent: 9, partner: 2}",
	} {
		t.Run(limit, func(t *testing.T) {
			f := newFixture(t, "concurrency: "+limit,
				"[{id: a, tipo: investigacion}, {id: b, tipo: investigacion}, {id: c, tipo: investigacion}]")
			d := f.newDispatcher(f.control)
			wantRunning := func(want int) {
				t.Helper()
				_, err := d.tick(t.Context(), nil)
				testbed.Must(t, err)
				if got := len(f.view().Active()); got != want {
					t.Fatalf("%d subtasks are running, want %d", got, want)
				}
			}
			t.Cleanup(d.tasks.Wait)
			wantRunning(2)
			first := f.awaitRun(1)
			f.finish(first, coderepo.Done, "Done.")
			f.awaitCommit("Tokens-In: 123")
			wantRunning(2)
			if !f.subtask("c").Running() {
				t.Error("the free slot did not go to the third subtask")
			}
		})
	}
}

func TestAFailedAttemptSpendsARetry(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	f.serve()
	f.finish(f.awaitRun(1), coderepo.Failed, "It crashed.")
	f.awaitCommit("retry 1 of")
	if a := f.subtask("a"); a.State != mission.Pending || a.Failures != 1 || a.RetryAt.IsZero() ||
		a.LastFailure != "It crashed." {
		t.Errorf("%+v", a)
	}
}

func TestAnAttemptWithNoRecordSpendsNoRetry(t *testing.T) {
	for status, reason := range map[cluster.DeliveryStatus]string{
		cluster.Lost: "Su worker se perdió", cluster.Untaken: "Ningún worker quedó libre", cluster.Declined: "Los workers la rechazaron",
	} {
		t.Run(string(status), func(t *testing.T) {
			f := newFixture(t, "", oneSubtask)
			f.serve()
			first := f.awaitRun(1)
			first.end(status)
			f.awaitCommit(reason)
			if a := f.subtask("a"); a.Failures != 0 {
				t.Errorf("%+v", a)
			}
			if status == cluster.Declined { // the partner cools down before it is tried again
				return
			}
			if second := f.awaitRun(2); second.Previous != first.Run {
				t.Errorf("the next run takes over %q, want %q", second.Previous, first.Run)
			}
		})
	}
}

func TestCancellingASubtaskCancelsItsRun(t *testing.T) {
	f := newFixture(t, "", "[{id: a, tipo: investigacion}, {id: b, tipo: investigacion, depende_de: a}]")
	d, _ := f.serve()
	run := f.awaitRun(1)
	f.Edit(missionFile, "id: a, estado: en_progreso", "id: a, estado: cancelada")
	_, err := control.Reconcile(t.Context(), f.control, nil)
	testbed.Must(t, err)
	d.Wake()
	f.awaitCommit("usage of script")
	<-run.ended
	if a := f.subtask("a"); !run.cancelled || a.State != mission.Cancelled {
		t.Errorf("cancelled is %v, and the subtask is %s", run.cancelled, a.State)
	}
}

func TestAStoppedDaemonLeavesItsRunsToTheNext(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	_, stop := f.serve()
	run := f.awaitRun(1)
	stop()
	if run.cancelled || !f.subtask("a").Running() {
		t.Fatal("the run did not outlive the daemon")
	}
	f.serve()
	f.finish(run, coderepo.Done, "Done meanwhile.")
	f.awaitCommit("Tokens-In: 123")
	if a := f.subtask("a"); a.State != mission.Completed || len(f.cluster.started()) != 1 {
		t.Errorf("after %d runs: %+v", len(f.cluster.started()), a)
	}
}

func TestAStoppedForegroundRunReleasesItsSubtask(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	stop := f.background(func(ctx context.Context) { _ = f.newDispatcher(f.control).Drain(ctx) })
	run := f.awaitRun(1)
	stop()
	if a := f.subtask("a"); !run.cancelled || a.State != mission.Pending || a.Failures != 0 {
		t.Errorf("cancelled is %v: %+v", run.cancelled, a)
	}
}

func TestNothingIsClaimedWithoutAWorker(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	f.cluster.empty = true
	testbed.Must(t, f.newDispatcher(f.control).Drain(t.Context()))
	if a := f.subtask("a"); a.Attempt != 0 || len(f.cluster.started()) != 0 {
		t.Errorf("%+v", a)
	}
}

func TestAWorkerInAnotherCloneDoesTheAttempt(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", f.remote.Root, ".")
	host := localrun.NewHost(openTrusted(clone), f.logger())
	w := &worker.Worker{Name: "w1", Dial: f.dial}
	f.background(func(ctx context.Context) {
		if err := w.Serve(ctx, host, func(*runs.WorkerSetup) {}); err != nil {
			t.Error(err)
		}
	})
	testbed.Eventually(t, "the worker to poll", f.cluster.served)
	testbed.Must(t, f.newDispatcher(f.control).Drain(t.Context()))
	if a := f.subtask("a"); a.State != mission.Completed || a.Result != "Done by the script." ||
		len(f.cluster.started()) != 1 {
		t.Errorf("%+v", a)
	}
}

func TestTheLocalExecutorRunsThePartnerHere(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	f.Write(config.Path, "format: 1\n")
	testbed.Must(t, f.newDispatcher(openTrusted(f.Dir)).Drain(t.Context()))
	if a := f.subtask("a"); a.State != mission.Completed || a.Result != "Done by the script." ||
		len(f.cluster.started()) != 0 {
		t.Errorf("%+v", a)
	}
}
