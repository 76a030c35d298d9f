package process

import (
	"context"
	"time"

	"control-mision/internal/base/i18n"
)

// The limits that stop a process.
var (
	ErrTimeout = i18n.Errorf("it ran past its time limit")
	ErrSilent  = i18n.Errorf("it was silent past the limit")
	ErrOutput  = i18n.Errorf("it wrote past the limit on output")
)

// A Watchdog ends a context when its time is up, or when nothing has been heard for too long.
type Watchdog struct {
	stop           context.CancelCauseFunc
	silence        time.Duration
	total, unheard *time.Timer
}

// StartWatchdog returns the context that it ends, with ErrTimeout or ErrSilent as the cause. Zero is no limit.
func StartWatchdog(ctx context.Context, timeout, silence time.Duration) (context.Context, *Watchdog) {
	ctx, stop := context.WithCancelCause(ctx)
	limit := func(d time.Duration, cause error) *time.Timer {
		if d <= 0 {
			return nil
		}
		return time.AfterFunc(d, func() { stop(i18n.Errorf("%w of %s", cause, d)) })
	}
	return ctx, &Watchdog{stop, silence, limit(timeout, ErrTimeout), limit(silence, ErrSilent)}
}

// Heard starts the count of silence again.
func (w *Watchdog) Heard() {
	if w.unheard != nil {
		w.unheard.Reset(w.silence)
	}
}

// Pause stops counting silence until something is heard.
func (w *Watchdog) Pause() {
	if w.unheard != nil {
		w.unheard.Stop()
	}
}

// Close ends the context, and releases the timers.
func (w *Watchdog) Close() {
	for _, timer := range []*time.Timer{w.total, w.unheard} {
		if timer != nil {
			timer.Stop()
		}
	}
	w.stop(nil)
}
