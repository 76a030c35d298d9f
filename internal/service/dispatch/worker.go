package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Worker does attempts that a dispatcher has claimed, in a clone of the workspace. It claims and settles nothing.
type Worker struct {
	// Dispatcher lends its means of running a partner here. Its own loops do not run.
	*Dispatcher
	Name string
	// Partners, if set, are the only ones that it takes orders for.
	Partners []string
	// Slots is how many attempts it runs at once for each partner. Zero is the config's concurrency.partner.
	Slots int

	// pulling is held through an exchange with the workspace's remote.
	pulling  sync.Mutex
	clusters []Cluster
	settings config.Temporal
	// posts has, for each partner that is being served, the way to stop.
	posts map[string]*post
	// said has the last thing that was logged on each topic.
	said map[string]string
}

type post struct {
	leave context.CancelFunc
	// ended gets the reason when it is no longer served.
	ended chan error
}

// busyPoll bounds how long an agent's messages, and answers to them, take to pass between clones.
const busyPoll = 5 * time.Second

// Serve works until the context ends, and then saves and sends the work under way.
// It fails only at the start, on a set-up that needs a person. After that it waits for whatever is wrong to pass.
func (w *Worker) Serve(ctx context.Context, ready func(*control.Duty)) error {
	w.posts, w.said = map[string]*post{}, map[string]string{}
	duty, err := w.Control.Duty(ctx)
	if fault, _ := control.Explain(err); err != nil && fault == control.Refused &&
		w.keepUp(ctx) == nil { // the clone may only be behind
		duty, err = w.Control.Duty(ctx)
	}
	if err == nil {
		err = w.dial(duty)
	}
	if err != nil {
		return err
	}
	defer func() {
		w.dismiss()
		w.work.Wait()
		for _, cluster := range w.clusters {
			cluster.Close()
		}
	}()
	ready(duty)
	for retry := time.Duration(0); ; {
		now, err := w.review(ctx)
		if ctx.Err() != nil {
			return nil
		}
		duty = cmp.Or(now, duty)
		wait := duty.Config.Timeouts.Poll
		w.say("worker", err)
		if err != nil {
			retry = min(max(2*retry, firstRetry), 15*time.Second)
			wait = retry
		} else if retry = 0; w.busy() || len(duty.Unable) > 0 {
			wait = min(wait, busyPoll)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-w.wake:
		case <-time.After(wait):
		}
	}
}

func (w *Worker) keepUp(ctx context.Context) error {
	w.pulling.Lock()
	defer w.pulling.Unlock()
	return w.Control.KeepUp(ctx)
}

func (w *Worker) dial(duty *control.Duty) error {
	if duty.Temporal == w.settings {
		return nil
	}
	cluster, err := w.Dial(duty.Temporal, w.Name)
	if err == nil {
		// The last one stays open, for the runs that came through it.
		w.clusters, w.settings = append(w.clusters, cluster), duty.Temporal
	}
	return err
}

// review looks at what is there, and asks for orders only where it could carry them out.
func (w *Worker) review(ctx context.Context) (*control.Duty, error) {
	behind := w.keepUp(ctx)
	unsent := errors.Join(w.stopSuperseded(ctx), w.sendOrphans(ctx))
	duty, err := w.Control.Duty(ctx)
	err = cmp.Or(behind, err)
	if err != nil || duty.Temporal != w.settings {
		w.dismiss()
	}
	if err == nil {
		err = w.dial(duty)
	}
	if err != nil {
		return nil, err
	}
	// Those that are serving already find the server again by themselves.
	if _, err := w.clusters[len(w.clusters)-1].Workers(ctx, "human"); err != nil {
		return duty, err
	}
	return duty, cmp.Or(w.staff(ctx, duty), unsent)
}

// able lists the partners to serve, and says why any other that was asked for is not.
func (w *Worker) able(duty *control.Duty) (names []string) {
	if len(duty.Partners) == 0 {
		w.say("partners", mission.Refuse(`enable one with "mision partner enable NAME" where the daemon runs`,
			"no partner is enabled"))
	}
	asked := w.Partners
	if len(asked) == 0 {
		asked = duty.Partners
	}
	for _, name := range asked {
		var err error
		if !slices.Contains(duty.Partners, name) {
			err = mission.Refuse("mision partner enable "+name, "the partner %s is not enabled", document.Quote(name))
		} else if reason := duty.Unable[name]; reason != "" {
			err = mission.Refuse("mision partner test "+name, "the partner %s cannot work here, as %s", name, reason)
		} else {
			names = append(names, name)
		}
		w.say("partner "+name, err)
	}
	return names
}

// dismiss stops taking orders. Runs under way go on.
func (w *Worker) dismiss() {
	for _, p := range w.posts {
		p.leave()
	}
	clear(w.posts)
}

// staff starts and stops taking each partner's orders. Runs under way go on.
func (w *Worker) staff(ctx context.Context, duty *control.Duty) (failure error) {
	able := w.able(duty)
	for name, p := range w.posts {
		select {
		case err := <-p.ended:
			failure, able = errors.Join(failure, err), slices.DeleteFunc(able, func(other string) bool { return other == name })
		default:
		}
		if !slices.Contains(able, name) {
			p.leave()
			delete(w.posts, name)
		}
	}
	for _, name := range able {
		if w.posts[name] == nil {
			w.posts[name] = w.open(ctx, name, max(cmp.Or(w.Slots, duty.Config.Concurrency.Partner), 1))
		}
	}
	return failure
}

func (w *Worker) open(ctx context.Context, partner string, slots int) *post {
	serving, leave := context.WithCancel(ctx)
	p, cluster := &post{leave, make(chan error, 1)}, w.clusters[len(w.clusters)-1]
	w.Log.Info(fmt.Sprintf("taking attempts for %s, %d at a time", partner, slots), "partner", partner, "slots", slots)
	w.work.Go(func() {
		p.ended <- cluster.Serve(serving, partner, slots, func(ordered context.Context, order Order, step func(string)) Fate {
			if order.Partner != partner || serving.Err() != nil {
				return Declined
			}
			ordered, stop := context.WithCancel(ordered)
			defer stop()
			defer context.AfterFunc(ctx, stop)()
			return w.carryOut(ordered, order, step)
		})
		if serving.Err() == nil {
			w.Wake()
		}
	})
	return p
}

// say logs what is wrong on a topic when that changes.
func (w *Worker) say(topic string, err error) {
	if err == nil {
		delete(w.said, topic)
	} else if _, hint := control.Explain(err); w.said[topic] != err.Error() {
		w.said[topic] = err.Error()
		w.Log.Warn("waiting: "+err.Error(), "hint", hint)
	}
}
