package cli

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// A meter shows on a terminal how far some work has got, once it has taken a second.
type meter struct {
	// w is nil for anything but a terminal.
	w io.Writer

	mu           sync.Mutex
	began, heard time.Time
	drawn        time.Time
}

func newMeter(w io.Writer, terminal bool) *meter {
	if !terminal {
		return &meter{}
	}
	return &meter{w: w}
}

// show may be called from any goroutine.
func (m *meter) show(what string, done int) {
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

// before returns a writer that first wipes the meter's line.
func (m *meter) before(w io.Writer) io.Writer { return wiper{m, w} }

type wiper struct {
	meter *meter
	w     io.Writer
}

func (w wiper) Write(data []byte) (int, error) {
	w.meter.wipe()
	return w.w.Write(data)
}

func (m *meter) wipe() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.drawn.IsZero() {
		m.drawn = time.Time{}
		_, _ = io.WriteString(m.w, "\x1b[K") // as above
	}
}
