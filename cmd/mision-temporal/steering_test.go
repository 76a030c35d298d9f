//go:build unix

package main

import (
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

const quickPoll = "timeouts: {settle: 200ms, heartbeat: 20s, poll: 500ms}\n"

func steeredRun(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, quickPoll, slowAtFirst)
	c.ensureWorker()
	c.WriteMission("m", e2e.OneCodeSubtask)
	run := e2e.Start(c.Dir, nil, "mision", "run")
	c.AwaitNote("m-a.pid")
	c.Run("mision", "steer", "m/a", "Leave the schema alone")
	c.AwaitExit("m-a.pid")
	sub := c.AwaitSubtask("m/a", mission.Completed)
	testbed.Eventually(t, "the run to end", run.Exited)
	if sub.Attempt != 1 || sub.Result != "half" ||
		!strings.Contains(c.Notes.Read("m-a.2.prompt"), "Leave the schema alone") {
		t.Errorf("the same run must go on in its folder, with the message: %+v", sub)
	}
}

// takeOver starts m/a, takes it over half way, and returns its folder.
func takeOver(c *deployment) *testbed.Dir {
	c.T.Helper()
	c.ensureWorker()
	c.Serve()
	c.WriteMission("m", e2e.OneCodeSubtask)
	c.AwaitNote("m-a.pid")
	taken := e2e.JSON[localrun.Takeover](c.Workspace, "takeover", "m/a")
	c.AwaitExit("m-a.pid")
	folder := *c.Dir
	folder.Root = taken.Folder
	if work := folder.Read("work"); work != "half\n" {
		c.T.Fatalf("the folder has %q, and not the run's work", work)
	}
	return &folder
}

func takenOverRun(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, quickPoll+"checks: {whole: {run: [grep, mine, work], types: [codigo]}}", slowAtFirst)
	folder := takeOver(c)
	folder.Write("work", "half\nnot yet\n")
	c.Expect(folder.Try("mision", "task", "done", "m/a", "--result", "By hand"), 1, "The check whole")
	if sub := c.Subtask(
		"m/a",
	); !sub.TakenOver() || sub.Failures != 0 ||
		c.remote.Git("branch", "--list", "mision/*") != "" {
		t.Fatalf("a failed check must change nothing: %+v", sub)
	}
	folder.Write("work", "half\nmine\n")
	folder.Run("mision", "task", "done", "m/a", "--result", "By hand")
	sub, person := c.ExpectSubtask("m/a", mission.Completed, "By hand"), c.Git("config", "user.name")
	if sub.Unverified || sub.StartedBy != person || sub.Assignee != person ||
		c.remote.Git("show", "mision/m:work") != "half\nmine" {
		t.Errorf("%+v", sub)
	}
	if author := c.remote.Git("log", "-1", "--format=%ae", "mision/m"); author != c.Git("config", "user.email") {
		t.Errorf("the work is by %s", author)
	}
	c.Expect(c.Try("git", "log", "--format=%(trailers)"), 0, "Checks: whole")
	c.Run("mision", "audit")
}

func givenBackRun(t *testing.T, server *e2e.TemporalServer) {
	c := newDeployment(t, server, quickPoll, slowAtFirst)
	takeOver(c).Write("work", "half and mine\n")
	c.Run("mision", "task", "assign", "m/a", "rocket")
	if sub := c.AwaitSubtask("m/a", mission.Completed); sub.StartedBy != "rocket" || sub.Result != "half and mine" {
		t.Errorf("the agent must start from the person's work: %+v", sub)
	}
	c.Run("mision", "audit")
}
