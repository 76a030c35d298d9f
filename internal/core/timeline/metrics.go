package timeline

import (
	"context"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
)

// ParseTime reads a date, or a length of time before now. An empty text is the zero time.
func ParseTime(s *state.View, text string, endOfDay bool) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, ok := document.ParseDuration(text); ok {
		return s.Board.Now.Add(-ago).UTC().Truncate(time.Second), nil
	}
	t, err := s.Config.Calendar.Parse(text, endOfDay)
	if err != nil {
		return t, mission.Refuse(i18n.Textf("%s; or write how long ago, as in 7d", err.Hint), "%s", err.Problem)
	}
	return t, nil
}

// ReadMetrics is Metrics for a store. Only its first call reads the mission files on disk.
func ReadMetrics(ctx context.Context, c *state.Store, since, agent string) (*metrics.Metrics, error) {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	return Metrics(ctx, s, since, agent)
}

// Metrics computes the figures from the history alone: since a date or for a length of time, and for one agent or all.
func Metrics(ctx context.Context, s *state.View, since, agent string) (_ *metrics.Metrics, err error) {
	var filter metrics.Filter
	filter.Since, err = ParseTime(s, since, false)
	if err != nil {
		return nil, err
	}
	filter.Agent, _ = s.Member(agent)
	changes, open, err := SubtaskChanges(ctx, s)
	if err != nil {
		return nil, err
	}
	return metrics.Compute(changes, open, filter), nil
}

// Digest gathers what a manager needs to know, since a date or for a length of time.
func Digest(ctx context.Context, s *state.View, since string, caller state.Caller) (*report.Digest, error) {
	from, err := ParseTime(s, since, false)
	if err != nil {
		return nil, err
	}
	var events []report.Event
	for e, err := range s.History.All(ctx, s.Head.Commit) {
		if err != nil {
			return nil, err
		}
		if e.Time.Before(from.Add(-clockSlack)) {
			break
		}
		events = append(events, txn.ReportEvent(s, e))
	}
	slices.Reverse(events)
	runs, err := s.Runs(ctx)
	var missions []*mission.Mission
	for _, it := range s.InOrder(func(*state.Item) bool { return true }) {
		missions = append(missions, it.Current)
	}
	digest := report.NewDigest(&s.Rules, missions, events, runs, from, s.Board.Now)
	digest.Overview = s.Overview(s.ActorName(caller))
	return digest, err
}

// clockSlack is how far past a time a walk of the history goes, since merged commits are not in the order of their times.
const clockSlack = 7 * 24 * time.Hour
