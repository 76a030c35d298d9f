package temporal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"control-mision/internal/base/backoff"
	"control-mision/internal/service/cluster"
)

// untilDone is a limit that no run reaches: a worker that stops asking for requests finishes those that it has.
const untilDone = 365 * 24 * time.Hour

func (c *connection) Serve(ctx context.Context, partner string, slots int, handler cluster.Handler) error {
	w, failed := c.newWorker(c.queueOf(partner),
		worker.Options{MaxConcurrentActivityExecutionSize: slots, WorkerStopTimeout: untilDone})
	w.RegisterActivityWithOptions(func(ctx context.Context, request cluster.WorkRequest) (cluster.DeliveryStatus, error) {
		return c.runActivity(ctx, request, handler), nil
	}, activity.RegisterOptions{Name: activityName})
	if err := w.Start(); err != nil {
		return c.explain(err)
	}
	defer w.Stop()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return c.explain(err)
	}
}

// runActivity calls the handler, and sends heartbeats meanwhile. It does not use the SDK's heartbeats, which would
// stop the work at the first one that cannot reach the server, when the work needs only git.
func (c *connection) runActivity(
	ctx context.Context, request cluster.WorkRequest, handler cluster.Handler,
) cluster.DeliveryStatus {
	var step atomic.Pointer[string]
	step.Store(new("fetching the claim"))
	workCtx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	// The heartbeats outlast a cancellation, while the work is saved.
	heartbeatCtx, stopHeartbeats := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	defer stopHeartbeats()
	heartbeats.Go(func() {
		for {
			if err := backoff.Sleep(heartbeatCtx, request.Limits.HeartbeatInterval()); err != nil {
				return
			}
			err := c.sendHeartbeat(heartbeatCtx, *step.Load())
			if temporal.IsCanceledError(err) || notFound(err) {
				stopWork()
			}
		}
	})
	return handler(workCtx, request, func(name string) { step.Store(&name) })
}

// sendHeartbeat needs the context of an activity.
func (c *connection) sendHeartbeat(ctx context.Context, step string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.client.RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken, step)
}
