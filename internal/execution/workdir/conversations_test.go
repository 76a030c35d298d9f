//go:build unix

package workdir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/checkout"
)

func TestAHeldFolderWaitsForItsWorkWithinALimit(t *testing.T) {
	gone := map[string]bool{}
	pool := Pool{
		Source: checkout.Source{GitDir: t.TempDir()}, Keep: 2, StillWants: func(holder string) bool { return !gone[holder] },
	}
	age := 100 * time.Minute
	use := func(holder, preferred, want string) {
		t.Helper()
		f, err := pool.AcquireAt(ForAgents, filepath.Join(pool.Dir(), preferred))
		testbed.Must(t, err)
		testbed.Must(t, os.MkdirAll(f.Path, 0o700))
		testbed.Must(t, f.Hold(holder))
		f.Release()
		age -= time.Minute
		testbed.Must(t, os.Chtimes(f.Path, time.Time{}, time.Now().Add(-age)))
		if got := filepath.Base(f.Path); got != want {
			t.Fatalf("%s got %s, want %s", holder, got, want)
		}
	}
	use("a", "", "work-1")
	use("b", "", "work-2")
	use("a", "work-1", "work-1")
	use("c", "", "work-2") // two are held, and this was used longest ago
	gone["c"] = true
	use("d", "", "work-2")
	use("e", "check-1", "work-1") // no agent gets a folder of the checks
}

func TestOldConversationsAreRemoved(t *testing.T) {
	pool := Pool{Source: checkout.Source{GitDir: t.TempDir()}}
	var all []*Conversation
	for n := range 4 {
		c, err := pool.NewConversation()
		testbed.Must(t, err)
		c.Transcript = filepath.Join(t.TempDir(), "transcript")
		testbed.Must(t, os.WriteFile(c.Transcript, nil, 0o600))
		testbed.Must(t, c.Save())
		testbed.Must(t, os.Chtimes(c.Dir, time.Time{}, time.Now().Add(time.Duration(n-9)*time.Hour)))
		all = append(all, c)
	}
	if pool.OpenConversation(all[0].Name) != nil || pool.OpenConversation("../conversations") != nil {
		t.Fatal("one that is in use, or that is no conversation, was opened")
	}
	for _, c := range all[1:] {
		c.Close()
	}
	testbed.Must(t, pool.removeConversations(time.Now().Add(-maxIdle), 2))
	for n, kept := range []bool{true, false, true, true} { // the oldest is in use
		for _, path := range []string{all[n].Dir, all[n].Transcript} {
			if _, err := os.Stat(path); (err == nil) != kept {
				t.Errorf("conversation %d: %s: %v", n, path, err)
			}
		}
	}
}
