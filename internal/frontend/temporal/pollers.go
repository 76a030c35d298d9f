package temporal

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"control-mision/internal/base/document"
)

// pollerTimeout is how long after its last poll a worker counts as gone. The server lists it for five minutes.
// It notes only the start of each poll, and holds a poll for 60 seconds, which the SDK cuts short at 70.
const pollerTimeout = 90 * time.Second

// Workers names those that have polled a partner's queue within pollerTimeout. A worker whose slots are full stops
// polling for activities. It goes on polling for workflow tasks, of which a partner's queue has none, so both count.
func (c *connection) Workers(ctx context.Context, partner string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	lastPolls := map[string]time.Time{}
	for _, kind := range []enums.TaskQueueType{enums.TASK_QUEUE_TYPE_WORKFLOW, enums.TASK_QUEUE_TYPE_ACTIVITY} {
		// The SDK's own call would retry until the deadline, and then report only that.
		queue, err := c.client.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: c.Namespace, TaskQueueType: kind,
			TaskQueue: &taskqueue.TaskQueue{Name: c.queueOf(partner), Kind: enums.TASK_QUEUE_KIND_NORMAL},
		})
		if err != nil {
			return nil, c.explain(err)
		}
		for _, poller := range queue.GetPollers() {
			name := document.Shorten(poller.GetIdentity(), 100)
			if at := poller.GetLastAccessTime().AsTime(); at.After(lastPolls[name]) {
				lastPolls[name] = at
			}
		}
	}
	return c.pollers.live(partner, lastPolls), nil
}

// A pollerTracker tells live workers from dead ones, by the times of their polls. Those are on the server's clock, so
// it believes only the first that it sees of each worker, and dates every later poll by its own clock.
type pollerTracker struct {
	now func() time.Time

	mu sync.Mutex
	// seen has the last listing for each partner, by worker.
	seen map[string]map[string]lastPoll
}

// A lastPoll is the time of a worker's latest poll, on each clock.
type lastPoll struct{ server, local time.Time }

// live takes the server's time of each worker's last poll, and returns the sorted names of those that are alive.
func (t *pollerTracker) live(partner string, lastPolls map[string]time.Time) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	names := []string{}
	listing := map[string]lastPoll{}
	for name, at := range lastPolls {
		poll, known := t.seen[partner][name]
		if !known && at.Before(now) {
			poll = lastPoll{server: at, local: at}
		} else if at.After(poll.server) {
			poll = lastPoll{server: at, local: now}
		}
		listing[name] = poll
		if now.Sub(poll.local) < pollerTimeout {
			names = append(names, name)
		}
	}
	if t.seen == nil {
		t.seen = map[string]map[string]lastPoll{}
	}
	t.seen[partner] = listing
	slices.Sort(names)
	return names
}
