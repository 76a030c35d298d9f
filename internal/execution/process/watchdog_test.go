package process

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWatchdogEndsItsContextAtTheFirstLimit(t *testing.T) {
	for name, c := range map[string]struct {
		// halfway is done after 30 seconds.
		halfway func(*Watchdog)
		after   time.Duration
		cause   error
	}{
		"silent": {func(*Watchdog) {}, time.Minute, ErrSilent},
		"heard":  {(*Watchdog).Heard, 90 * time.Second, ErrSilent},
		"paused": {(*Watchdog).Pause, time.Hour, ErrTimeout},
		"closed": {(*Watchdog).Close, 30 * time.Second, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now() // on the test's own clock
				ctx, watchdog := StartWatchdog(t.Context(), time.Hour, time.Minute)
				defer watchdog.Close()
				time.AfterFunc(30*time.Second, func() { c.halfway(watchdog) })
				<-ctx.Done()
				if after, cause := time.Since(start), context.Cause(ctx); after != c.after || !errors.Is(cause, c.cause) {
					t.Errorf("it ended after %s with %v", after, cause)
				}
			})
		})
	}
}
