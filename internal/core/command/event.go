package command

import (
	"context"
	"errors"
	"slices"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// An ExternalEvent is something that happened outside, such as the merge of a pull request. Its request acts once, in any
// clone. One that changes nothing is still recorded, by an empty commit, or it would act after someone had put the subtask back.
type ExternalEvent struct {
	// Source names it for ever.
	Source string
	Time   time.Time
}

// earlierResult is an empty result if the event has acted, and nil if not. An event waits while the daemon would not commit.
func (event *ExternalEvent) earlierResult(ctx context.Context, s *state.View) (*Result, error) {
	if reason := s.Held(); reason != nil {
		return nil, reason
	}
	acted, err := s.Store.HasActed(ctx, event.Source)
	if err != nil || !acted {
		return nil, err
	}
	return &Result{}, nil
}

// ErrNotYet means that an event's mission or subtask is missing or frozen. The event may act later.
var ErrNotYet = errors.New("there is no such mission or subtask yet, or its file is invalid")

// overruled reports whether someone has decided otherwise since the event, as they may have while no daemon was looking.
func (event *ExternalEvent) overruled(
	ctx context.Context,
	s *state.View,
	it *state.Item,
	sub mission.SubtaskID,
) (bool, error) {
	decisions := []mission.Event{mission.Block, mission.Unblock, mission.Cancel, mission.Reopen, mission.Assign}
	newer := map[string]bool{}
	for rev, err := range s.Workspace.Log(ctx, s.Head.Commit, it.Path) {
		if err != nil {
			return false, err
		}
		if !rev.Time.After(event.Time) {
			break
		}
		newer[string(rev.ID)] = history.ParseTrailers(rev.Message)[history.Source] == ""
	}
	if len(newer) == 0 {
		return false, nil
	}
	for e, err := range s.History.Of(ctx, s.Head.Commit, it.Path) {
		if err != nil || !e.Time.After(event.Time) {
			return false, err
		}
		if newer[string(e.Commit)] && e.Subtask == sub && e.Actor != s.Coordinator() && e.To != "" &&
			slices.Contains(decisions, e.Event) {
			return true, nil
		}
	}
	return false, nil
}

// CompletionRequest is the request of a commit that says "Completes: ID/SUB". The link becomes the subtask's result.
func CompletionRequest(done history.Completion, actor, link string) Request {
	return Request{
		Caller: state.As(actor), Target: done.Task.String(), Event: &ExternalEvent{Source: done.Source(), Time: done.Time},
		Rule: func(c *Call) error {
			c.PullRequest(c.Subtask, link).Merged()
			return nil
		},
	}
}

// ApplyCompletions acts on the "Completes" lines of the workspace's own branch.
func ApplyCompletions(ctx context.Context, c *state.Store) (made []txn.Commit, err error) {
	waiting, err := c.PendingCompletions(ctx)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, done := range waiting {
		if s.Lookup(done.Task.Mission).Subtask(done.Task.Subtask) == nil {
			continue
		}
		result, err := Do(ctx, c, CompletionRequest(done, s.NameOf(done.Author), "commit "+string(done.Commit)))
		if err == nil {
			made = append(made, result.Commits...)
		} else if !errors.Is(err, ErrNotYet) {
			return made, err
		}
	}
	return made, nil
}
