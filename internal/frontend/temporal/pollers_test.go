//go:build unix

package temporal

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/config"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// The server is real. Only the clock that judges its answer is moved, to save the wait.
func TestAStoppedWorkerIsGoneWhileTheServerStillListsIt(t *testing.T) {
	settings := config.Temporal{Address: e2e.StartTemporal(t).Address, Namespace: "default", Queue: "q"}
	dial := func(name string) *connection {
		client, err := Dial(settings, name)
		testbed.Must(t, err)
		t.Cleanup(client.Close)
		return client.(*connection)
	}
	workersAt := func(now time.Time) []string {
		c := dial("daemon")
		c.pollers.now = func() time.Time { return now }
		names, err := c.Workers(t.Context(), "script")
		testbed.Must(t, err)
		return names
	}

	started := time.Now()
	w1, daemon := dial("w1"), dial("daemon")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := w1.Serve(ctx, "script", 1, nil); err != nil {
			t.Error(err)
		}
	})
	testbed.Eventually(t, "the worker to poll", func() bool {
		names, _ := daemon.Workers(t.Context(), "script")
		return len(names) > 0
	})
	stop()
	serving.Wait()

	if names := workersAt(time.Now().Add(2 * time.Minute)); len(names) != 0 {
		t.Errorf("two minutes after its last poll, the workers are %q", names)
	}
	if names := workersAt(started.Add(70 * time.Second)); !slices.Equal(names, []string{"w1"}) {
		t.Errorf("within the longest poll, the workers are %q", names)
	}
}

func TestWorkersAreToldApartWhenTheClocksDisagree(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, 0, time.Hour} {
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var elapsed time.Duration
		tracker := pollerTracker{now: func() time.Time { return start.Add(elapsed + skew) }}
		for ; elapsed < 5*time.Minute; elapsed += 15 * time.Second {
			names := tracker.live("script", map[string]time.Time{
				"alive": start.Add(elapsed.Truncate(time.Minute)), "dead": start,
			})
			if elapsed >= time.Minute && !slices.Contains(names, "alive") ||
				elapsed >= pollerTimeout && slices.Contains(names, "dead") {
				t.Errorf("with a skew of %s, the workers after %s are %q", skew, elapsed, names)
			}
		}
	}
}
