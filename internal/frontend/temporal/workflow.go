package temporal

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"control-mision/internal/service/cluster"
	"control-mision/internal/store/gitrepo"
)

// The names under which histories know the workflow and its activity. Runs under way outlive an upgrade, so a
// change to the workflow's steps needs a new name.
const workflowName, activityName = "mision.attempt", "mision.work"

// A result says which of a run's requests it answers, as they share one workflow id.
type result struct {
	Fate  cluster.DeliveryStatus `json:"fate"`
	After gitrepo.ID             `json:"after,omitempty"`
}

// offers is how often a request is offered, in case another worker will take it.
const offers = 5

// attempt never runs a request twice: git counts attempts, and the next one needs a claim and a budget of its own.
func (c *connection) attempt(ctx workflow.Context, request cluster.WorkRequest) (result, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: c.queueOf(request.Partner), WaitForCancellation: true,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
		ScheduleToStartTimeout: request.Limits.Queue, StartToCloseTimeout: request.Limits.Work + request.Limits.Heartbeat,
		HeartbeatTimeout: request.Limits.Heartbeat,
	})
	r := result{After: request.Recheck}
	for offer := 1; ; offer++ {
		err := workflow.ExecuteActivity(ctx, activityName, request).Get(ctx, &r.Fate)
		// The activity itself never fails as cancelled, so that one was still in its queue.
		if timeout, ok := errors.AsType[*temporal.TimeoutError](err); temporal.IsCanceledError(err) ||
			ok && timeout.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
			r.Fate = cluster.Untaken
		} else if err != nil {
			r.Fate = cluster.Lost
		}
		if r.Fate != cluster.Declined || offer == offers || workflow.Sleep(ctx, time.Second) != nil {
			return r, nil //nolint:nilerr // a failure is a fate
		}
	}
}
