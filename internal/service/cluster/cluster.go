// Package cluster is the contract between a dispatcher, its workers and the server that connects them.
// Programs of different versions exchange these types as JSON, so their stored names and values never change.
package cluster

import (
	"context"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/localdata"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

// A WorkRequest asks a worker to do one attempt. It only names things that are in git, so the server's history holds
// no prompt, code or secret.
type WorkRequest struct {
	coderepo.Claim
	// Previous is the subtask's last run, whose work this one takes over.
	Previous string `json:"previous,omitempty"`
	// Base is the branch that work starts from, where the config names none.
	Base string `json:"base,omitempty"`
	// Recheck, if set, is the commit of this run's own record. Its work is done, and is only to be merged with the
	// branch and checked again.
	Recheck gitrepo.ID `json:"after,omitempty"`
	Limits  Limits     `json:"limits"`
}

// Limits bound the wait for a worker, the work, and a worker's silence.
type Limits struct {
	Queue     time.Duration `json:"queue"`
	Work      time.Duration `json:"work"`
	Heartbeat time.Duration `json:"heartbeat"`
}

// HeartbeatInterval is how often a worker sends a heartbeat, and so how soon it learns of a cancellation.
func (l Limits) HeartbeatInterval() time.Duration { return max(l.Heartbeat/10, 100*time.Millisecond) }

// A DeliveryStatus is how a request ended. The result of the work itself is in git.
type DeliveryStatus string

// The delivery statuses.
const (
	Recorded DeliveryStatus = "recorded" // a worker has pushed the run's record
	Declined DeliveryStatus = "declined" // the workers would not take it, so nothing ran
	Untaken  DeliveryStatus = "untaken"  // no worker was free, so nothing ran
	Lost     DeliveryStatus = "lost"     // a worker had it, and may have left no record
)

// A Handler does a request on a worker. It calls onStep as each step starts.
type Handler func(ctx context.Context, request WorkRequest, onStep func(string)) DeliveryStatus

// A Client carries requests from dispatchers to workers. An error means that the server could not be asked.
type Client interface {
	// Start sends a request, unless it has been sent already.
	Start(ctx context.Context, request WorkRequest) error
	// Wait returns when a request has ended. If the context ends first, the request goes on.
	Wait(ctx context.Context, request WorkRequest, onProgress func(localdata.Progress)) (DeliveryStatus, error)
	Cancel(ctx context.Context, request WorkRequest) error
	// Workers names those that are alive, and poll for a partner's requests.
	Workers(ctx context.Context, partner string) ([]string, error)
	// Serve takes a partner's requests, up to slots at once, until the context ends. It then waits for those under way.
	Serve(ctx context.Context, partner string, slots int, handler Handler) error
	Close()
}

// Dial makes a client, under this process's name. It does not wait for the server.
type Dial func(settings config.Temporal, name string) (Client, error)

// Ping checks that the server answers, by asking about a queue that no worker serves.
func Ping(ctx context.Context, client Client) error {
	_, err := client.Workers(ctx, "human")
	return err
}
