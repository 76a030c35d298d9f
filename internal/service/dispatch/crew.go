package dispatch

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
)

// A crew is a dispatcher's link to the workers. It keeps asking who is there, so that nothing is claimed for nobody.
type crew struct {
	// calling is held through a roll call, and guards the last one.
	calling sync.Mutex
	last    control.RollCall

	mu       sync.Mutex
	wanted   control.Staffing
	settings config.Temporal
	link     Cluster
}

// cluster is nil while there is none to ask.
func (c *crew) cluster() Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// want returns the staffing that was wanted before.
func (c *crew) want(st control.Staffing) (before control.Staffing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, c.wanted = c.wanted, st
	return before
}

func (c *crew) staffing() control.Staffing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wanted
}

func (c *crew) replace(link Cluster, settings config.Temporal) {
	c.mu.Lock()
	old := c.link
	c.link, c.settings = link, settings
	c.mu.Unlock()
	if old != nil {
		old.Close()
	}
}

// Muster takes a roll call if the workspace asks for other workers than it did. With the local executor it does nothing.
func (d *Dispatcher) Muster(ctx context.Context) error {
	st, err := d.Control.Staffing(ctx)
	if err != nil {
		return err
	}
	if before := d.crew.want(st); before.Temporal != st.Temporal || !slices.Equal(before.Partners, st.Partners) {
		d.callRoll(ctx)
	}
	return ctx.Err()
}

// Close ends the link to the workers, if there is one.
func (d *Dispatcher) Close() { d.crew.replace(nil, config.Temporal{}) }

// The pauses between roll calls, with every partner served and without.
const rollWhenFull, rollWhenShort = 15 * time.Second, time.Second

// keepRoll takes roll calls until the function that it returns is called.
func (d *Dispatcher) keepRoll(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var loop sync.WaitGroup
	loop.Go(func() {
		for last := d.lastRoll(); sleep(ctx, rollWhenShort); last = d.lastRoll() {
			if !last.Full() || time.Since(last.At) > rollWhenFull {
				d.callRoll(ctx)
			}
		}
	})
	return func() {
		cancel()
		loop.Wait()
		d.Close()
	}
}

func (d *Dispatcher) lastRoll() control.RollCall {
	d.crew.calling.Lock()
	defer d.crew.calling.Unlock()
	return d.crew.last
}

func (d *Dispatcher) callRoll(ctx context.Context) {
	d.crew.calling.Lock()
	defer d.crew.calling.Unlock()
	st, before := d.crew.staffing(), d.crew.last
	if !st.Remote() {
		d.crew.last = control.RollCall{}
		return
	}
	workers, err := d.askRoll(ctx, st)
	if ctx.Err() != nil {
		return
	}
	roll := control.RollCall{At: time.Now(), Workers: workers}
	if err != nil {
		_, hint := control.Explain(err)
		roll.Trouble = &control.SyncError{Message: err.Error(), Hint: hint}
	}
	d.crew.last = roll
	d.Control.NoteRollCall(roll)
	if (before.Trouble == nil) == (err == nil) && maps.EqualFunc(before.Workers, workers, slices.Equal) {
		return
	}
	if trouble := roll.Lack(); trouble != nil {
		d.Log.Warn("runs wait: "+trouble.Message, "hint", trouble.Hint)
	} else if len(workers) > 0 {
		d.Log.Info("workers: " + roll.String())
	}
	d.Wake()
}

func (d *Dispatcher) askRoll(ctx context.Context, st control.Staffing) (map[string][]string, error) {
	if d.crew.cluster() == nil || d.crew.settings != st.Temporal {
		if d.Dial == nil {
			return nil, errors.New("this process has no client for Temporal")
		}
		host, _ := os.Hostname() // it is only a label
		link, err := d.Dial(st.Temporal, host)
		d.crew.replace(link, st.Temporal)
		if err != nil {
			return nil, err
		}
	}
	if len(st.Partners) == 0 { // the server is still worth asking, as a test of the set-up
		_, err := d.crew.cluster().Workers(ctx, "human")
		return nil, err
	}
	workers := map[string][]string{}
	for _, name := range st.Partners {
		names, err := d.crew.cluster().Workers(ctx, name)
		if err != nil {
			return nil, err
		}
		workers[name] = names
	}
	return workers, nil
}
