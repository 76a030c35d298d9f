package control_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

func pass(b *coretest.Workspace) *reconcile.Report {
	b.T.Helper()
	report, err := control.Reconcile(b.T.Context(), b.Store, b.Debouncer)
	testbed.Must(b.T, err)
	return report
}

// withTimers makes two clones with a claim, a question and a recurring mission, and returns the question's id.
func withTimers(t *testing.T) ([]*coretest.Workspace, string) {
	all := coretest.Clones(t, 2)
	all[0].Task("m/a", (*mission.Machine).StartTask)
	sent, err := command.Do(t.Context(), all[0].Store, command.Request{
		Verb: command.DoSend, Caller: state.As("rocket"), Target: "m",
		Message: message.Message{To: "bulma", Body: "Which?"},
	})
	testbed.Must(t, err)
	all[0].Write("control-mision/proyectos/t/mision.md", "---\nnombre: T\nrepetir: diario\n---\n")
	converge(all[0], all[1])
	return all, string(sent.Message.ID)
}

func TestACloneThatIsBehindFetchesBeforeAnyTimer(t *testing.T) {
	for name, wake := range map[string]func(*coretest.Workspace){
		"sync":      func(b *coretest.Workspace) { b.Sync() },
		"reconcile": func(b *coretest.Workspace) { pass(b) },
		"a command": func(b *coretest.Workspace) { set(b, "m", "prioridad", "alta") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all, question := withTimers(t)
			busy, behind := all[0], all[1]
			busy.Task("m/a", coretest.Finish)
			_, err := command.Do(t.Context(), busy.Store,
				command.Request{Verb: command.DoReply, Caller: state.As("bulma"), Target: question, Text: "This one"})
			testbed.Must(t, err)
			busy.Now = busy.Now.Add(24 * time.Hour)
			busy.Sync()
			testbed.Must(t, os.RemoveAll(busy.Path("control-mision/proyectos/t-20200102-0000")))
			busy.Sync()

			behind.Now = busy.Now
			wake(behind)
			own := behind.Subjects("HEAD", "^"+busy.Git("rev-parse", "HEAD"))
			if len(slices.DeleteFunc(own, func(s string) bool { return s == "m: set prioridad" })) > 0 {
				t.Fatalf("it committed %q", own)
			}
		})
	}
}

func TestTimersWaitWhileOfflineAndSaySo(t *testing.T) {
	for name, debouncer := range map[string]*reconcile.Debouncer{"a command": nil, "the daemon": reconcile.NewDebouncer()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all, question := withTimers(t)
			b := all[0]
			origin := b.Git("remote", "get-url", "origin")
			b.Git("remote", "set-url", "origin", b.Path("nowhere"))
			b.Now, b.Debouncer = b.Now.Add(24*time.Hour), debouncer
			b.Reconcile()
			waiting := b.Reconcile().Waiting
			for _, timer := range []string{"the timeout of m/a", "the next mission of t", question} {
				if waiting == nil || !strings.Contains(waiting.Message.String(), timer) {
					t.Fatalf("it does not say that %s waits: %v", timer, waiting)
				}
			}
			status, err := status.Read(t.Context(), b.Store)
			testbed.Must(t, err)
			if !slices.Contains(status.Alerts, *waiting) {
				t.Fatalf("the alerts are %v", status.Alerts)
			}

			// The remote has nothing new, and the timers fire all the same.
			b.Git("remote", "set-url", "origin", origin)
			before := b.Git("rev-parse", "HEAD")
			done, err := control.Sync(t.Context(), b.Store, control.SyncOptions{Debouncer: debouncer})
			testbed.Must(t, err)
			fired := strings.Join(b.Subjects(before+".."), "\n")
			for _, subject := range []string{"retry 1 of 2", "t-20200102-0000: create", "again"} {
				if !strings.Contains(fired, subject) || done.Waiting() != nil {
					t.Fatalf("no %q in:\n%s\nwaiting: %v", subject, fired, done.Waiting())
				}
			}
		})
	}
}

func TestAFetchFromBeforeATimerWasDueDoesNotCount(t *testing.T) {
	t.Parallel()
	b := coretest.Clones(t, 1)[0]
	b.Task("m/a", (*mission.Machine).StartTask)
	b.Now = b.Now.Add(time.Hour - 5*time.Second)
	b.Sync()
	b.Now, b.Debouncer = b.Now.Add(10*time.Second), reconcile.NewDebouncer()
	if b.Reconcile().Waiting == nil {
		t.Fatal("the timeout is not said to wait")
	}
}

func TestSavesGoOnWhileAClaimIsBeingPushed(t *testing.T) {
	t.Parallel()
	b := coretest.Clones(t, 1)[0]
	origin := &testbed.Dir{T: t, Root: b.Git("remote", "get-url", "origin")}
	origin.Write("hooks/pre-receive", "#!/bin/sh\n: >entered\nwhile [ -e entered ]; do sleep 0.05; done\n")
	claimed := make(chan error, 1)
	go func() {
		_, err := command.Do(context.WithoutCancel(t.Context()), b.Store,
			command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: "m/a"})
		claimed <- err
	}()
	testbed.Eventually(t, "the push to reach the remote", func() bool {
		_, err := os.Stat(origin.Path("entered"))
		return err == nil
	})

	// The same process commits a save, and another runs a command.
	save(b, b.Read(file)+"Saved meanwhile.\n")
	set(coretest.Open(b.Dir), "m", "prioridad", "alta")
	if len(claimed) > 0 {
		t.Fatal("they waited for the claim:", <-claimed)
	}

	testbed.Must(t, os.Remove(origin.Path("entered")))
	testbed.Must(t, <-claimed)
	holds(b, "Saved meanwhile.", "prioridad: alta", "iniciada_por: rocket")
	b.ExpectIntact()
}
