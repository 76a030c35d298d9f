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

// A result is what the workflow returns. Recheck says which of a run's requests it answers, as they share one
// workflow id.
type result struct {
	Status  cluster.DeliveryStatus `json:"fate"`
	Recheck gitrepo.ID             `json:"after,omitempty"`
}

// maxOffers is how often a declined request is offered, in case another worker will take it.
const maxOffers = 5

// attemptWorkflow offers a request to the workers. It never has one run twice: git counts attempts, and the next one
// needs a claim and a budget of its own.
func (c *connection) attemptWorkflow(ctx workflow.Context, request cluster.WorkRequest) (result, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: c.queueOf(request.Partner), WaitForCancellation: true,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
		ScheduleToStartTimeout: request.Limits.Queue, StartToCloseTimeout: request.Limits.Work + request.Limits.Heartbeat,
		HeartbeatTimeout: request.Limits.Heartbeat,
	})
	r := result{Recheck: request.Recheck}
	for offer := 1; ; offer++ {
		err := workflow.ExecuteActivity(ctx, activityName, request).Get(ctx, &r.Status)
		if err != nil {
			r.Status = statusOfFailure(err)
		}
		if r.Status != cluster.Declined || offer == maxOffers {
			return r, nil
		}
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return r, nil //nolint:nilerr // a request that is cancelled here stays declined
		}
	}
}

// statusOfFailure tells whether an activity that failed had reached a worker.
func statusOfFailure(err error) cluster.DeliveryStatus {
	timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
	// The activity itself never fails as cancelled, so a cancelled one was still in its queue.
	if temporal.IsCanceledError(err) || timedOut && timeout.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
		return cluster.Untaken
	}
	return cluster.Lost
}
