//go:build unix

package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/dispatch"
)

const oneTask = "[{id: a, tipo: codigo}]"

func TestWorkers(t *testing.T) {
	t.Parallel()
	server := startService(t)
	for name, test := range map[string]func(*testing.T, *service){
		"a daemon moves to them, and says where its runs are": movingToWorkers,
		"they obey their own machine's trust":                 workersOwnTrust,
		"an order is worth nothing without its claim":         ordersNeedClaims,
		"a result outlasts the daemon and the time limit":     resultsWaitInGit,
		"a superseded result is refused":                      supersededResults,
		"a claim outlasts its daemon's death":                 claimsInDoubt,
		"they need a remote for the code":                     codeNeedsARemote,
		"TLS and the API key":                                 guardedServer,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

// history is all that the server knows of a run, with its payloads decoded.
func (f *fleet) history(task, run string) string {
	f.T.Helper()
	return regexp.MustCompile(`"data":\s*"[^"]*"`).ReplaceAllStringFunc(f.server.ask(f.Dir, "workflow", "show",
		"--workflow-id="+task+"/"+run), func(field string) string {
		data, err := base64.StdEncoding.DecodeString(strings.Split(field, `"`)[3])
		testbed.Must(f.T, err)
		return string(data)
	})
}

func movingToWorkers(t *testing.T, server *service) {
	f := newFleet(t, nil, "timeouts: {settle: 200ms, poll: 1s, heartbeat: 20s}\nconcurrency: {total: 2}", "")
	// The partner's program is only on the worker's machine.
	tools := testbed.NewDir(t)
	tools.Write("agent", fmt.Sprintf(preamble, f.notes.Root, `hold go; echo "The output, with $PRIVATE" | tee $sub`))
	f.Write("control-mision/partners/script/partner.yaml",
		"kind: command\nenabled: true\ncommand: [agent]\nenv: [PRIVATE]\n")
	f.publish()
	clone := f.trustedClone("w1")
	expect(t, clone.Try("mision", "worker"), 1, "executor: temporal")
	d := f.serve()
	f.Write(config.Path, f.Read(config.Path)+fmt.Sprintf("executor: temporal\ntemporal: {address: '%s', queue: %s}\n",
		server.address, f.queue))
	f.server = server
	f.mission("m", "[{id: a, tipo: codigo, descripcion: The prompt}, {id: b, tipo: codigo}]")
	awaitSaying(f.Dir, "status", "not in effect on this machine yet: config: executor")
	expect(t, f.Try("mision", "trust", "--yes"), 0, server.address)
	d.await("starts again as mision-temporal").await("no worker is polling for script")
	awaitSaying(f.Dir, "why m/a", "no worker is polling its task queue", `run "mision worker"`)
	expect(t, f.Try("mision", "status"), 0, "no worker is polling for script")
	expect(t, f.Try("mision", "doctor"), 0, "no worker is polling for script")
	if f.task("m/a").Attempt != 0 {
		t.Fatal("it was claimed for nobody")
	}

	f.Run("mision", "sync")
	expect(t, clone.Try("mision", "worker"), 1, "config: executor", "mision trust")
	clone.Run("mision", "trust", "--yes")
	unequipped := work(clone, nil).await("the partner script cannot work here")
	if unequipped.end(syscall.SIGTERM) != 0 {
		t.Error("a worker that is asked to stop must exit 0")
	}
	work(clone, []string{"PATH=" + tools.Root + ":" + os.Getenv("PATH"), "PRIVATE=s3cr3t"}, "--slots=1")
	awaitSaying(f.Dir, "why m", "the worker w1 has it: script is working",
		"waits in the task queue of script for a free worker")
	f.notes.Write("go", "")
	run := f.awaitTask("m/a", mission.Completed).Run
	f.awaitTask("m/b", mission.Completed)
	expect(t, f.Try("mision", "run", "logs", "m/a"), 0, "its output is on w1")
	expect(t, f.Try("mision", "doctor"), 0, "script on w1")
	if history := f.history("m/a", run); !strings.Contains(history, `"partner":"script"`) ||
		regexp.MustCompile(`The prompt|The output|s3cr3t`).MatchString(history) {
		t.Error(history)
	}
}

func workersOwnTrust(t *testing.T, server *service) {
	f := newFleet(t, server, "timeouts: {poll: 1h}", "echo x > x; echo ok")
	clone := f.trustedClone("w1")
	w := work(clone, nil).await("taking attempts")
	f.Write(config.Path,
		f.Read(config.Path)+"checks: {new: {run: [touch, '"+f.notes.Path("checked")+"'], types: [codigo]}}\n")
	f.publish()
	f.mission("m", oneTask)
	f.serve()
	// The worker first hears of the change with the order.
	w.await("m/a: declined, as not in effect on this machine yet: config: checks")
	if ran, _ := filepath.Glob(f.notes.Path("*")); len(ran) != 1 {
		t.Fatalf("something ran: %q", ran)
	}
	clone.Run("mision", "trust", "--yes")
	f.awaitTask("m/a", mission.Completed)
	f.notes.Read("checked")
}

func ordersNeedClaims(t *testing.T, server *service) {
	f := newFleet(t, server, "", "echo x > x; echo ok")
	w := work(f.trustedClone("w1"), nil)
	f.mission("m", "[{id: a, tipo: codigo}, {id: b, tipo: codigo, asignada_a: ana}]")
	f.serve()
	f.awaitTask("m/a", mission.Completed)
	order, err := json.Marshal(dispatch.Order{
		Claim:  control.Claim{Run: "by-hand", Task: mission.ParseRef("m/b"), Attempt: 1, Agent: "rocket", Partner: "script"},
		Limits: dispatch.Limits{Queue: 1e11, Work: 1e11, Heartbeat: 1e11},
	})
	testbed.Must(t, err)
	result := server.ask(f.Dir, "workflow", "execute", "--type=mision.attempt", "--task-queue="+f.queue,
		"--input="+string(order))
	w.await(`git has no current claim "by-hand"`)
	if _, err := os.Stat(f.notes.Path("m-b.runs")); err == nil || !strings.Contains(result, `"declined"`) {
		t.Fatal(result)
	}
}

const heldScript = `hold go; echo $n > x; echo "Run $n."; echo '{"tokens_in":5,"tokens_out":0}'`

func resultsWaitInGit(t *testing.T, server *service) {
	f := newFleet(t, server, "", heldScript)
	clone := f.staff()
	f.mission("m", oneTask)
	f.mission("late", oneTask)
	d := f.serve()
	f.awaitNote("m-a.runs")
	f.awaitNote("late-a.runs")
	if d.end(syscall.SIGTERM) != 0 || !strings.Contains(d.log(), "its worker goes on") {
		t.Fatal("the daemon must leave its runs to their worker")
	}
	expect(t, f.Try("mision", "why", "m/a"), 0, "no daemon is running to collect its result")
	f.notes.Write("go", "")
	f.awaitRecord(f.task("m/a").Run, control.Proved)
	f.awaitRecord(f.task("late/a").Run, control.Proved)
	clone.Run("mision", "reconcile")
	if (&fleet{Dir: clone}).task("m/a").State != mission.InProgress {
		t.Error("the worker's clone must not settle what another claimed")
	}
	f.Run("mision", "run", "m")
	for _, task := range []string{"m/a", "late/a"} {
		if sub := f.task(task); sub.State != mission.Completed || sub.Attempt != 1 {
			t.Errorf("%+v", sub)
		}
	}

	// With no daemon until past the limit, a run that ended within it still counts.
	testbed.Must(t, os.Remove(f.notes.Path("go")))
	f.mission("overdue", oneTask)
	d = f.serve()
	f.awaitNote("overdue-a.runs")
	d.end(syscall.SIGKILL)
	f.notes.Write("go", "")
	f.awaitRecord(f.task("overdue/a").Run, control.Proved)
	c, err := control.Open(f.Root)
	testbed.Must(t, err)
	defer c.Close()
	c.Now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	_, err = c.Reconcile(t.Context(), nil)
	if sub := f.task("overdue/a"); err != nil || sub.State != mission.Completed || sub.Failures != 0 {
		t.Errorf("%v: %+v", err, sub)
	}
}

func supersededResults(t *testing.T, server *service) {
	f := newFleet(t, server, "", heldScript)
	f.staff()
	f.mission("m", oneTask)
	d := f.serve()
	f.awaitNote("m-a.runs")
	d.end(syscall.SIGKILL)
	f.notes.Write("go", "")
	f.awaitRecord(f.task("m/a").Run, control.Proved)
	f.Run("mision", "task", "reopen", "m/a")
	f.Run("mision", "run")
	if sub := f.task("m/a"); sub.State != mission.Completed || sub.Result != "Run 2." ||
		f.remote.Git("show", "mision/m:x") != "2" || f.spending().Spent != 10 {
		t.Errorf("only the second run counts, and both are paid for: %+v", sub)
	}
}

func claimsInDoubt(t *testing.T, server *service) {
	f := newFleet(t, server, "", "echo x > x; echo ok")
	f.staff()
	f.mission("m", oneTask)
	f.publish()
	// The remote takes the claim, and its pusher dies before it hears so.
	f.remote.Write("hooks/post-receive",
		fmt.Sprintf(
			"#!/bin/sh\nrm \"$0\"; cd '%s'; echo > pushed; until [ -e killed ]; do [ -e pushed ] || exit; sleep 0.05; done\n",
			f.notes.Root))
	run := spawn(f.Dir, nil, "mision", "run")
	f.awaitNote("pushed")
	run.end(syscall.SIGKILL)
	f.notes.Write("killed", "")
	if f.task("m/a").Attempt != 0 {
		t.Fatal("the claim is here already")
	}
	f.serve()
	if sub := f.awaitTask("m/a", mission.Completed); sub.Attempt != 1 {
		t.Errorf("%+v", sub)
	}
}

func codeNeedsARemote(t *testing.T, server *service) {
	app := testbed.NewRepo(t)
	app.Git("commit", "--quiet", "--allow-empty", "--message=Start")
	f := newFleet(t, server, "repos: {app: '"+app.Root+"'}", "echo x > x; echo ok")
	work(f.trustedClone("w1"), nil)
	f.mission("m", oneTask)
	f.serve()
	if sub := f.awaitTask("m/a", mission.Blocked); !strings.Contains(sub.Block, "has no git remote") {
		t.Errorf("%+v", sub)
	}
	expect(t, f.Try("mision", "doctor"), 1, "has no git remote", `under "repos"`)
}

func TestWithNoServerOrNoSecondProgram(t *testing.T) {
	t.Parallel()
	f := newFleet(t, &service{address: unusedAddress(t)}, "", "echo ok")
	f.mission("m", oneTask)
	expect(t, f.Try("mision", "run"), 4, "cannot be reached", "connection refused")
	expect(t, f.Try("mision", "doctor"), 1, "cannot be reached")
	expect(t, f.Try("mision", "why", "m/a"), 0, "cannot be reached", "see that it is running")
	work(f.trustedClone("w1"), nil).await("cannot be reached")
	expect(t, f.Try("mision", "worker", "--slots=0"), 2, "above zero")
	expect(t, f.Try("mision", "worker", "--partner=nobody"), 1, "mision partner list")
	expect(t, f.Try("env", "MISION_HANDED_OVER=mision v0.0.1", "mision-temporal", "worker"), 1, "v0.0.1",
		"the same release")

	alone := testbed.NewDir(t)
	for _, name := range []string{"mision", "git"} {
		program, err := exec.LookPath(name)
		testbed.Must(t, err)
		if name == "git" {
			testbed.Must(t, os.Symlink(program, alone.Path(name)))
		} else {
			alone.Run("cp", "-L", program, name)
		}
	}
	for command, code := range map[string]int{"worker": 1, "run": 4, "doctor": 1} {
		expect(t, f.Try("env", "PATH="+alone.Root, "mision", command), code, "need the program mision-temporal", "go install")
	}
	expect(t, f.Try(alone.Path("mision"), "run"), 4, "cannot be reached") // it is found on PATH
	if f.task("m/a").Attempt != 0 {
		t.Error("it was claimed for nobody")
	}
}
