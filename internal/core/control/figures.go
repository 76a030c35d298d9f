package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/history"
)

// moment reads a date, or a length of time before the survey. No text is no time.
func (s *Survey) moment(text string, endOfDay bool) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, ok := document.ParseDuration(text); ok {
		return s.Board.Now.Add(-ago).UTC().Truncate(time.Second), nil
	}
	t, err := s.Config.Calendar.Parse(text, endOfDay)
	if err != nil {
		return t, mission.Refuse(err.Hint+"; or write how long ago, as in 7d", "%s", err.Problem)
	}
	return t, nil
}

// Metrics is that of a survey, without reading the missions on disk.
func (c *Control) Metrics(ctx context.Context, since, agent string) (*metrics.Metrics, error) {
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	return s.Metrics(ctx, since, agent)
}

// Metrics computes the figures from the history alone: since a date or for a length of time, and for one agent or all.
func (s *Survey) Metrics(ctx context.Context, since, agent string) (_ *metrics.Metrics, err error) {
	var filter metrics.Filter
	filter.Since, err = s.moment(since, false)
	if err != nil {
		return nil, err
	}
	filter.Agent, _ = s.Member(agent)
	changes, open, err := s.changes(ctx)
	if err != nil {
		return nil, err
	}
	return metrics.Compute(changes, open, filter), nil
}

func (s *Survey) event(e history.Entry) report.Event {
	if e.Author != nil {
		e.Actor = s.nameOf(*e.Author)
	}
	// A hand commit's message need not give the reason, and the file does.
	if sub := e.After.Subtask(e.Subtask); sub != nil && e.To == mission.Blocked {
		e.Body = cmp.Or(sub.Block, e.Body)
	}
	return report.Event{
		Time: e.Time, Mission: e.Mission, Subtask: e.Subtask, Event: e.Event, From: e.From, To: e.To,
		Actor: e.Actor, Reason: e.Body,
	}
}

// Digest gathers what a manager needs to know, since a date or for a length of time.
func (s *Survey) Digest(ctx context.Context, since string) (*report.Digest, error) {
	from, err := s.moment(since, false)
	if err != nil {
		return nil, err
	}
	var events []report.Event
	for e, err := range s.history.All(ctx, s.Head.Commit) {
		if err != nil {
			return nil, err
		}
		if e.Time.Before(from.Add(-clockSlack)) {
			break
		}
		events = append(events, s.event(e))
	}
	slices.Reverse(events)
	runs, err := s.Runs(ctx)
	var missions []*mission.Mission
	for _, it := range s.inOrder(func(*Item) bool { return true }) {
		missions = append(missions, it.Current)
	}
	return report.NewDigest(missions, events, runs, from, s.Board.Now), err
}

// clockSlack is how far past a time a walk of the history goes, since merged commits are not in the order of their times.
const clockSlack = 7 * 24 * time.Hour
