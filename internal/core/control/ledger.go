package control

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"control-mision/internal/rules/budget"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
)

// runMemo follows the runs in the log, since the dispatcher asks on every wake.
// It is kept on disk too, so that a command reads only the commits that are new.
type runMemo struct {
	mu     sync.Mutex
	usage  *history.Usage
	summed []metrics.Run
	// saved is when this process last wrote the cache.
	saved time.Time
}

const (
	usageCache = "usage"
	// usageKey changes with the layout of history.Usage.
	usageKey = "2"
	// usageSaveEvery spares a daemon a write of the cache for each commit.
	usageSaveEvery = time.Minute
)

// read returns the runs on record, with those of commits still to be made. They must not be changed.
func (m *runMemo) read(ctx context.Context, s *Survey, pending ...history.Record) (budget.History, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.usage == nil {
		m.usage = &history.Usage{}
		if err := s.ws.ReadCache(usageCache, usageKey, m.usage.Pack); err != nil {
			m.usage = &history.Usage{}
		}
	}
	changed, err := m.usage.Update(ctx, s.ws.Repo, s.Head.Commit)
	if err != nil {
		return budget.History{}, err
	}
	if changed && time.Since(m.saved) > usageSaveEvery {
		s.ws.WriteCache(usageCache, usageKey, m.usage.Pack)
		m.saved = time.Now()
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
func (s *Survey) Runs(ctx context.Context, pending ...history.Record) ([]metrics.Run, error) {
	h, err := s.Store.runs.read(ctx, s, pending...)
	return h.Runs, err
}

// ledger sums what the runs on record have spent.
func (s *Survey) ledger(ctx context.Context) (*budget.Ledger, error) {
	h, err := s.Store.runs.read(ctx, s)
	if err != nil {
		return nil, err
	}
	return budget.Sum(h, s.Partners, s.Config, s.Store.Now()), nil
}

// A rest is a time for which a partner that failed is left alone. It is this machine's knowledge, and is not committed.
type rest struct {
	Until  time.Time
	Length time.Duration
	Reason string
}

const firstRest, lastRest = 2 * time.Minute, 6 * time.Hour

func (c *Control) restPath(name string) string {
	return filepath.Join(c.ws.PrivateDir(), "resting", name+".json")
}

func (c *Control) restOf(name string) (r rest) {
	readNote(c.restPath(name), &r) // a partner with no record is well
	return r
}

// NoteHealth rests a partner after a failure of its own, each time for longer. With no reason, it is well again.
func (c *Control) NoteHealth(name, reason string) {
	if reason == "" {
		_ = os.Remove(c.restPath(name))
		return
	}
	r := c.restOf(name)
	if !r.Until.After(c.Now()) { // runs that fail together are one failure
		r.Length = min(max(2*r.Length, firstRest), lastRest)
	}
	writeNote(c.restPath(name), rest{c.Now().Add(r.Length), r.Length, reason})
}

// down says which enabled partners cannot work now, and when the first of their rests ends.
func (c *Control) down(s *Survey) (reasons map[string]string, again time.Time) {
	reasons = map[string]string{}
	for _, p := range s.Partners {
		if !p.Enabled || p.Kind == partner.Human || p.Kind == partner.Outbox {
			continue
		}
		if err := c.absent(s, p); err != nil {
			reasons[p.Name] = err.Error()
		} else if r := c.restOf(p.Name); r.Until.After(c.Now()) {
			reasons[p.Name], again = fmt.Sprintf("%s (it is left alone until %s)",
				r.Reason, s.when(r.Until)), sooner(again, r.Until)
		}
	}
	return reasons, again
}

func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
