package temporal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"control-mision/internal/service/cluster"
)

// untilDone is a limit that no run reaches: a worker that stops asking for requests finishes those that it has.
const untilDone = 365 * 24 * time.Hour

func (c *connection) Serve(ctx context.Context, partner string, slots int, handler cluster.Handler) error {
	w, failed := c.newWorker(c.queueOf(partner),
		worker.Options{MaxConcurrentActivityExecutionSize: slots, WorkerStopTimeout: untilDone})
	w.RegisterActivityWithOptions(func(ctx context.Context, request cluster.WorkRequest) (cluster.DeliveryStatus, error) {
		return c.perform(ctx, request, handler), nil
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

// perform sends its own heartbeats. The SDK's would stop the work at the first one that cannot reach the server,
// and the work needs only git.
func (c *connection) perform(
	ctx context.Context,
	request cluster.WorkRequest,
	handler cluster.Handler,
) cluster.DeliveryStatus {
	var step atomic.Pointer[string]
	step.Store(new("fetching the claim"))
	working, stop := context.WithCancel(ctx)
	defer stop()
	// The beats outlast a cancellation, while the work is saved.
	beating, done := context.WithCancel(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer done()
	heart.Go(func() {
		for {
			select {
			case <-beating.Done():
				return
			case <-time.After(request.Limits.HeartbeatInterval()):
			}
			beat, cancel := context.WithTimeout(beating, askTimeout)
			if err := c.client.RecordActivityHeartbeat(beat, activity.GetInfo(ctx).TaskToken,
				*step.Load()); temporal.IsCanceledError(err) || notFound(err) {
				stop()
			}
			cancel()
		}
	})
	return handler(working, request, func(words string) { step.Store(&words) })
}
