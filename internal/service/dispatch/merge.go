package dispatch

import (
	"context"
	"fmt"
	"time"

	"control-mision/internal/service/merger"
)

// startMerges starts the automatic merges that are due, unless some are under way. It returns when more may be.
func (d *Dispatcher) startMerges(ctx context.Context) (next time.Time, err error) {
	if d.merging.Load() {
		return next, nil
	}
	due, next, err := merger.Due(ctx, d.host.Store, d.Only)
	if len(due) == 0 {
		return next, err
	}
	d.merging.Store(true)
	d.tasks.Go(func() {
		mg := &merger.Merger{Store: d.host.Store, MergePull: d.MergePull}
		outcomes, err := mg.MergeDue(ctx, due)
		for _, outcome := range outcomes {
			d.logMerge(outcome)
		}
		if err != nil {
			d.logFailure(ctx, err)
		} else if !d.inDaemon {
			d.syncResult(ctx)
		}
		d.merging.Store(false)
		if err == nil {
			d.Wake()
		}
	})
	return next, nil
}

func (d *Dispatcher) logMerge(outcome merger.Outcome) {
	d.host.Log.Commits(outcome.Commits)
	for _, remark := range outcome.Remarks {
		d.host.Log.Warn(fmt.Sprintf("%s: %s", outcome.Mission, remark))
	}
	d.host.Log.SetError("merge "+string(outcome.Mission), fmt.Sprintf("the merge of %s: ", outcome.Mission), outcome.Err)
}
