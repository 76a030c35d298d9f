package control

import (
	"cmp"
	"context"
	"slices"

	"control-mision/internal/gitrepo"
	"control-mision/internal/metrics"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

// A course is what the history up to a commit says of the subtasks. It is cached, as finding it parses every version of every mission.
type course struct {
	head gitrepo.ID
	// changes is oldest first, and under each mission's last id. open is the work that is open after them.
	changes, open []metrics.Change
}

const courseCache = "course"

func (c *course) pack(p *mission.Packer) {
	mission.PackText(p, &c.head)
	mission.PackApart(p, &c.changes, packChange)
	mission.PackApart(p, &c.open, packChange)
}

func packChange(p *mission.Packer, c *metrics.Change) {
	mission.PackText(p, &c.Mission)
	mission.PackText(p, &c.Subtask)
	mission.PackText(p, &c.Event)
	mission.PackText(p, &c.State)
	mission.PackText(p, &c.Block)
	mission.PackText(p, &c.Type)
	mission.PackText(p, &c.Assignee)
	mission.PackText(p, &c.Estimate)
	p.Time(&c.Time)
	p.Time(&c.StartedAt)
	p.Time(&c.BlockedAt)
	p.Time(&c.CompletedAt)
	p.Time(&c.CancelledAt)
}

// changes lists every change to a subtask's state, oldest first and under its mission's last id, and the work that is open after them.
func (s *Survey) changes(ctx context.Context) (changes, open []metrics.Change, err error) {
	c, key := &course{}, workspace.CacheKey(s.Config.Calendar)
	if s.ws.Unpack(courseCache, key, c.pack) != nil || c.head != s.Head.Commit && !s.ws.Linear(c.head, s.Head.Commit) {
		c = &course{}
	}
	if c.head != s.Head.Commit {
		if err := s.extend(ctx, c); err != nil {
			return nil, nil, err
		}
		s.ws.Store(courseCache, key, c.pack)
	}
	// Names are resolved last, since the team may have changed when the history has not.
	names := map[string]string{}
	for _, list := range [][]metrics.Change{c.changes, c.open} {
		for i := range list {
			name, ok := names[list[i].Assignee]
			if !ok {
				name, _ = s.Member(list[i].Assignee)
				names[list[i].Assignee] = name
			}
			list[i].Assignee = name
		}
	}
	return c.changes, c.open, nil
}

// extend brings a course up to the survey's commit.
func (s *Survey) extend(ctx context.Context, c *course) error {
	var changes, open []metrics.Change
	renamed, met, read := map[mission.ID]mission.ID{}, map[mission.ID]bool{}, 0
	for e, err := range s.history.All(ctx, gitrepo.Since(c.head, s.Head.Commit)) {
		if err != nil {
			return err
		}
		read++
		s.ws.Tell("reading the history", read)
		id := cmp.Or(renamed[e.Mission], e.Mission)
		if e.Was != "" {
			renamed[e.Was] = id
		}
		last := !met[id] && (e.After != nil || e.Event == mission.Delete)
		met[id] = met[id] || last
		for i := 0; e.After != nil && i < len(e.After.Subtasks); i++ {
			sub := &e.After.Subtasks[i]
			change := metrics.Change{
				Ref: mission.Ref{Mission: id, Subtask: sub.ID}, Time: e.Time, Event: e.Event, Status: sub.Status,
				Type: string(sub.Type), Assignee: sub.Assignee, Estimate: sub.Estimate,
			}
			if e.Event == mission.Create || e.Subtask == sub.ID && e.To != "" {
				changes = append(changes, change)
			}
			if last && e.After.Active() && sub.State.Open() {
				open = append(open, change)
			}
		}
	}
	for i := range c.changes {
		c.changes[i].Mission = cmp.Or(renamed[c.changes[i].Mission], c.changes[i].Mission)
	}
	for _, change := range c.open {
		if change.Mission = cmp.Or(renamed[change.Mission], change.Mission); !met[change.Mission] {
			open = append(open, change)
		}
	}
	slices.Reverse(changes)
	c.head, c.changes, c.open = s.Head.Commit, append(c.changes, changes...), open
	return nil
}
