// Package backoff gives the delay before a retry, which doubles with each failure up to a limit.
package backoff

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// jitter keeps processes that failed together from retrying together.
const jitter = 0.2

// A Backoff is a series of delays. Jitter shortens each by up to a third, so none passes the limit.
type Backoff struct{ series backoff.ExponentialBackOff }

// New returns a series that starts at first.
func New(first, limit time.Duration) *Backoff {
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval: first, MaxInterval: limit, Multiplier: 2, RandomizationFactor: jitter,
	}}
}

// Next returns the delay after one more failure.
func (b *Backoff) Next() time.Duration {
	return time.Duration(float64(b.series.NextBackOff()) / (1 + jitter))
}

// After returns the next delay after an error. After a success it returns zero, and starts the series again.
func (b *Backoff) After(err error) time.Duration {
	if err == nil {
		b.series.Reset()
		return 0
	}
	return b.Next()
}

// Exact returns the delay after a number of failures, with no jitter. It is for a delay that is stored or shown,
// which every process must work out alike.
func Exact(first, limit time.Duration, failures int) time.Duration {
	series := backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: limit, Multiplier: 2}
	for range min(failures-1, 63) { // no duration can double more often
		series.NextBackOff()
	}
	return series.NextBackOff()
}

// Sleep waits for a delay. If the context ends first, it returns the context's error.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
