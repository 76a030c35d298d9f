package command_test

import (
	"errors"
	"testing"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
)

// The keys are cached, so each step here makes the cache disagree with the history.
func TestAKeyHasActedExactlyWhileItsCommitIsInTheHistory(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	start := func(in *coretest.Workspace, task, key string) (*command.Result, error) {
		request := command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: task, Key: key}
		return command.Do(t.Context(), in.Store, request)
	}
	expect := func(in *coretest.Workspace, task, key string, repeated bool) {
		t.Helper()
		result, err := start(in, task, key)
		testbed.Must(t, err)
		if result.Repeated != repeated {
			t.Fatalf("%s with the key %s: repeated is %v", task, key, result.Repeated)
		}
	}
	expect(b, "m/a", "k/1", false)
	expect(b, "m/b", "k", false)
	expect(b, "m/a", "k/1", true)
	expect(coretest.Open(b.Dir), "m/b", "k", true)

	b.Git("reset", "--quiet", "--hard", "HEAD~")
	expect(coretest.Open(b.Dir), "m/c", "k", false)
	expect(b, "m/b", "K", false)

	squashed := b.Git("log", "-3", "--format=%B")
	b.Git("reset", "--quiet", "--soft", "HEAD~3")
	b.Git("commit", "--quiet", "--message", squashed)
	expect(b, "m/c", "k", true)
	if _, err := start(b, "m/a", "k"); !errors.Is(err, command.ErrKeyReused) {
		t.Fatalf("a reused key gave %v", err)
	}
}
