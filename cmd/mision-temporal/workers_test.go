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

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/control"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

func TestWorkers(t *testing.T) {
	t.Parallel()
	server := e2e.StartTemporal(t)
	for name, test := range map[string]func(*testing.T, *e2e.TemporalServer){
		"a daemon moves to them, and says where its runs are": movingToWorkers,
		"they obey their own machine's trust":                 workersOwnTrust,
		"a request is worth nothing without its claim":        requestsNeedClaims,
		"a result outlasts the daemon and the time limit":     resultsWaitInGit,
		"a superseded result is refused":                      supersededResults,
		"a claim outlasts its daemon's death":                 claimsInDoubt,
		"they need a remote for the code":                     codeNeedsARemote,
		"they have a mission's attachments":                   workersHaveAttachments,
		"TLS and the API key":                                 tlsAndAPIKey,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

// workflowHistory is all that the server knows of a run, with its payloads decoded.
func (c *deployment) workflowHistory(task, run string) string {
	c.T.Helper()
	return regexp.MustCompile(`"data":\s*"[^"]*"`).ReplaceAllStringFunc(c.server.RunCLI(c.Dir, "workflow", "show",
		"--workflow-id="+task+"/"+run), func(field string) string {
		data, err := base64.StdEncoding.DecodeString(strings.Split(field, `"`)[3])
		testbed.Must(c.T, err)
		return string(data)
	})
}

func movingToWorkers(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, nil, "timeouts: {settle: 200ms, poll: 1s, heartbeat: 20s}\nconcurrency: {total: 2}", "")
	// The partner's program is only on the worker's machine.
	tools := testbed.NewDir(t)
	tools.Write("agent", c.AgentScript(`await_note go; echo "The output, with $PRIVATE" | tee $task`))
	c.Write("control-mision/partners/script/partner.yaml",
		"kind: command\nenabled: true\ncommand: [agent]\nenv: [PRIVATE]\n")
	c.publish()
	clone := c.trustedClone("w1")
	c.Expect(clone.Try("mision", "worker"), 1, "executor: temporal")
	d := c.Serve()
	c.Write(config.Path, c.Read(config.Path)+fmt.Sprintf("executor: temporal\ntemporal: {address: '%s', queue: %s}\n",
		server.Address, c.queue))
	c.server = server
	c.WriteMission("m", "subtareas: [{id: a, tipo: codigo, descripcion: The prompt}, {id: b, tipo: codigo}]")
	c.AwaitOutput("status", "not in effect on this machine yet: config: executor")
	c.Expect(c.Try("mision", "trust", "--yes"), 0, server.Address)
	d.Await("starts again as mision-temporal").Await("no worker is polling for script")
	c.AwaitOutput("why m/a", "no worker is polling its task queue", `run "mision worker"`)
	c.Expect(c.Try("mision", "status"), 0, "no worker is polling for script")
	c.Expect(c.Try("mision", "doctor"), 0, "no worker is polling for script")
	if c.Subtask("m/a").Attempt != 0 {
		t.Fatal("it was claimed for nobody")
	}

	c.Run("mision", "sync")
	c.Expect(clone.Try("mision", "worker"), 1, "config: executor", "mision trust")
	clone.Run("mision", "trust", "--yes")
	withoutProgram := startWorker(clone, nil).Await("the partner script cannot work here")
	if withoutProgram.StopWith(syscall.SIGTERM) != 0 {
		t.Error("a worker that is asked to stop must exit 0")
	}
	startWorker(clone, []string{"PATH=" + tools.Root + ":" + os.Getenv("PATH"), "PRIVATE=s3cr3t"}, "--slots=1")
	c.AwaitOutput("why m", "the worker w1 has it: script is working",
		"waits in the task queue of script for a free worker")
	c.Notes.Write("go", "")
	run := c.AwaitSubtask("m/a", mission.Completed).Run
	c.AwaitSubtask("m/b", mission.Completed)
	c.Expect(c.Try("mision", "run", "logs", "m/a"), 0, "its output is on w1")
	c.Expect(c.Try("mision", "doctor"), 0, "script on w1")
	if history := c.workflowHistory("m/a", run); !strings.Contains(history, `"partner":"script"`) ||
		regexp.MustCompile(`The prompt|The output|s3cr3t`).MatchString(history) {
		t.Error(history)
	}
}

func workersOwnTrust(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "timeouts: {poll: 1h}", "echo x > x; echo ok")
	clone := c.trustedClone("w1")
	w := startWorker(clone, nil).Await("taking attempts")
	c.Write(config.Path,
		c.Read(config.Path)+"checks: {new: {run: [touch, '"+c.Notes.Path("checked")+"'], types: [codigo]}}\n")
	c.publish()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.Serve()
	// The worker first hears of the change with the request.
	w.Await("m/a: declined, as not in effect on this machine yet: config: checks")
	if ran, _ := filepath.Glob(c.Notes.Path("*")); len(ran) != 1 {
		t.Fatalf("something ran: %q", ran)
	}
	clone.Run("mision", "trust", "--yes")
	c.AwaitSubtask("m/a", mission.Completed)
	c.Notes.Read("checked")
}

func requestsNeedClaims(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", "echo x > x; echo ok")
	w := startWorker(c.trustedClone("w1"), nil)
	c.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, asignada_a: ana}]")
	c.Serve()
	c.AwaitSubtask("m/a", mission.Completed)
	request, err := json.Marshal(cluster.WorkRequest{
		Claim:  coderepo.Claim{Run: "by-hand", Task: mission.ParseRef("m/b"), Attempt: 1, Agent: "rocket", Partner: "script"},
		Limits: cluster.Limits{Queue: 1e11, Work: 1e11, Heartbeat: 1e11},
	})
	testbed.Must(t, err)
	result := server.RunCLI(c.Dir, "workflow", "execute", "--type=mision.attempt", "--task-queue="+c.queue,
		"--input="+string(request))
	w.Await(`git has no current claim "by-hand"`)
	if _, err := os.Stat(c.Notes.Path("m-b.runs")); err == nil || !strings.Contains(result, `"declined"`) {
		t.Fatal(result)
	}
}

const waitsForNote = `await_note go; echo $n > x; echo "Run $n."; echo '{"tokens_in":5,"tokens_out":0}'`

func resultsWaitInGit(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", waitsForNote)
	clone := c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.WriteMission("late", e2e.OneCodeSubtask)
	d := c.Serve()
	c.AwaitNote("m-a.runs")
	c.AwaitNote("late-a.runs")
	if d.StopWith(syscall.SIGTERM) != 0 || !strings.Contains(d.Output(), "its worker goes on") {
		t.Fatal("the daemon must leave its runs to their worker")
	}
	c.Expect(c.Try("mision", "why", "m/a"), 0, "no daemon is running to collect its result")
	c.Notes.Write("go", "")
	c.awaitRecord(c.Subtask("m/a").Run, coderepo.Done)
	c.awaitRecord(c.Subtask("late/a").Run, coderepo.Done)
	clone.Run("mision", "reconcile")
	if clone.Subtask("m/a").State != mission.InProgress {
		t.Error("the worker's clone must not settle what another claimed")
	}
	c.Run("mision", "run", "m")
	for _, task := range []string{"m/a", "late/a"} {
		if sub := c.Subtask(task); sub.State != mission.Completed || sub.Attempt != 1 {
			t.Errorf("%+v", sub)
		}
	}

	// With no daemon until past the limit, a run that ended within it still counts.
	testbed.Must(t, os.Remove(c.Notes.Path("go")))
	c.WriteMission("overdue", e2e.OneCodeSubtask)
	d = c.Serve()
	c.AwaitNote("overdue-a.runs")
	d.Kill()
	c.Notes.Write("go", "")
	c.awaitRecord(c.Subtask("overdue/a").Run, coderepo.Done)
	core, err := state.Open(c.Root)
	testbed.Must(t, err)
	defer core.Close()
	core.Now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	_, err = control.Reconcile(t.Context(), core, nil)
	if sub := c.Subtask("overdue/a"); err != nil || sub.State != mission.Completed || sub.Failures != 0 {
		t.Errorf("%v: %+v", err, sub)
	}
}

func supersededResults(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", waitsForNote)
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	d := c.Serve()
	c.AwaitNote("m-a.runs")
	d.Kill()
	c.Notes.Write("go", "")
	c.awaitRecord(c.Subtask("m/a").Run, coderepo.Done)
	c.Run("mision", "task", "reopen", "m/a")
	c.Run("mision", "run")
	if sub := c.Subtask("m/a"); sub.State != mission.Completed || sub.Result != "Run 2." ||
		c.remote.Git("show", "mision/m:x") != "2" || c.PartnerStatus().Spent != 10 {
		t.Errorf("only the second run counts, and both are paid for: %+v", sub)
	}
}

func claimsInDoubt(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", "echo x > x; echo ok")
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.publish()
	// The remote takes the claim, and its pusher dies before it hears so.
	c.remote.Write("hooks/post-receive",
		fmt.Sprintf(
			"#!/bin/sh\nrm \"$0\"; cd '%s'; echo > pushed; until [ -e killed ]; do [ -e pushed ] || exit; sleep 0.05; done\n",
			c.Notes.Root))
	run := e2e.Start(c.Dir, nil, "mision", "run")
	c.AwaitNote("pushed")
	run.Kill()
	c.Notes.Write("killed", "")
	if c.Subtask("m/a").Attempt != 0 {
		t.Fatal("the claim is here already")
	}
	c.Serve()
	if sub := c.AwaitSubtask("m/a", mission.Completed); sub.Attempt != 1 {
		t.Errorf("%+v", sub)
	}
}

func codeNeedsARemote(t *testing.T, server *e2e.TemporalServer) {
	app := testbed.NewRepo(t)
	app.Git("commit", "--quiet", "--allow-empty", "--message=Start")
	c := newDeployment(t, server, "repos: {app: '"+app.Root+"'}", "echo x > x; echo ok")
	startWorker(c.trustedClone("w1"), nil)
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.Serve()
	if sub := c.AwaitSubtask("m/a", mission.Blocked); !strings.Contains(sub.Block, "no tiene remoto de git") {
		t.Errorf("%+v", sub)
	}
	c.Expect(c.Try("mision", "doctor"), 1, "has no git remote", `under "repos"`)
}

func TestWithNoServerOrNoSecondProgram(t *testing.T) {
	t.Parallel()
	c := newDeployment(t, &e2e.TemporalServer{Address: e2e.FreeAddress(t, "127.0.0.1")}, "", "echo ok")
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.Expect(c.Try("mision", "run"), 4, "cannot be reached", "connection refused")
	c.Expect(c.Try("mision", "doctor"), 1, "cannot be reached")
	c.Expect(c.Try("mision", "why", "m/a"), 0, "cannot be reached", "see that it is running")
	startWorker(c.trustedClone("w1"), nil).Await("cannot be reached")
	c.Expect(c.Try("mision", "worker", "--slots=0"), 2, "above zero")
	c.Expect(c.Try("mision", "worker", "--partner=nobody"), 1, "mision partner list")
	c.Expect(c.Try("env", "MISION_HANDED_OVER=mision v0.0.1", "mision-temporal", "worker"), 1, "v0.0.1",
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
		c.Expect(c.Try("env", "PATH="+alone.Root, "mision", command), code, "need the program mision-temporal", "go install")
	}
	c.Expect(c.Try(alone.Path("mision"), "run"), 4, "cannot be reached") // it is found on PATH
	if c.Subtask("m/a").Attempt != 0 {
		t.Error("it was claimed for nobody")
	}
}

func workersHaveAttachments(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, "", "cat .mision/attachments/spec.txt | tee work")
	startWorker(c.trustedClone("w1"), nil)
	c.Write("control-mision/proyectos/m/spec.txt", "The spec.\n")
	c.WriteMission("m", "descripcion: Follow [it](spec.txt).\n"+e2e.OneCodeSubtask)
	c.Serve()
	if sub := c.AwaitSubtask("m/a", mission.Completed); sub.Result != "The spec." {
		t.Errorf("%+v", sub)
	}
}
