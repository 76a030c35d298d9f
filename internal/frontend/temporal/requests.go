package temporal

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"control-mision/internal/core/localdata"
	"control-mision/internal/service/cluster"
)

func workflowID(request cluster.WorkRequest) string { return request.Task.String() + "/" + request.Run }

// newWorker also returns where the reason goes if the SDK gives up on the server.
func (c *connection) newWorker(queue string, options worker.Options) (worker.Worker, <-chan error) {
	failed := make(chan error, 1)
	options.OnFatalError = func(err error) {
		select {
		case failed <- err:
		default:
		}
	}
	return worker.New(c.client, queue, options), failed
}

// decide sees that this process runs the workflows.
func (c *connection) decide() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.decider != nil && len(c.failed) == 0 {
		return nil
	}
	w, failed := c.newWorker(c.Queue, worker.Options{LocalActivityWorkerOnly: true})
	w.RegisterWorkflowWithOptions(c.attempt, workflow.RegisterOptions{Name: workflowName})
	if err := w.Start(); err != nil {
		return err
	}
	c.decider, c.failed = w, failed
	return nil
}

// abandonedAfter ends a workflow whose dispatcher never came back. One that does come later finds the record in git.
const abandonedAfter = 24 * time.Hour

func (c *connection) Start(ctx context.Context, request cluster.WorkRequest) error {
	if err := c.decide(); err != nil {
		return c.explain(err)
	}
	options := client.StartWorkflowOptions{
		ID: workflowID(request), TaskQueue: c.Queue, WorkflowExecutionTimeout: request.Limits.Work + abandonedAfter,
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	if request.Recheck != "" { // merging and checking spends nothing, and may be repeated
		options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	// For an id that is taken, the SDK returns the workflow that has it.
	_, err := c.client.ExecuteWorkflow(ctx, options, workflowName, request)
	return c.explain(err)
}

func (c *connection) Cancel(ctx context.Context, request cluster.WorkRequest) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := c.client.CancelWorkflow(ctx, workflowID(request), ""); !notFound(err) {
		return c.explain(err)
	}
	return nil
}

func notFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}

func (c *connection) Wait(
	ctx context.Context, request cluster.WorkRequest, news func(localdata.Progress),
) (cluster.DeliveryStatus, error) {
	for {
		r, err := c.await(ctx, request, news)
		// The first: it was terminated, or timed out. The second: the server has lost it.
		if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); ended || notFound(err) {
			return cluster.Lost, nil
		} else if err != nil {
			return "", c.explain(err)
		}
		if request.Recheck == "" || r.After == request.Recheck {
			return r.Fate, nil
		}
		// That was the run's earlier request, which was still open when this one was sent.
		if err := c.Start(ctx, request); err != nil {
			return "", err
		}
	}
}

// await also looks in on the activity, which is how it learns that the server has gone: the SDK would wait on.
func (c *connection) await(
	ctx context.Context,
	request cluster.WorkRequest,
	news func(localdata.Progress),
) (result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var r result
	ended := make(chan error, 1)
	go func() { ended <- c.client.GetWorkflow(ctx, workflowID(request), "").Get(ctx, &r) }()
	for pause := min(time.Second, request.Limits.HeartbeatInterval()); ; pause = min(2*pause, request.Limits.HeartbeatInterval()) {
		if err := c.decide(); err != nil {
			return result{}, err
		}
		select {
		case err := <-ended:
			return r, err
		case <-time.After(pause):
		}
		progress, err := c.look(ctx, request)
		if err != nil {
			return result{}, err
		}
		news(progress)
	}
}

func (c *connection) look(ctx context.Context, request cluster.WorkRequest) (p localdata.Progress, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	described, err := c.client.WorkflowService().DescribeWorkflowExecution(ctx,
		&workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: c.Namespace, Execution: &common.WorkflowExecution{WorkflowId: workflowID(request)},
		})
	for _, pending := range described.GetPendingActivities() {
		p.Worker = pending.GetLastWorkerIdentity()
		_ = converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(),
			&p.Step) // there is none before the first heartbeat
	}
	return p, err
}
