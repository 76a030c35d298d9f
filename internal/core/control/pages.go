package control

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

const (
	summaryFile = workspace.SummaryFile
	profilesDir = workspace.ProfilesDir
)

// generate plans to write a page, and reports whether it may: a file that is not ours is never replaced.
func (p *plan) generate(file string) bool {
	s := p.view
	if _, planned := p.seen[file]; planned {
		return true
	}
	source := s.ws.ReadFile(file)
	if source.Exists() && !report.Generated(source.Data) {
		return false
	}
	p.seen[file] = source.Data
	return true
}

func summaryPath(missionFile string) string { return path.Join(path.Dir(missionFile), summaryFile) }

// encloseSummary adds the final report to the commit that completes a mission.
func (p *plan) encloseSummary(m *mission.Mission, at time.Time) error {
	s := p.view
	file, ctx := summaryPath(p.path), context.Background()
	if !p.generate(file) {
		return nil
	}
	var events []report.Event
	for _, r := range slices.Backward(p.records) {
		events = append(events,
			report.Event{Time: at, Subtask: r.Subtask, Event: r.Event, From: r.From, To: r.To, Actor: r.Actor, Reason: r.Body})
	}
	var runs []metrics.Run
	if it := s.byID[m.ID]; it != nil && (it.Committed != "" || it.origin != nil) {
		committed, _ := s.pathOf(ctx, string(m.ID)) // it is known
		ids := map[mission.ID]bool{m.ID: true}
		for e, err := range s.history.Of(ctx, s.Head.Commit, committed) {
			if err != nil {
				return err
			}
			events, ids[e.Mission] = append(events, s.event(e)), true
			if e.Event == mission.Create {
				break
			}
		}
		all, err := s.Runs(ctx, p.records...)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(slices.Clone(all), func(r metrics.Run) bool { return !ids[r.Mission] })
	}
	slices.Reverse(events)
	p.attach(gitrepo.Change{Path: file, Data: report.Writer{Rules: &s.Rules}.Summary(m, events, runs).Markdown()})
	return nil
}

// Pages is what Docs did.
type Pages struct {
	// Written and Removed are the pages that changed. Kept are those that a person has made their own.
	Written []string `json:"written"`
	Removed []string `json:"removed"`
	Kept    []string `json:"kept"`
	Made    []Made   `json:"-"`
}

// Docs brings the agents' pages up to date, in one commit. If they are, it makes none.
func (c *Control) Docs(ctx context.Context, caller Caller) (done *Pages, err error) {
	err = Update(ctx, c, TxOptions{Caller: caller}, func(tx *Tx) (err error) {
		s := tx.View
		pages, err := s.profiles(ctx)
		if err != nil {
			return err
		}
		done = &Pages{Written: []string{}, Removed: []string{}, Kept: []string{}}
		p := newPlan(s)
		var changes []gitrepo.Change
		for _, file := range slices.Sorted(maps.Keys(pages)) {
			data := pages[file]
			committed, err := c.ws.Find(s.Head.Commit, file)
			if err != nil {
				return err
			}
			blob, err := c.ws.Hash(file, data, committed.ID)
			if err != nil {
				return err
			}
			switch ours := p.generate(file); {
			case !ours && data != nil:
				done.Kept = append(done.Kept, file)
			case !ours:
			case data == nil:
				done.Removed, changes = append(done.Removed, file), append(changes, gitrepo.Change{Path: file})
			case blob != committed.ID:
				done.Written, changes = append(done.Written, file), append(changes, gitrepo.Change{Path: file, Data: data})
			case !bytes.Equal(bytes.ReplaceAll(p.seen[file], []byte("\r\n"), []byte("\n")), data):
				// Only the working file was behind.
				if err := c.ws.Replace(file, p.seen[file], data); err != nil {
					return err
				}
				p.seen[file], done.Written = data, append(done.Written, file)
			}
		}
		if len(changes) > 0 {
			p.add(history.Record{
				Topic: "docs", Transition: mission.Transition{Event: mission.Edit}, Summary: "update the agents' pages",
			}, s.actor(caller.Name), changes...)
		}
		done.Made, err = tx.land(ctx, p)
		return err
	})
	return done, err
}

// profiles gives each agent's page by its path. A committed page of no agent has no data.
func (s *Survey) profiles(ctx context.Context) (map[string][]byte, error) {
	changes, open, err := s.changes(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := s.ws.Diff("", s.Head.Commit, profilesDir)
	pages := map[string][]byte{}
	for _, file := range committed {
		pages[file.Path] = nil
	}
	for _, a := range s.Agents {
		figures := metrics.Compute(changes, open, metrics.Filter{Agent: a.Name})
		pages[path.Join(profilesDir, a.Name+".md")] = report.Writer{Rules: &s.Rules}.Profile(a, figures).Markdown()
	}
	return pages, err
}
