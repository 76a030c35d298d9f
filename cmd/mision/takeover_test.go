//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/service/localrun"
)

// takeOverNew takes over the subtask of a new mission "m", and makes some files in its folder.
func takeOverNew(t *testing.T, files ...string) (p e2e.Project, folder string) {
	p = withMergeCheck(newProject(t, mergeFiles()), "")
	p.WriteMission("m", e2e.OneCodeSubtask)
	folder = e2e.JSON[localrun.Takeover](p.Workspace, "takeover", "m/a").Folder
	for _, file := range files {
		testbed.Must(t, os.WriteFile(filepath.Join(folder, file), nil, 0o600))
	}
	return p, folder
}

func TestATakeoverStaysWithItsPerson(t *testing.T) {
	t.Parallel()
	p, folder := takeOverNew(t, "left", "right")
	p.Expect(p.Try("mision", "task", "done", "m/a", "--result=x"), 1,
		"left meets right", "== trying the same without this work")
	p.Expect(p.Try("mision", "run"), 0, "has taken it over")
	p.Expect(p.Try("mision", "clean", "--unsaved"), 0, "in use by the takeover of m/a")

	testbed.Must(t, os.Remove(filepath.Join(folder, "right")))
	p.Expect(p.Try("mision", "task", "reopen", "m/a"), 0, folder, "mision takeover m/a")
	p.Run("mision", "takeover", "m/a")
	p.Run("mision", "task", "done", "m/a", "--result=x")
	p.Run("mision", "merge", "m")
	p.Code.Git("cat-file", "-e", "main:left")
	if message := p.Code.Git("log", "-1", "--format=%B"); strings.Contains(message, "Co-authored-by") {
		t.Errorf("the merge's author did it all, and its message is:\n%s", message)
	}
}

func TestATakeoversWorkIsNotLeftInSilence(t *testing.T) {
	t.Parallel()
	p, folder := takeOverNew(t, "mine")
	p.Run("mision", "task", "reopen", "m/a")
	p.Expect(p.Try("mision", "task", "start", "m/a"), 0, "is not on mision/m", folder)
	p.Expect(p.Try("mision", "task", "done", "m/a", "--result=x"), 1, folder, "mision takeover m/a")
	p.Expect(p.Try("mision", "task", "cancel", "m/a"), 0, "is not on mision/m", folder, "no check has run")
	p.Expect(p.Try("mision", "diff", "m"), 0, folder)
	p.Expect(p.Try("mision", "clean"), 0, "has unsaved work of m/a")
}
