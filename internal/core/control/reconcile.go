// Package control has the two jobs that span the other packages of the core: Reconcile and Sync.
package control

import (
	"context"
	"errors"
	"slices"

	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
)

// Reconcile is one pass of the rules. It looks at what is there, whatever woke
// it, so a second pass commits nothing. If a timer waits for a fetch, it
// fetches, unless it is the daemon's pass: the daemon has a loop for that.
func Reconcile(ctx context.Context, c *state.Store, debouncer *reconcile.Debouncer) (*reconcile.Report, error) {
	return reconcileWith(ctx, c, passOptions{debouncer: debouncer, mayFetch: debouncer == nil})
}

type passOptions struct {
	debouncer *reconcile.Debouncer
	mayFetch  bool
}

func reconcileWith(ctx context.Context, c *state.Store, opts passOptions) (*reconcile.Report, error) {
	report := &reconcile.Report{}
	last, err := tryPass(ctx, c, opts, report, true)
	if errors.Is(err, errRunsEnded) {
		// A run that ended in time comes before the timeout of its claim.
		made, failures := runs.RecordFinished(ctx, last)
		report.Add(made)
		last, err = tryPass(ctx, c, opts, report, false)
		report.Add(nil, failures...)
	}
	if err == nil && last != nil {
		pollOutside(ctx, last, opts.debouncer, report)
		report.Pending = new(schedule.PendingIn(last))
		report.Unmerged = slices.ContainsFunc(last.Items, func(it *state.Item) bool {
			return !it.Invalid() && it.Current.AwaitsMerge()
		})
	}
	return report, err
}

var errRunsEnded = errors.New("runs may have ended")

// tryPass is the transaction of one pass. It returns its last view, or nil if it could only validate.
func tryPass(
	ctx context.Context, c *state.Store, opts passOptions, report *reconcile.Report, runsFirst bool,
) (last *state.View, err error) {
	err = txn.Update(ctx, c, txn.Options{NoView: true}, func(tx *txn.Tx) error {
		tx, mayCommit, err := reconcile.Validate(ctx, tx, report)
		if err != nil || !mayCommit {
			return err
		}
		if runsFirst &&
			slices.ContainsFunc(tx.View.Active(), func(task *state.Task) bool { return !c.Local.RunIsLive(task.Run) }) {
			last = tx.View
			return errRunsEnded
		}
		tx, err = reconcile.Run(ctx, tx, opts.debouncer, report)
		if err != nil {
			return err
		}
		if report.Waiting != nil && opts.mayFetch {
			if err := gitsync.PullForTimers(ctx, tx); err != nil {
				return err
			}
		}
		c.TimersHeld.Store(report.Waiting != nil)
		last = tx.View
		return nil
	})
	return last, err
}

// pollOutside does what waits on the world outside the mission files. Each part is a transaction of its own.
func pollOutside(ctx context.Context, s *state.View, debouncer *reconcile.Debouncer, report *reconcile.Report) {
	runs.CollectReports(ctx, s, debouncer, report)
	if s.Dispatches() {
		runs.DelegateOrders(ctx, s, report)
	}
	report.Add(runs.NoticeMerges(ctx, s, debouncer == nil))
}
