//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/timeline"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

func TestFinishedWorkCanBeTurnedDown(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "m")
	p.Run("mision", "cancel", "m", "--reason=Not wanted")
	if status := p.Run("mision", "status"); strings.Contains(status, "awaiting") {
		t.Errorf("it is still offered:\n%s", status)
	}
	p.Expect(p.Try("mision", "merge", "m"), 1, "mision reopen m")
	p.Run("mision", "clean")
	p.Run("mision", "reopen", "m")
	p.Run("mision", "merge", "m")
	p.Code.Git("cat-file", "-e", "main:m")
	p.Expect(p.Try("mision", "cancel", "m"), 1, "open or awaits its merge")
	p.Expect(p.Try("mision", "audit"), 0, "0 faults")
}

func TestAMergedMissionMakesNoNameAmbiguous(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "fix-a", "fix-b")
	p.Expect(p.Try("mision", "merge", "fix"), 1, "ambiguous")
	p.Run("mision", "merge", "fix-a")
	diff := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", "fix")
	if diff.Branch != "mision/fix-b" || diff.Repo != p.Code.Root {
		t.Errorf("the diff is of %s, in %s", diff.Branch, diff.Repo)
	}
	p.Run("mision", "update", "fix")
	p.Run("mision", "rework", "fix", "More")
	p.Expect(p.Try("mision", "steer", "fix", "Less"), 0, "fix-b/")
	p.Run("mision", "run", "fix")
	p.Expect(p.Try("mision", "merge", "fix"), 0, "fix-b is merged")
	p.Expect(p.Try("mision", "merge", "fix"), 1, "ambiguous")
}

func TestTheWorkOfAnEndedTakeoverIsStillChecked(t *testing.T) {
	t.Parallel()
	p, folder := takeOverNew(t, "left", "right")
	p.Run("mision", "task", "reopen", "m/a")
	p.Expect(p.Try("mision", "task", "done", "m/a", "--result=x"), 1, "no check has passed", folder)
	p.Run("mision", "task", "start", "m/a")
	p.Expect(p.Try("mision", "set", "m/a", "estado", "completada"), 1, "no check has passed", folder)

	folder = e2e.JSON[localrun.Takeover](p.Workspace, "takeover", "m").Folder
	failed := p.Try("mision", "task", "done", "m/a", "--result=x")
	if n := strings.Count(failed.Stdout+failed.Stderr, "left meets right"); n != 1 {
		t.Errorf("the failure is shown %d times:\n%s", n, failed.Stderr)
	}
	p.Expect(p.Try("mision", "run", "logs", "m"), 0, "left meets right")

	testbed.Must(t, os.Remove(filepath.Join(folder, "right")))
	p.Run("mision", "task", "reopen", "m/a")
	p.Run("mision", "task", "start", "m/a")
	p.Run("mision", "task", "reopen", "m/a")
	p.Run("mision", "task", "assign", "m/a", "rocket")
	p.Run("mision", "run")
	p.ExpectSubtask("m/a", mission.Completed)
	p.Code.Git("cat-file", "-e", "mision/m:left")
}

func TestNobodyIsToldToCompleteARunningSubtask(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`mision why m > "$NOTES/why"; echo x > file; echo Done.`)
	finish(p, "m")
	if why := p.Notes.Read("why"); !strings.Contains(why, "mision steer m/a") || strings.Contains(why, "task done") {
		t.Errorf("while it ran, why said:\n%s", why)
	}
}

func TestAuditAccountsForEveryUnverifiedRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`[ "$sub" = b ] || echo x > file; echo Done.`)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: investigacion}]")
	p.Run("mision", "run")
	audit := e2e.JSON[timeline.AuditReport](p.Workspace, "audit")
	if audit.Unverified != 2 || len(audit.UnverifiedWork) != 1 || audit.UnverifiedAnswers != 1 {
		t.Errorf("%+v", audit)
	}
	p.Expect(p.Try("mision", "audit"), 0, "m/a: unverified", "Not listed: 1 unverified run", "(2 unverified)")
}

func TestAnACPAgentIsTestedByStartingIt(t *testing.T) {
	t.Parallel()
	const answer = `read request; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":'$1'}}'; read next`
	p := newProject(t, map[string]string{"agent.sh": answer})
	for _, c := range []struct {
		name, script, version string
		code                  int
		says                  string
	}{
		{"good", "agent.sh", "1", 0, "good is ready"},
		{"later", "agent.sh", "2", 1, "it speaks version 2"},
		{"broken", "absent.sh", "1", 1, "absent.sh"},
	} {
		p.Run("mision", "partner", "add", c.name, "--kind=acp", "--", "sh", c.script, c.version)
		p.Expect(p.Try("mision", "partner", "test", c.name), c.code, c.says)
	}
}
