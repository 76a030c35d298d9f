//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

// A shop is a workspace beside a code repository, with one partner: a script that stands in for a model.
type shop struct {
	space
	code *testbed.Dir
	// notes is where the script leaves what it saw, as $NOTES.
	notes *testbed.Dir
}

func newShop(t testing.TB, files map[string]string) shop {
	code := testbed.NewRepo(t)
	code.Write("README", "A project.\n")
	for file, content := range files {
		code.Write(file, content)
	}
	code.Commit("Start")
	return shopBeside(code)
}

// shopBeside gives a repository a workspace on a branch of its own.
func shopBeside(code *testbed.Dir) shop {
	sh := shop{space{testbed.NewDir(code.T).Sub("misiones")}, code, testbed.NewDir(code.T)}
	sh.code.Run("mision", "init", "--branch", "misiones", sh.Root)
	// A tenth of the limit on an attempt is the backoff.
	sh.configure("attempt: 1h", "attempt: 10m", "poll: 30s", "poll: 1h", "settle: 5s", "settle: 200ms")
	return sh
}

func (sh shop) configure(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		sh.Edit("control-mision/config.yaml", pairs[i], pairs[i+1])
	}
	sh.Run("mision", "reconcile")
	sh.Run("mision", "trust", "--yes")
}

// hire adds the partner. Its script has the subtask's id in $sub, and its attempt in $n.
func (sh shop) hire(script string, flags ...string) {
	sh.notes.Write("partner.sh",
		fmt.Sprintf(
			"#!/bin/sh\nNOTES='%s'; sub=${MISION_TASK#*/}\necho >> \"$NOTES/$sub.count\"; n=$(($(wc -l < \"$NOTES/$sub.count\")))\n"+
				"cat > \"$NOTES/$sub.$n.prompt\"\n%s\n",
			sh.notes.Root,
			script,
		))
	sh.Run("mision",
		slices.Concat([]string{"partner", "add", "script"}, flags, []string{"--", sh.notes.Path("partner.sh")})...)
}

func (sh shop) mission(id, frontmatter string) {
	sh.Write(missionFile(id), "---\nnombre: "+id+"\nestado: en_progreso\n"+frontmatter+"\n---\n")
}

// drain runs until nothing can move, ending each backoff at once, as a person may.
func (sh shop) drain(id string) {
	sh.T.Helper()
	done := make(chan testbed.Result)
	go func() { done <- sh.Try("mision", "run", id) }()
	for finished := false; !finished; {
		testbed.Eventually(sh.T, "the run to end or to back off", func() bool {
			select {
			case r := <-done:
				sh.expect(r, 0, "")
				finished = true
				return true
			default:
			}
			content := sh.Read(missionFile(id))
			_, rest, backingOff := strings.Cut(content, "reintentar_en: 20")
			backingOff = backingOff && !strings.HasPrefix(rest, "00")
			if backingOff && sh.Git("status", "--porcelain") == "" {
				sh.Write(missionFile(id), strings.Replace(content, "reintentar_en: 20"+rest[:2], "reintentar_en: 2000", 1))
				return true
			}
			return false
		})
	}
}

func (sh shop) awaitNote(name string) {
	sh.T.Helper()
	testbed.Eventually(sh.T, name, func() bool { data, _ := os.ReadFile(sh.notes.Path(name)); return len(data) > 0 })
}

func (sh shop) awaitEnd(pidNote string) {
	sh.T.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(sh.notes.Read(pidNote)))
	testbed.Must(sh.T, err)
	testbed.Eventually(sh.T, "the process to end", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

// lines counts those of a note, to which a script adds one each time it runs.
func (sh shop) lines(note string) int {
	data, _ := os.ReadFile(sh.notes.Path(note)) // a script that never ran has left none
	return strings.Count(string(data), "\n")
}

// wantTask fails the test unless a subtask is in a state, and its block, last failure or result has some texts.
func (sh shop) wantTask(task string, state mission.State, texts ...string) mission.Subtask {
	sh.T.Helper()
	ref := mission.ParseRef(task)
	sub := sh.show(string(ref.Mission)).Subtask(ref.Subtask)
	said := sub.Block + sub.LastFailure + sub.Result
	if sub.State != state || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		sh.T.Fatalf("want %s %s with %q:\n%s", task, state, texts, sh.Read(missionFile(string(ref.Mission))))
	}
	return *sub
}

// freshClone checks a mission's branch out as a teammate would.
func (sh shop) freshClone(id string) *testbed.Dir {
	clone := testbed.NewDir(sh.T)
	clone.Git("clone", "--quiet", "--no-local", "--branch=mision/"+id, sh.code.Root, ".")
	return clone
}
