package dispatch

import (
	"context"
	"sync"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

// An executor gets one claimed attempt done: an attempt does it here, and an errand has a worker do it.
type executor interface {
	// execute returns the run's record, for the core to settle. With an error, the run's folder stays for a later look.
	execute(ctx context.Context, landing *turn) (*control.RunRecord, error)
}

// A turn is a run's place in the line for its mission's branch. It is held until the result is settled. A nil one never waits.
type turn struct {
	line *sync.Mutex
	held bool
}

func (t *turn) take() {
	if t != nil && !t.held {
		t.line.Lock()
		t.held = true
	}
}

func (t *turn) leave() {
	if t.held {
		t.line.Unlock()
	}
}

// An Order is all that a worker is sent. It only names things that are in git, so the server's history holds no prompt, code or secret.
type Order struct {
	control.Claim
	// Previous is the subtask's last run, whose work this one takes over.
	Previous string `json:"previous,omitempty"`
	// Base is the branch that work starts from, where the config names none.
	Base string `json:"base,omitempty"`
	// After, if set, is this run's own record. Its work is done, and is only to be merged with the branch and checked again.
	After  gitrepo.ID `json:"after,omitempty"`
	Limits Limits     `json:"limits"`
}

// Limits bound the wait for a worker, the work, and a worker's silence.
type Limits struct {
	Queue     time.Duration `json:"queue"`
	Work      time.Duration `json:"work"`
	Heartbeat time.Duration `json:"heartbeat"`
}

// Pulse is how often a worker is heard from, and so how soon it hears of a cancellation.
func (l Limits) Pulse() time.Duration { return max(l.Heartbeat/10, 100*time.Millisecond) }

// A Fate is how an order ended. What came of the work itself is in git.
type Fate string

// The fates.
const (
	// Recorded means that a worker has pushed the run's record.
	Recorded Fate = "recorded"
	// Declined and Untaken mean that nothing ran: workers would not take it, or none came for it.
	Declined Fate = "declined"
	Untaken  Fate = "untaken"
	// Lost means that a worker had it, and may have left no record.
	Lost Fate = "lost"
)

// Work does an order on a worker, and tells of each step.
type Work func(ctx context.Context, order Order, step func(string)) Fate

// A Cluster carries orders from dispatchers to workers. An error means that its server could not be asked.
type Cluster interface {
	// Start sends an order, unless it has been sent already.
	Start(ctx context.Context, order Order) error
	// Wait returns when an order has ended, and tells where it is meanwhile. If the context ends first, the order goes on.
	Wait(ctx context.Context, order Order, news func(control.Progress)) (Fate, error)
	Cancel(ctx context.Context, order Order) error
	// Workers names those that have lately asked for a partner's orders.
	Workers(ctx context.Context, partner string) ([]string, error)
	// Serve takes a partner's orders, so many at once, until the context ends. It then waits for those under way.
	Serve(ctx context.Context, partner string, slots int, work Work) error
	Close()
}

// Dial makes a cluster's client, under this process's name. It does not wait for the server.
type Dial func(settings config.Temporal, name string) (Cluster, error)
