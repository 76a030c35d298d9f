// Package worker is the loop that does, in a clone of the workspace, the attempts that a dispatcher has claimed.
// It claims nothing and changes no mission: it pushes each run's record, and the dispatcher acts on that.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/base/wakeup"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/runs"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/localrun"
)

// A Worker takes requests from a cluster. Set its exported fields before it serves.
type Worker struct {
	Name string
	// Partners, if set, are the only ones that it takes requests for.
	Partners []string
	// Slots is how many attempts it runs at once for each partner. Zero is the config's concurrency.partner.
	Slots int
	Dial  cluster.Dial

	host  *localrun.Host
	wake  wakeup.Signal
	tasks sync.WaitGroup
	// syncing is held through an exchange with the workspace's remote.
	syncing sync.Mutex
	// client was dialled with settings.
	client   cluster.Client
	settings config.Temporal
	// clients also has the earlier ones, which stay open for the runs that came through them.
	clients []cluster.Client
	// pollers has one for each partner that is being served.
	pollers map[string]*poller
}

// A poller takes one partner's requests, in the background.
type poller struct {
	stop context.CancelFunc
	// ended gets the reason when it has stopped.
	ended chan error
}

// busyPoll bounds how long an agent's messages, and answers to them, take to pass between clones.
const busyPoll = 5 * time.Second

// Serve works until the context ends, and then saves and pushes the work under way. It calls ready once it has started.
// It fails only at the start, on a set-up that needs a person. After that it waits for whatever is wrong to pass.
func (w *Worker) Serve(ctx context.Context, host *localrun.Host, ready func(*runs.WorkerSetup)) error {
	w.host = host
	w.wake = wakeup.New()
	w.pollers = map[string]*poller{}
	setup, err := w.firstSetup(ctx)
	if err != nil {
		return err
	}
	if err := w.connect(setup.Temporal); err != nil {
		return err
	}
	defer w.shutDown()
	ready(setup)
	retry := backoff.New(time.Second, 15*time.Second)
	for {
		current, err := w.tick(ctx)
		if ctx.Err() != nil {
			return nil
		}
		setup = cmp.Or(current, setup)
		w.logProblem("worker", err)
		delay := retry.After(err)
		if err == nil {
			delay = w.pollInterval(setup)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-w.wake:
		case <-time.After(delay):
		}
	}
}

// firstSetup reads the worker's set-up. If that is refused it syncs and reads again, as the clone may only be behind.
func (w *Worker) firstSetup(ctx context.Context) (*runs.WorkerSetup, error) {
	setup, err := runs.ReadWorkerSetup(ctx, w.host.Store)
	if class, _ := fault.Explain(err); err == nil || class != fault.Refused {
		return setup, err
	}
	if syncErr := w.sync(ctx); syncErr != nil {
		return nil, err
	}
	return runs.ReadWorkerSetup(ctx, w.host.Store)
}

func (w *Worker) pollInterval(setup *runs.WorkerSetup) time.Duration {
	if w.host.Busy() || len(setup.Unable) > 0 {
		return min(setup.Config.Timeouts.Poll, busyPoll)
	}
	return setup.Config.Timeouts.Poll
}

func (w *Worker) shutDown() {
	w.stopPollers()
	w.tasks.Wait()
	for _, client := range w.clients {
		client.Close()
	}
}

func (w *Worker) sync(ctx context.Context) error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	return gitsync.KeepUp(ctx, w.host.Store)
}

// connect dials the server, unless the current client has these settings.
func (w *Worker) connect(settings config.Temporal) error {
	if settings == w.settings {
		return nil
	}
	client, err := w.Dial(settings, w.Name)
	if err != nil {
		return err
	}
	w.client, w.settings = client, settings
	w.clients = append(w.clients, client)
	return nil
}

// tick syncs the clone, tidies up after runs, and polls for requests only where the worker could do them.
// It returns the set-up, if that could be read.
func (w *Worker) tick(ctx context.Context) (*runs.WorkerSetup, error) {
	syncErr := w.sync(ctx)
	stopErr := w.host.StopSuperseded(ctx)
	orphanErr := w.pushOrphans(ctx)
	setup, err := runs.ReadWorkerSetup(ctx, w.host.Store)
	if err := cmp.Or(syncErr, err); err != nil {
		w.stopPollers()
		return nil, err
	}
	if setup.Temporal != w.settings {
		w.stopPollers()
	}
	if err := w.connect(setup.Temporal); err != nil {
		return nil, err
	}
	// The pollers that have started stay, as they find the server again by themselves.
	if err := cluster.Ping(ctx, w.client); err != nil {
		return setup, err
	}
	pollErr := w.updatePollers(ctx, setup)
	return setup, cmp.Or(pollErr, errors.Join(stopErr, orphanErr))
}

// usablePartners lists the partners to serve, and logs why any other that was asked for is left out.
func (w *Worker) usablePartners(setup *runs.WorkerSetup) (names []string) {
	if len(setup.Partners) == 0 {
		w.logProblem("partners", mission.Refuse(`enable one with "mision partner enable NAME" where the daemon runs`,
			"no partner is enabled"))
	}
	asked := w.Partners
	if len(asked) == 0 {
		asked = setup.Partners
	}
	for _, name := range asked {
		var err error
		if !slices.Contains(setup.Partners, name) {
			err = mission.Refuse(
				i18n.Textf("mision partner enable %s", name),
				"the partner %s is not enabled",
				document.Quote(name),
			)
		} else if reason := setup.Unable[name]; reason != "" {
			err = mission.Refuse(
				i18n.Textf("mision partner test %s", name),
				"the partner %s cannot work here, as %s",
				name,
				reason,
			)
		} else {
			names = append(names, name)
		}
		w.logProblem("partner "+name, err)
	}
	return names
}

// stopPollers stops taking requests. Runs under way go on.
func (w *Worker) stopPollers() {
	for _, p := range w.pollers {
		p.stop()
	}
	clear(w.pollers)
}

// updatePollers leaves a poller for each usable partner. It returns the errors of those that have failed, which the
// next call starts again.
func (w *Worker) updatePollers(ctx context.Context, setup *runs.WorkerSetup) error {
	var errs []error
	wanted := w.usablePartners(setup)
	for name, p := range w.pollers {
		select {
		case err := <-p.ended:
			errs = append(errs, err)
			wanted = slices.DeleteFunc(wanted, func(other string) bool { return other == name })
		default:
		}
		if !slices.Contains(wanted, name) {
			p.stop()
			delete(w.pollers, name)
		}
	}
	slots := max(cmp.Or(w.Slots, setup.Config.Concurrency.Partner), 1)
	for _, name := range wanted {
		if w.pollers[name] == nil {
			w.pollers[name] = w.startPoller(ctx, name, slots)
		}
	}
	return errors.Join(errs...)
}

func (w *Worker) startPoller(ctx context.Context, partner string, slots int) *poller {
	pollCtx, stop := context.WithCancel(ctx)
	handler := func(runCtx context.Context, request cluster.WorkRequest, onStep func(string)) cluster.DeliveryStatus {
		if request.Partner != partner || pollCtx.Err() != nil {
			return cluster.Declined
		}
		// A run outlasts its poller, but not the worker.
		runCtx, cancel := context.WithCancel(runCtx)
		defer cancel()
		unlink := context.AfterFunc(ctx, cancel)
		defer unlink()
		return w.handle(runCtx, request, onStep)
	}
	w.host.Log.Info(fmt.Sprintf("taking attempts for %s, %d at a time", partner, slots),
		"partner", partner, "slots", slots)
	p := &poller{stop: stop, ended: make(chan error, 1)}
	client := w.client
	w.tasks.Go(func() {
		p.ended <- client.Serve(pollCtx, partner, slots, handler)
		if pollCtx.Err() == nil {
			w.wake.Send()
		}
	})
	return p
}

// logProblem logs what is wrong on a topic, when that changes.
func (w *Worker) logProblem(topic string, err error) { w.host.Log.SetError(topic, "waiting: ", err) }
