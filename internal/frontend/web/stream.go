package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and finds the clients that have gone.
	heartbeat = 15 * time.Second
	// patience is how long a client may leave an event unread.
	patience = 10 * time.Second
)

// An Event is one server-sent event. None of its parts has a line end.
type Event struct{ ID, Name, Data string }

// Stream sends what next returns, until that fails or the client goes. Next waits for news, until its context ends.
// The request must have come through a gate.
func Stream(w http.ResponseWriter, r *http.Request, next func(context.Context) ([]Event, error)) {
	v := visitOf(r)
	select {
	case v.gate.streams <- struct{}{}:
		defer func() { <-v.gate.streams }()
	default:
		w.Header().Set("Retry-After", "5")
		Refuse(w, http.StatusServiceUnavailable, "too many streams are open", "close one, or try again later")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	connection := http.NewResponseController(w)
	send := func(text string) bool {
		_ = connection.SetWriteDeadline(time.Now().Add(patience)) // the write reports a closed connection
		_, err := io.WriteString(w, text)
		return err == nil && connection.Flush() == nil
	}
	for open := send("retry: 500\n\n"); open && r.Method != http.MethodHead; {
		ctx, cancel := context.WithTimeout(v.unbounded, heartbeat)
		events, err := next(ctx)
		quiet := errors.Is(ctx.Err(), context.DeadlineExceeded)
		cancel()
		open = err == nil || quiet && send(": still here\n\n")
		for _, e := range events {
			text := "event: " + e.Name + "\ndata: " + e.Data + "\n\n"
			if e.ID != "" {
				text = "id: " + e.ID + "\n" + text
			}
			open = open && send(text)
		}
	}
}
