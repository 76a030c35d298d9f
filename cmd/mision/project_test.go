//go:build unix

package main

import (
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// newProject makes a code repository with the given files, and a workspace beside it.
func newProject(t testing.TB, files map[string]string) e2e.Project {
	return projectBeside(e2e.NewCodeRepo(t, files))
}

// projectBeside gives a code repository a workspace with short timers, whose checks may write notes.
func projectBeside(code *testbed.Dir) e2e.Project {
	p := e2e.InitProject(code)
	// The backoff after a failure is a tenth of the limit on an attempt.
	p.Configure("attempt: 1h", "attempt: 10m", "poll: 30s", "poll: 1h", "settle: 5s", "settle: 200ms",
		"sandbox: auto", "sandbox: auto\nsandbox_paths: {write: ["+p.Notes.Root+"]}")
	return p
}

// projectWithoutCode is for tests whose config names a code repository that is elsewhere, or needs none.
func projectWithoutCode(t testing.TB) e2e.Project {
	return e2e.Project{Workspace: e2e.NewWorkspace(t), Notes: testbed.NewDir(t)}
}

// runToEnd runs a mission until nothing can move. It skips each backoff by moving the retry time into the past, as
// a person may.
func runToEnd(p e2e.Project, id string) {
	p.T.Helper()
	done := make(chan testbed.Result)
	go func() { done <- p.Try("mision", "run", id) }()
	for finished := false; !finished; {
		testbed.Eventually(p.T, "the run to end or to back off", func() bool {
			select {
			case r := <-done:
				p.Expect(r, 0, "")
				finished = true
				return true
			default:
			}
			content := p.Read(e2e.MissionFile(id))
			_, rest, backingOff := strings.Cut(content, "reintentar_en: 20")
			backingOff = backingOff && !strings.HasPrefix(rest, "00")
			if backingOff && p.Git("status", "--porcelain") == "" {
				p.SaveMission(id, strings.Replace(content, "reintentar_en: 20"+rest[:2], "reintentar_en: 2000", 1))
				return true
			}
			return false
		})
	}
}

// cloneMissionBranch checks a mission's branch out as a teammate would.
func cloneMissionBranch(p e2e.Project, id string) *testbed.Dir {
	clone := testbed.NewDir(p.T)
	clone.Git("clone", "--quiet", "--no-local", "--branch=mision/"+id, p.Code.Root, ".")
	return clone
}
