package state

import (
	"context"
	"sync"
	"time"

	"control-mision/internal/rules/budget"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/store/history"
)

// usageMemo follows the runs in the log, since the dispatcher asks on every wake.
type usageMemo struct {
	mu     sync.Mutex
	usage  history.Usage
	summed []metrics.Run
}

// read returns the runs on record, with those of commits still to be made. They must not be changed.
func (m *usageMemo) read(ctx context.Context, s *View, pending ...history.Record) (budget.History, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed, err := m.usage.Update(ctx, s.Workspace, s.Head.Commit)
	if err != nil {
		return budget.History{}, err
	}
	if changed || m.summed == nil {
		m.summed = m.usage.Runs()
	}
	h := budget.History{Runs: m.summed, Shallow: m.usage.Shallow}
	if len(pending) > 0 {
		h.Runs = m.usage.Runs(pending...)
	}
	return h, nil
}

// Runs lists the runs on record, oldest first, with those of commits still to be made. They must not be changed.
func (s *View) Runs(ctx context.Context, pending ...history.Record) ([]metrics.Run, error) {
	h, err := s.Store.runs.read(ctx, s, pending...)
	return h.Runs, err
}

// Ledger sums what the runs on record have spent.
func (s *View) Ledger(ctx context.Context) (*budget.Ledger, error) {
	h, err := s.Store.runs.read(ctx, s)
	if err != nil {
		return nil, err
	}
	return budget.Sum(h, s.Partners, s.Config, s.Store.Now()), nil
}

// Earliest returns the earlier of two times, of which a zero one does not count.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
