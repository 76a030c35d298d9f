package backoff

import (
	"context"
	"errors"
	"io"
	"math"
	"testing"
	"time"
)

func TestExactDoublesUpToTheLimit(t *testing.T) {
	for failures, want := range map[int]time.Duration{-1: 3, 0: 3, 1: 3, 2: 6, 3: 12, 4: 20, math.MaxInt: 20} {
		if got := Exact(3*time.Second, 20*time.Second, failures); got != want*time.Second {
			t.Errorf("after %d failures: got %s, want %s", failures, got, want*time.Second)
		}
	}
}

func TestJitterOnlyShortensADelay(t *testing.T) {
	b := New(time.Second, time.Minute)
	seen := map[time.Duration]bool{}
	for failures := 1; failures < 100; failures++ {
		got, exact := b.After(io.EOF), Exact(time.Second, time.Minute, failures)
		if got > exact || got < exact*66/100 {
			t.Errorf("after %d failures: got %s for %s", failures, got, exact)
		}
		seen[got] = true
	}
	if len(seen) < 50 {
		t.Errorf("only %d different delays", len(seen))
	}
	if got := b.After(nil); got != 0 {
		t.Errorf("after a success: got %s", got)
	}
	if got := b.Next(); got > time.Second {
		t.Errorf("a success did not restart the series: got %s", got)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
