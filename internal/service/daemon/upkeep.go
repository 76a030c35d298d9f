package daemon

import (
	"context"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/runs"
	"control-mision/internal/store/gitrepo"
)

const (
	// upkeepEvery is the pause between two rounds of upkeep, while commits are being made.
	upkeepEvery = time.Minute
	// fullUpkeepEvery is how often a round starts afresh, with or without a commit, as records also expire with age.
	fullUpkeepEvery = 24 * time.Hour
)

// runUpkeep removes what runs leave behind. It is apart from the passes, so that it delays no save.
func (d *Daemon) runUpkeep(ctx context.Context) {
	var upkeep runs.Upkeep
	var doneAt gitrepo.ID
	var began time.Time
	for {
		if time.Since(began) > fullUpkeepEvery {
			upkeep, doneAt, began = runs.Upkeep{}, "", time.Now()
		}
		head, _ := d.Store.Workspace.Head() // the pass reports one that cannot be read
		if head.Commit != doneAt && runs.MayDispatch(d.Store) {
			doneAt = head.Commit
			if err := upkeep.Run(ctx, d.Store); ctx.Err() == nil {
				d.log.SetError("upkeep", "old runs are not removed yet: ", err)
			}
		}
		if err := backoff.Sleep(ctx, upkeepEvery); err != nil {
			return
		}
	}
}
