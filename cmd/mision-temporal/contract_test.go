//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// TestEveryExecutor is the contract: what a user sees of an attempt does not depend on where it ran.
func TestEveryExecutor(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *e2e.TemporalServer{"local": func(testing.TB) *e2e.TemporalServer {
		return nil
	}, "temporal": e2e.StartTemporal} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for name, test := range map[string]func(*testing.T, *e2e.TemporalServer){
				"proved work reaches the branch":          provedWork,
				"unproved work does not":                  unprovedWork,
				"parallel work is merged and checked":     parallelWork,
				"a cancelled run stops, and is paid for":  cancelledRun,
				"Ctrl-C saves the work for the next":      interruptedRun,
				"an agent's commands reach the workspace": agentsCommands,
				"a moved base is brought in, and merged":  movedBase,
				"a message reaches the run":               steeredRun,
				"a person takes over, and is proved":      takenOverRun,
				"a person takes over, and gives it back":  givenBackRun,
			} {
				t.Run(name, func(t *testing.T) { test(t, server) })
			}
		})
	}
}

func provedWork(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server,
		"checks: {right: {run: 'grep -qx right answer || { echo it is $(cat answer); exit 1; }', types: [codigo]}}",
		`case $task.$n in
m-code.1) echo wrong > answer; echo kept > draft ;;
m-code.2) echo right > answer ;;
m-review.1) cat answer draft README | tr '\n' ' ' ;;
esac
echo "Did $task."; echo '{"tokens_in":100,"tokens_out":10}'`)
	worker := c.ensureWorker()
	c.Serve()
	c.WriteMission("m", "subtareas: [{id: code, tipo: codigo}, {id: review, tipo: revision, depende_de: code}]")
	testbed.Eventually(t, "the first attempt to fail", func() bool { return c.Subtask("m/code").Failures == 1 })
	if c.remote.Git("branch", "--list", "mision/*") != "" {
		t.Error("work that failed its check is on the branch")
	}
	c.Run("mision", "task", "block", "m/code", "--reason=skip the backoff")
	c.Run("mision", "task", "unblock", "m/code")
	if review := c.AwaitSubtask("m/review", mission.Completed); review.Result != "right kept A project. Did m-review." {
		t.Errorf("the second attempt must start from the first, and the review from the branch: %q", review.Result)
	}
	if prompt := c.Notes.Read("m-code.2.prompt"); !strings.Contains(prompt, "it is wrong") ||
		!strings.Contains(prompt, "anterior") {
		t.Errorf("the second attempt was not told of the first:\n%s", prompt)
	}
	proof := c.Git("log", "-1", "--grep=^Subtask: code",
		"--format=%an %(trailers:key=Checks,key=Work-Commit,key=Attempt,valueonly,separator=%x20)")
	if want := "rocket 2 " + c.remote.Git("rev-parse", "mision/m") + " right"; proof != want {
		t.Errorf("got %q, want %q", proof, want)
	}
	if st := c.PartnerStatus(); st.Spent != 330 || st.Reserved != 0 || c.remote.Git("rev-list", "--count", "main") != "1" {
		t.Errorf("%+v", st.Spending)
	}
	c.Expect(worker.Try("mision", "run", "logs", "m/review"), 0, "Did m-review.")
	c.Expect(c.Try("mision", "diff", "m"), 0, "+right")
	c.Expect(c.Try("mision", "audit"), 0, "3 runs", "0 faults")
}

func unprovedWork(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "retries: 0\nprotected: [README]", `case $task in
m-guarded) echo x >> README ;;
m-crashed) echo x > x; echo out of memory >&2; exit 3 ;;
m-stuck) echo I need a key.; echo '{"outcome":"blocked"}'; exit ;;
esac
echo All done.`)
	c.ensureWorker()
	c.WriteMission(
		"m",
		"subtareas: [{id: idle, tipo: codigo}, {id: guarded, tipo: codigo}, {id: crashed, tipo: codigo}, {id: stuck, tipo: codigo}]",
	)
	c.Run("mision", "run")
	for id, want := range map[string]string{
		"idle": "no cambió ningún archivo", "guarded": "archivos protegidos", "crashed": "out of memory", "stuck": "I need a key.",
	} {
		if sub := c.Subtask("m/" + id); sub.State != mission.Blocked || !strings.Contains(sub.Block, want) {
			t.Errorf("%s is %s: %s", id, sub.State, sub.Block)
		}
	}
	if c.remote.Git("branch", "--list", "mision/*") != "" ||
		c.Code.Git("show", coderepo.RunRef(c.Subtask("m/crashed").Run)+":x") != "x" {
		t.Error("failed work reached the branch, or is not there to take over")
	}
}

// a and b each pass the check alone, and fail it together.
func parallelWork(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(
		t,
		server,
		"retries: 0\nconcurrency: {agent: 3, partner: 3}\nchecks: {apart: {run: 'if [ -e m-a -a -e m-b ]; then echo both; exit 1; fi; sleep 1', types: [codigo]}}",
		`for other in a b c; do await_note m-$other.runs; done; echo x > $task; echo ok; echo '{"tokens_in":5,"tokens_out":0}'`,
	)
	c.ensureWorker()
	c.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo}, {id: c, tipo: codigo}]")
	c.Run("mision", "run")
	won, lost := c.Subtask("m/a"), c.Subtask("m/b")
	if won.State != mission.Completed {
		won, lost = lost, won
	}
	if files := c.remote.Try("git", "ls-tree", "--name-only", "mision/m").Stdout; files != "README\nm-"+string(won.ID)+
		"\nm-c\n" || won.State != mission.Completed || !strings.Contains(lost.Block, "both") {
		t.Errorf("the branch has:\n%s\n%s", files, c.Read(e2e.MissionFile("m")))
	}
	if spent := c.PartnerStatus().Spent; spent != 15 || won.Attempt+lost.Attempt+c.Subtask("m/c").Attempt != 3 {
		t.Errorf("landing second must not cost another run: %d tokens\n%s", spent, c.Read(e2e.MissionFile("m")))
	}
}

const slowAtFirst = `if [ $n = 1 ]; then echo half > work; echo Halfway.; echo $$ > "$NOTES/$task.pid"; await_note go; fi
cat work; echo whole >> work`

func cancelledRun(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", slowAtFirst)
	worker := c.ensureWorker()
	d := c.Serve()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.AwaitNote("m-a.pid")
	run := c.Subtask("m/a").Run
	following := e2e.Start(worker.Dir, nil, "mision", "run", "logs", "m/a", "--follow").Await("Halfway.")
	if following.Exited() {
		t.Fatal("it did not follow the log")
	}
	c.Run("mision", "task", "cancel", "m/a")
	c.AwaitExit("m-a.pid")
	d.Await("usage of script by rocket")
	testbed.Eventually(t, "the log to end with its run", following.Await("== interrupted").Exited)
	if st := c.PartnerStatus(); st.Spent != 50_000 || st.Reserved != 0 ||
		c.Code.Git("show", coderepo.RunRef(run)+":work") != "half" || c.remote.Git("branch", "--list", "mision/*") != "" {
		t.Errorf("%+v", st.Spending)
	}
}

func interruptedRun(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", slowAtFirst)
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	run := e2e.Start(c.Dir, nil, "mision", "run")
	c.AwaitNote("m-a.pid")
	run.StopWith(syscall.SIGINT)
	c.AwaitExit("m-a.pid")
	if sub := c.Subtask("m/a"); sub.State != mission.Pending || sub.Failures != 0 {
		t.Fatalf("%+v", sub)
	}
	c.Run("mision", "run")
	if sub := c.Subtask("m/a"); sub.State != mission.Completed || sub.Result != "half" {
		t.Fatalf("the next attempt must take the work over: %+v", sub)
	}
}

func agentsCommands(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", `case $task in
m-a) mision task add m Noticed --agent ana && mision msg send "For your eyes" --to ana --mission m ;;
n-a) mision task block n/a --reason "No access" ;;
esac >&2
echo x > x; echo ok`)
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.WriteMission("n", e2e.OneCodeSubtask)
	c.Run("mision", "run")
	if m := c.Show("m"); m.State != mission.InProgress || len(m.Subtasks) != 2 ||
		m.Subtasks[0].State != mission.Completed {
		t.Error(c.Read(e2e.MissionFile("m")))
	}
	c.Expect(c.Try("mision", "msg", "inbox", "--as=ana"), 0, "For your eyes")
	if sub := c.Subtask("n/a"); sub.State != mission.Blocked || c.remote.Git("branch", "--list", "mision/n") != "" ||
		c.PartnerStatus().Reserved != 0 {
		t.Errorf("a result that comes after its claim was given up must be refused: %+v", sub)
	}
}

func movedBase(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "checks: {whole: {run: 'test -s README', types: [codigo]}}", `case $sub in
a) await_note go; echo ours > README ;;
*) grep -q '^<<<<<<< ' README && echo both > README ;;
esac
echo Done.`)
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	run := e2e.Start(c.Dir, nil, "mision", "run")
	c.AwaitNote("m-a.runs")
	c.Code.Write("README", "theirs\n")
	c.Code.Commit("Move the base")
	c.Code.Git("push", "--quiet", "origin", "main")
	c.Notes.Write("go", "")
	testbed.Eventually(t, "the run to end", run.Exited)
	c.Expect(c.Try("mision", "merge", "m"), 0, "is merged")
	c.Run("mision", "clean")
	if c.remote.Git("show", "main:README") != "both" ||
		c.remote.Git("for-each-ref", "refs/mision", "refs/heads/mision") != "" {
		t.Errorf("the remote has:\n%s\n%s", c.remote.Git("for-each-ref"), c.Read(e2e.MissionFile("m")))
	}
}
