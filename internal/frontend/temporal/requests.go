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

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/localdata"
	"control-mision/internal/service/cluster"
)

func workflowID(request cluster.WorkRequest) string { return request.Task.String() + "/" + request.Run }

// newWorker returns an SDK worker, and a channel that gets the reason if it gives up on the server.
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

// ensureWorkflowWorker starts the SDK worker that runs the workflows, unless it is running.
func (c *connection) ensureWorkflowWorker() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workflowWorker != nil && len(c.workflowWorkerFailed) == 0 {
		return nil
	}
	w, failed := c.newWorker(c.Queue, worker.Options{LocalActivityWorkerOnly: true})
	w.RegisterWorkflowWithOptions(c.attemptWorkflow, workflow.RegisterOptions{Name: workflowName})
	if err := w.Start(); err != nil {
		return err
	}
	c.workflowWorker, c.workflowWorkerFailed = w, failed
	return nil
}

// abandonedAfter ends a workflow whose dispatcher never came back. One that does come later finds the record in git.
const abandonedAfter = 24 * time.Hour

func (c *connection) Start(ctx context.Context, request cluster.WorkRequest) error {
	if err := c.ensureWorkflowWorker(); err != nil {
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
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// For an id that is taken, the SDK returns the workflow that has it.
	_, err := c.client.ExecuteWorkflow(ctx, options, workflowName, request)
	return c.explain(err)
}

func (c *connection) Cancel(ctx context.Context, request cluster.WorkRequest) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := c.client.CancelWorkflow(ctx, workflowID(request), "")
	if notFound(err) {
		return nil
	}
	return c.explain(err)
}

func notFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}

func (c *connection) Wait(
	ctx context.Context, request cluster.WorkRequest, onProgress func(localdata.Progress),
) (cluster.DeliveryStatus, error) {
	for {
		r, err := c.await(ctx, request, onProgress)
		_, terminated := errors.AsType[*temporal.WorkflowExecutionError](err) // or timed out
		if terminated || notFound(err) {
			return cluster.Lost, nil
		}
		if err != nil {
			return "", c.explain(err)
		}
		if request.Recheck == "" || r.Recheck == request.Recheck {
			return r.Status, nil
		}
		// That was the run's earlier request, which was still open when this one was sent.
		if err := c.Start(ctx, request); err != nil {
			return "", err
		}
	}
}

// await waits for a workflow's result, and meanwhile asks for its progress. That is also how it learns that the server
// has gone, as the SDK would wait on.
func (c *connection) await(
	ctx context.Context, request cluster.WorkRequest, onProgress func(localdata.Progress),
) (result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var r result
	ended := make(chan error, 1)
	go func() { ended <- c.client.GetWorkflow(ctx, workflowID(request), "").Get(ctx, &r) }()
	interval := request.Limits.HeartbeatInterval()
	delays := backoff.New(min(time.Second, interval), interval)
	for {
		if err := c.ensureWorkflowWorker(); err != nil {
			return result{}, err
		}
		select {
		case err := <-ended:
			return r, err
		case <-time.After(delays.Next()):
		}
		progress, err := c.progressOf(ctx, request)
		if err != nil {
			return result{}, err
		}
		onProgress(progress)
	}
}

// progressOf returns the worker that has a request, and the step in its last heartbeat.
func (c *connection) progressOf(ctx context.Context, request cluster.WorkRequest) (p localdata.Progress, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := c.client.WorkflowService().DescribeWorkflowExecution(ctx,
		&workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: c.Namespace, Execution: &common.WorkflowExecution{WorkflowId: workflowID(request)},
		})
	for _, pending := range described.GetPendingActivities() {
		p.Worker = pending.GetLastWorkerIdentity()
		// There is no step before the first heartbeat.
		_ = converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &p.Step)
	}
	return p, err
}
