package dispatch

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/schedule"
	"control-mision/internal/rules/config"
	"control-mision/internal/service/cluster"
)

// A workerPool is a dispatcher's connection to the cluster, and what it knows of the workers. It keeps listing them,
// so that no subtask is claimed for a partner that has none.
type workerPool struct {
	// listing is held while the server is asked, and guards last.
	listing sync.Mutex
	last    localdata.WorkerList

	mu     sync.Mutex
	wanted schedule.WorkerConfig
	// client was dialled with settings. It is nil while there is no server to ask.
	client   cluster.Client
	settings config.Temporal
}

func (p *workerPool) currentClient() cluster.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.client
}

// replaceClient closes the client that it replaces.
func (p *workerPool) replaceClient(client cluster.Client, settings config.Temporal) {
	p.mu.Lock()
	old := p.client
	p.client, p.settings = client, settings
	p.mu.Unlock()
	if old != nil {
		old.Close()
	}
}

func (p *workerPool) lastList() localdata.WorkerList {
	p.listing.Lock()
	defer p.listing.Unlock()
	return p.last
}

// RefreshWorkers lists the workers if the config's server or partners have changed. With the local executor it does nothing.
func (d *Dispatcher) RefreshWorkers(ctx context.Context) error {
	wanted, err := schedule.ReadWorkerConfig(ctx, d.host.Store)
	if err != nil {
		return err
	}
	d.workers.mu.Lock()
	before := d.workers.wanted
	d.workers.wanted = wanted
	d.workers.mu.Unlock()
	if before.Temporal != wanted.Temporal || !slices.Equal(before.Partners, wanted.Partners) {
		d.listWorkers(ctx)
	}
	return ctx.Err()
}

// Close ends the connection to the cluster, if there is one.
func (d *Dispatcher) Close() { d.workers.replaceClient(nil, config.Temporal{}) }

// The workers are listed at the short interval while some partner has none, and otherwise at the long one.
const shortListInterval, longListInterval = time.Second, 15 * time.Second

// watchWorkers keeps the list of workers fresh in the background. stop also closes the connection.
func (d *Dispatcher) watchWorkers(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var loop sync.WaitGroup
	loop.Go(func() {
		for {
			last := d.workers.lastList()
			if err := backoff.Sleep(ctx, shortListInterval); err != nil {
				return
			}
			if !last.Full() || time.Since(last.At) > longListInterval {
				d.listWorkers(ctx)
			}
		}
	})
	return func() {
		cancel()
		loop.Wait()
		d.Close()
	}
}

// listWorkers asks the server for the workers, and saves the answer. If that has changed, it logs it and wakes the loop.
func (d *Dispatcher) listWorkers(ctx context.Context) {
	p := &d.workers
	p.listing.Lock()
	defer p.listing.Unlock()
	p.mu.Lock()
	wanted := p.wanted
	p.mu.Unlock()
	if !wanted.Remote() {
		p.last = localdata.WorkerList{}
		return
	}
	workers, err := p.askServer(ctx, wanted, d.Dial)
	if ctx.Err() != nil {
		return
	}
	before := p.last
	p.last = localdata.WorkerList{At: time.Now(), Workers: workers}
	if err != nil {
		_, hint := fault.Explain(err)
		p.last.Trouble = &fault.External{Message: i18n.Of(err), Hint: hint}
	}
	d.host.Store.Local.Workers().Write(p.last)
	if (before.Trouble == nil) == (err == nil) && maps.EqualFunc(before.Workers, workers, slices.Equal) {
		return
	}
	if problem := p.last.Problem(); problem != nil {
		d.host.Log.Warn("runs wait: "+problem.Message.String(), "hint", problem.Hint)
	} else if len(workers) > 0 {
		d.host.Log.Info("workers: " + p.last.String())
	}
	d.Wake()
}

// askServer returns the names of each partner's workers. It dials first if the settings have changed.
func (p *workerPool) askServer(
	ctx context.Context, wanted schedule.WorkerConfig, dial cluster.Dial,
) (workers map[string][]string, err error) {
	client := p.currentClient()
	if client == nil || p.settings != wanted.Temporal {
		if dial == nil {
			return nil, errors.New("this process has no client for Temporal")
		}
		hostname, _ := os.Hostname() // it is only a label
		client, err = dial(wanted.Temporal, hostname)
		p.replaceClient(client, wanted.Temporal)
		if err != nil {
			return nil, err
		}
	}
	if len(wanted.Partners) == 0 { // the server is still worth asking, as a test of the set-up
		return nil, cluster.Ping(ctx, client)
	}
	workers = map[string][]string{}
	for _, partner := range wanted.Partners {
		workers[partner], err = client.Workers(ctx, partner)
		if err != nil {
			return nil, err
		}
	}
	return workers, nil
}
