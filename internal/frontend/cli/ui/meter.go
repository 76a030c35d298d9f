package ui

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// A Meter shows on a terminal how far some work has got, once it has taken a second.
type Meter struct {
	// w is nil for anything but a terminal.
	w io.Writer

	mu           sync.Mutex
	began, heard time.Time
	drawn        time.Time
}

// NewMeter returns a meter, which shows nothing unless w is a terminal.
func NewMeter(w io.Writer, terminal bool) *Meter {
	if !terminal {
		return &Meter{}
	}
	return &Meter{w: w}
}

// Show may be called from any goroutine.
func (m *Meter) Show(what string, done int) {
	if m.w == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.Sub(m.heard) > 5*time.Second { // this is other work, in a process that lives long
		m.began = now
	}
	m.heard = now
	if now.Sub(m.began) > time.Second && now.Sub(m.drawn) > 100*time.Millisecond {
		m.drawn = now
		_, _ = fmt.Fprintf(m.w, "\x1b[K%s: %d\r", what, done) // it is only a courtesy
	}
}

// Before returns a writer that first wipes the meter's line.
func (m *Meter) Before(w io.Writer) io.Writer { return wiper{m, w} }

type wiper struct {
	meter *Meter
	w     io.Writer
}

func (w wiper) Write(data []byte) (int, error) {
	w.meter.Clear()
	return w.w.Write(data)
}

// Clear erases the meter's line.
func (m *Meter) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.drawn.IsZero() {
		m.drawn = time.Time{}
		_, _ = io.WriteString(m.w, "\x1b[K") // as above
	}
}
