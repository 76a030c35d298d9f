package httpserver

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
	// writeTimeout is how long a client may leave an event unread.
	writeTimeout = 10 * time.Second
)

// An Event is one server-sent event. None of its parts has a line end.
type Event struct{ ID, Name, Data string }

// Stream sends server-sent events until next fails, the client goes or its credential ends. Next should block until
// it has events or its context ends. The request must have come through a Gate.
func Stream(w http.ResponseWriter, r *http.Request, next func(context.Context) ([]Event, error)) {
	info := infoOf(r)
	select {
	case info.gate.streams <- struct{}{}:
		defer func() { <-info.gate.streams }()
	default:
		w.Header().Set("Retry-After", "5")
		Refuse(w, http.StatusServiceUnavailable, "too many streams are open", "close one, or try again later")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	connection := http.NewResponseController(w)
	send := func(text string) error {
		_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout)) // the write reports a closed connection
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return connection.Flush()
	}
	err := send("retry: 500\n\n")
	if err != nil || r.Method == http.MethodHead {
		return
	}
	for {
		ctx, cancel := context.WithTimeout(info.untimed, heartbeat)
		events, err := next(ctx)
		idle := errors.Is(ctx.Err(), context.DeadlineExceeded)
		cancel()
		if _, _, ok := info.gate.credential(r); !ok {
			return
		}
		if err != nil && idle {
			err = send(": still here\n\n")
		}
		if err != nil {
			return
		}
		for _, event := range events {
			if err := send(event.encode()); err != nil {
				return
			}
		}
	}
}

func (e Event) encode() string {
	text := "event: " + e.Name + "\ndata: " + e.Data + "\n\n"
	if e.ID != "" {
		return "id: " + e.ID + "\n" + text
	}
	return text
}
