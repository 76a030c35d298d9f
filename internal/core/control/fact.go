package control

import (
	"context"
	"errors"
	"slices"
	"time"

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
func (event *ExternalEvent) earlierResult(ctx context.Context, s *Survey) (*Receipt, error) {
	if reason := s.held(); reason != nil {
		return nil, reason
	}
	acted, err := s.Store.HasActed(ctx, event.Source)
	if err != nil || !acted {
		return nil, err
	}
	return &Receipt{}, nil
}

// ErrNotYet means that an event's mission or subtask is missing or frozen. The event may act later.
var ErrNotYet = errors.New("there is no such mission or subtask yet, or its file is invalid")

func hasSource(r history.Record) bool {
	return slices.ContainsFunc(r.More, func(t history.Trailer) bool { return t.Key == history.Source })
}

// Lookup finds a mission by its whole id. It is nil if there is none that can be acted on.
func (s *Survey) Lookup(id mission.ID) *mission.Mission {
	if it := s.byID[id]; it != nil && !it.Invalid() {
		return it.Current
	}
	return nil
}

// overruled reports whether someone has decided otherwise since the event, as they may have while no daemon was looking.
func (event *ExternalEvent) overruled(ctx context.Context, s *Survey, it *Item, sub mission.SubtaskID) (bool, error) {
	decisions := []mission.Event{mission.Block, mission.Unblock, mission.Cancel, mission.Reopen, mission.Assign}
	newer := map[string]bool{}
	for rev, err := range s.ws.Log(ctx, s.Head.Commit, it.Path) {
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
	for e, err := range s.history.Of(ctx, s.Head.Commit, it.Path) {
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

// CompletionFact is the request of a commit that says "Completes: ID/SUB". The link becomes the subtask's result.
func CompletionFact(done history.Completion, actor, link string) Errand {
	return Errand{
		Caller: As(actor), Target: done.Task.String(), Event: &ExternalEvent{Source: done.Source(), Time: done.Time},
		Rule: func(c *Call) error {
			c.PullRequest(c.Subtask, link).Merged()
			return nil
		},
	}
}

// completeByCommits acts on the "Completes" lines of the workspace's own branch.
func (c *Control) completeByCommits(ctx context.Context) (made []Made, err error) {
	waiting, err := c.PendingCompletions(ctx)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, done := range waiting {
		if s.Lookup(done.Task.Mission).Subtask(done.Task.Subtask) == nil {
			continue
		}
		result, err := c.Do(ctx, CompletionFact(done, s.nameOf(done.Author), "commit "+string(done.Commit)))
		if err == nil {
			made = append(made, result.Made...)
		} else if !errors.Is(err, ErrNotYet) {
			return made, err
		}
	}
	return made, nil
}
