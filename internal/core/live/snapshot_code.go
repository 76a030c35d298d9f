package live

import (
	"context"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

// Changes is a mission's work, open for reading. Close it after use.
type Changes struct {
	*coderepo.WorkDiff
	Code  *coderepo.Repo
	Proof coderepo.Proof
}

// Close closes the repository.
func (c *Changes) Close() { c.Code.Close() }

// Changes finds a mission's work. It is nil if there is none yet. It fetches only work that this clone lacks, since a
// page asks again at every change of the workspace.
func (s *Snapshot) Changes(ctx context.Context, it *state.Item) (c *Changes, err error) {
	own, m := s.fork(), it.Current
	if !m.HasRuns() {
		return nil, nil
	}
	c = &Changes{}
	c.Code, err = coderepo.Open(own, m)
	if err != nil {
		return nil, err
	}
	fetch := m.Work != "" && m.MergedAt.IsZero() && !c.Code.HasCommit(gitrepo.ID(m.Work))
	c.WorkDiff, err = c.Code.FindWork(ctx, own, it, fetch)
	if err == nil {
		c.Proof, err = coderepo.LastProof(ctx, own, it)
	}
	if err != nil || c.Commit == "" && len(c.Saved) == 0 {
		c.Close()
		return nil, err
	}
	return c, nil
}

// AwaitingReview lists the alerts of the missions that await their merge.
func (s *Snapshot) AwaitingReview() (alerts []state.Alert) {
	for i := range s.Status.Alerts {
		if alert := &s.Status.Alerts[i]; alert.Merge != nil {
			alerts = append(alerts, *alert)
		}
	}
	return alerts
}
