// Package wakeup tells a loop that it has work to look at.
package wakeup

// A Signal wakes the loop that receives from it. Several that are sent while the loop is busy count as one.
type Signal chan struct{}

// New returns a signal that has not been sent.
func New() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
