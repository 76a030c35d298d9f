package timeline

import (
	"cmp"
	"context"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A metricsCache is what the history up to a commit says of the subtasks. It is cached, as finding it walks the
// whole history.
type metricsCache struct {
	head gitrepo.ID
	// changes is oldest first, and under each mission's last id. Their source is their commit.
	// open is the work that is open after them, and its source is its file.
	changes, open []metrics.Change
	// renames are the commits that gave a mission another id, which the cache cannot take back.
	renames []gitrepo.ID
}

const metricsCacheName = "course"

func (c *metricsCache) pack(p *codec.Codec) {
	codec.String(p, &c.head)
	codec.Slice(p, &c.renames, codec.String)
	codec.ParallelSlice(p, &c.changes, codec.Value)
	codec.ParallelSlice(p, &c.open, codec.Value)
}

// metricsCacheRewrite is about how many changes are saved in the time that one commit is read.
const metricsCacheRewrite = 2000

// SubtaskChanges lists every change to a subtask's state, oldest first and under its mission's last id, and the work that is open after them.
func SubtaskChanges(ctx context.Context, s *state.View) (changes, open []metrics.Change, err error) {
	c, key := &metricsCache{}, workspace.CacheKey(s.Config.Calendar)
	if s.Workspace.ReadCache(metricsCacheName, key, c.pack) != nil {
		c = &metricsCache{}
	}
	if c.head != s.Head.Commit {
		read, err := extendCache(ctx, s, c)
		if err != nil {
			return nil, nil, err
		}
		if read*metricsCacheRewrite > len(c.changes) {
			s.Workspace.WriteCache(metricsCacheName, key, c.pack)
		}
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

// extendCache brings the cache up to the view's commit, and says how many commits it had to read.
func extendCache(ctx context.Context, s *state.View, c *metricsCache) (read int, _ error) {
	base, after := s.Workspace.CommonDominator(ctx, c.head, s.Head.Commit)
	if base == "" || slices.ContainsFunc(c.renames, func(commit gitrepo.ID) bool { return after[commit] }) {
		*c, base = metricsCache{}, ""
		if err := reuseCurrentVersions(ctx, s); err != nil {
			return 0, err
		}
	}
	for n := len(c.changes); n > 0 && after[gitrepo.ID(c.changes[n-1].Source)]; n-- {
		c.changes = c.changes[:n-1]
	}
	progress := func(read int) { s.Workspace.ReportProgress("reading the history", read) }
	newer, err := s.History.SubtaskChanges(ctx, gitrepo.Since(base, s.Head.Commit), progress)
	if err != nil {
		return 0, err
	}
	for i := 0; len(newer.NewIDs) > 0 && i < len(c.changes); i++ {
		c.changes[i].Mission = cmp.Or(newer.NewIDs[c.changes[i].Mission], c.changes[i].Mission)
	}
	c.changes = append(c.changes, newer.List...)
	c.renames = append(c.renames, newer.Renames...)
	return newer.Commits + len(after), refreshOpenWork(ctx, s, c)
}

// reuseCurrentVersions prepares a walk of the whole history, which meets every mission as it is now.
func reuseCurrentVersions(ctx context.Context, s *state.View) (err error) {
	whole := s
	if s.Scan == nil {
		whole, err = s.Store.Read(ctx)
		if err != nil {
			return err
		}
	}
	s.History.Reuse(whole.Scan)
	return nil
}

// refreshOpenWork lists the open work again in the missions that changed. It goes by the files, since after a merge no
// one commit tells all that is open.
func refreshOpenWork(ctx context.Context, s *state.View, c *metricsCache) error {
	var open []metrics.Change
	changed := map[string]bool{}
	err := s.History.Changed(ctx, c.head, s.Head.Commit, func(file string, m *mission.Mission) {
		changed[file] = true
		for i := 0; m != nil && m.Active() && i < len(m.Subtasks); i++ {
			if change := metrics.ChangeOf(m.ID, &m.Subtasks[i]); change.State.Open() {
				change.Source = file
				open = append(open, change.Interned())
			}
		}
	})
	c.head = s.Head.Commit
	c.open = append(slices.DeleteFunc(c.open, func(change metrics.Change) bool {
		return changed[change.Source]
	}), open...)
	return err
}
