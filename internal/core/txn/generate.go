package txn

import (
	"context"
	"path"
	"slices"
	"time"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// MayGenerate reports whether a generated page may be written at a path. A file that mision did not generate is never
// replaced.
func (p *Changeset) MayGenerate(file string) bool {
	s := p.view
	if _, planned := p.Seen[file]; planned {
		return true
	}
	source := s.Workspace.ReadFile(file)
	if source.Exists() && !report.Generated(source.Data) {
		return false
	}
	p.Seen[file] = source.Data
	return true
}

// SummaryPath is the path of a mission's final report.
func SummaryPath(missionFile string) string {
	return path.Join(path.Dir(missionFile), workspace.SummaryFile)
}

// AddSummary adds the final report to the commit that completes a mission.
func (p *Changeset) AddSummary(m *mission.Mission, at time.Time) error {
	s := p.view
	file, ctx := SummaryPath(p.Path), context.Background()
	if !p.MayGenerate(file) {
		return nil
	}
	var events []report.Event
	for _, r := range slices.Backward(p.Records) {
		events = append(events,
			report.Event{Time: at, Subtask: r.Subtask, Event: r.Event, From: r.From, To: r.To, Actor: r.Actor, Reason: r.Body})
	}
	var runs []metrics.Run
	if it := s.ByID[m.ID]; it != nil && (it.Committed != "" || it.Origin != nil) {
		committed, _ := s.PathOf(ctx, string(m.ID)) // it is known
		ids := map[mission.ID]bool{m.ID: true}
		life, err := s.Workspace.SinceAdded(ctx, s.Head.Commit, committed)
		if err != nil {
			return err
		}
		for e, err := range s.History.Of(ctx, life, committed) {
			if err != nil {
				return err
			}
			events, ids[e.Mission] = append(events, ReportEvent(s, e)), true
			if e.Event == mission.Create {
				break
			}
		}
		all, err := s.Runs(ctx, p.Records...)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(slices.Clone(all), func(r metrics.Run) bool { return !ids[r.Mission] })
	}
	slices.Reverse(events)
	p.Attach(gitrepo.Change{Path: file, Data: report.Writer{Rules: &s.Rules}.Summary(m, events, runs).Markdown()})
	return nil
}
