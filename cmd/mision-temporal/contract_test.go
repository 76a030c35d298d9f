//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

// TestEveryExecutor is the contract: what a user sees of an attempt does not depend on where it ran.
func TestEveryExecutor(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *service{"local": func(testing.TB) *service {
		return nil
	}, "temporal": startService} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for name, clause := range map[string]func(*testing.T, *service){
				"proved work reaches the branch":          provedWork,
				"unproved work does not":                  unprovedWork,
				"parallel work is merged and checked":     parallelWork,
				"a cancelled run stops, and is paid for":  cancelledRun,
				"Ctrl-C saves the work for the next":      interruptedRun,
				"an agent's commands reach the workspace": agentsCommands,
			} {
				t.Run(name, func(t *testing.T) { clause(t, server) })
			}
		})
	}
}

func provedWork(t *testing.T, server *service) {
	f := newFleet(t, server,
		"checks: {right: {run: 'grep -qx right answer || { echo it is $(cat answer); exit 1; }', types: [codigo]}}",
		`case $sub.$n in
m-code.1) echo wrong > answer; echo kept > draft ;;
m-code.2) echo right > answer ;;
m-review.1) cat answer draft README | tr '\n' ' ' ;;
esac
echo "Did $sub."; echo '{"tokens_in":100,"tokens_out":10}'`)
	site := f.staff()
	f.serve()
	f.mission("m", "[{id: code, tipo: codigo}, {id: review, tipo: revision, depende_de: code}]")
	testbed.Eventually(t, "the first attempt to fail", func() bool { return f.task("m/code").Failures == 1 })
	if f.remote.Git("branch", "--list", "mision/*") != "" {
		t.Error("work that failed its check is on the branch")
	}
	f.Run("mision", "task", "block", "m/code", "--reason=skip the backoff")
	f.Run("mision", "task", "unblock", "m/code")
	if review := f.awaitTask("m/review", mission.Completed); review.Result != "right kept A project. Did m-review." {
		t.Errorf("the second attempt must start from the first, and the review from the branch: %q", review.Result)
	}
	if prompt := f.notes.Read("m-code.2.prompt"); !strings.Contains(prompt, "it is wrong") ||
		!strings.Contains(prompt, "anterior") {
		t.Errorf("the second attempt was not told of the first:\n%s", prompt)
	}
	proof := f.Git("log", "-1", "--grep=^Subtask: code",
		"--format=%an %(trailers:key=Checks,key=Work-Commit,key=Attempt,valueonly,separator=%x20)")
	if want := "rocket 2 " + f.remote.Git("rev-parse", "mision/m") + " right"; proof != want {
		t.Errorf("got %q, want %q", proof, want)
	}
	if st := f.spending(); st.Spent != 330 || st.Reserved != 0 || f.remote.Git("rev-list", "--count", "main") != "1" {
		t.Errorf("%+v", st.Spending)
	}
	expect(t, site.Try("mision", "run", "logs", "m/review"), 0, "Did m-review.")
	expect(t, f.Try("mision", "diff", "m"), 0, "+right")
	expect(t, f.Try("mision", "audit"), 0, "3 runs", "0 faults")
}

func unprovedWork(t *testing.T, server *service) {
	f := newFleet(t, server, "retries: 0\nprotected: [README]", `case $sub in
m-guarded) echo x >> README ;;
m-crashed) echo x > x; echo out of memory >&2; exit 3 ;;
m-stuck) echo I need a key.; echo '{"outcome":"blocked"}'; exit ;;
esac
echo All done.`)
	f.staff()
	f.mission("m",
		"[{id: idle, tipo: codigo}, {id: guarded, tipo: codigo}, {id: crashed, tipo: codigo}, {id: stuck, tipo: codigo}]")
	f.Run("mision", "run")
	for id, want := range map[string]string{
		"idle": "changed no file", "guarded": "protected files", "crashed": "out of memory", "stuck": "I need a key.",
	} {
		if sub := f.task("m/" + id); sub.State != mission.Blocked || !strings.Contains(sub.Block, want) {
			t.Errorf("%s is %s: %s", id, sub.State, sub.Block)
		}
	}
	if f.remote.Git("branch", "--list", "mision/*") != "" ||
		f.code.Git("show", control.RunRef(f.task("m/crashed").Run)+":x") != "x" {
		t.Error("failed work reached the branch, or is not there to take over")
	}
}

// a and b each pass the check alone, and fail it together.
func parallelWork(t *testing.T, server *service) {
	f := newFleet(
		t,
		server,
		"retries: 0\nconcurrency: {agent: 3, partner: 3}\nchecks: {apart: {run: 'if [ -e m-a -a -e m-b ]; then echo both; exit 1; fi; sleep 1', types: [codigo]}}",
		`for other in a b c; do hold m-$other.runs; done; echo x > $sub; echo ok; echo '{"tokens_in":5,"tokens_out":0}'`,
	)
	f.staff()
	f.mission("m", "[{id: a, tipo: codigo}, {id: b, tipo: codigo}, {id: c, tipo: codigo}]")
	f.Run("mision", "run")
	won, lost := f.task("m/a"), f.task("m/b")
	if won.State != mission.Completed {
		won, lost = lost, won
	}
	if files := f.remote.Try("git", "ls-tree", "--name-only", "mision/m").Stdout; files != "README\nm-"+string(won.ID)+
		"\nm-c\n" || won.State != mission.Completed || !strings.Contains(lost.Block, "both") {
		t.Errorf("the branch has:\n%s\n%s", files, f.Read(missionFile("m")))
	}
	if spent := f.spending().Spent; spent != 15 || won.Attempt+lost.Attempt+f.task("m/c").Attempt != 3 {
		t.Errorf("landing second must not cost another run: %d tokens\n%s", spent, f.Read(missionFile("m")))
	}
}

const slowAtFirst = `if [ $n = 1 ]; then echo half > work; echo Halfway.; echo $$ > "$NOTES/$sub.pid"; hold go; fi
cat work; echo whole >> work`

func cancelledRun(t *testing.T, server *service) {
	f := newFleet(t, server, "", slowAtFirst)
	site := f.staff()
	d := f.serve()
	f.mission("m", "[{id: a, tipo: codigo}]")
	f.awaitNote("m-a.pid")
	run := f.task("m/a").Run
	following := spawn(site, nil, "mision", "run", "logs", "m/a", "--follow").await("Halfway.")
	if following.gone() {
		t.Fatal("it did not follow the log")
	}
	f.Run("mision", "task", "cancel", "m/a")
	f.awaitEnd("m-a.pid")
	d.await("usage of script by rocket")
	testbed.Eventually(t, "the log to end with its run", following.await("== interrupted").gone)
	if st := f.spending(); st.Spent != 50_000 || st.Reserved != 0 ||
		f.code.Git("show", control.RunRef(run)+":work") != "half" || f.remote.Git("branch", "--list", "mision/*") != "" {
		t.Errorf("%+v", st.Spending)
	}
}

func interruptedRun(t *testing.T, server *service) {
	f := newFleet(t, server, "", slowAtFirst)
	f.staff()
	f.mission("m", "[{id: a, tipo: codigo}]")
	run := spawn(f.Dir, nil, "mision", "run")
	f.awaitNote("m-a.pid")
	run.end(syscall.SIGINT)
	f.awaitEnd("m-a.pid")
	if sub := f.task("m/a"); sub.State != mission.Pending || sub.Failures != 0 {
		t.Fatalf("%+v", sub)
	}
	f.Run("mision", "run")
	if sub := f.task("m/a"); sub.State != mission.Completed || sub.Result != "half" {
		t.Fatalf("the next attempt must take the work over: %+v", sub)
	}
}

func agentsCommands(t *testing.T, server *service) {
	f := newFleet(t, server, "", `case $sub in
m-a) mision task add m Noticed --agent ana && mision msg send "For your eyes" --to ana --mission m ;;
n-a) mision task block n/a --reason "No access" ;;
esac >&2
echo x > x; echo ok`)
	f.staff()
	f.mission("m", "[{id: a, tipo: codigo}]")
	f.mission("n", "[{id: a, tipo: codigo}]")
	f.Run("mision", "run")
	if m := read[control.Detail](f, "show", "m"); m.State != mission.InProgress || len(m.Subtasks) != 2 ||
		m.Subtasks[0].State != mission.Completed {
		t.Error(f.Read(missionFile("m")))
	}
	expect(t, f.Try("mision", "msg", "inbox", "--as=ana"), 0, "For your eyes")
	if sub := f.task("n/a"); sub.State != mission.Blocked || f.remote.Git("branch", "--list", "mision/n") != "" ||
		f.spending().Reserved != 0 {
		t.Errorf("a result that comes after its claim was given up must be refused: %+v", sub)
	}
}
