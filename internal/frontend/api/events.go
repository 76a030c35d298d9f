package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"control-mision/internal/core/live"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/gitrepo"
)

type eventsInput struct {
	Since  string `query:"since" doc:"The commit after which to start; by default, the newest"`
	LastID string `header:"Last-Event-ID" doc:"The same, as a client sends it when it reconnects"`
}

func (a *API) addEvents() {
	route(a, huma.Operation{
		OperationID: "events",
		Method:      http.MethodGet,
		Path:        "/events",
		Summary:     "Follow the log, as server-sent events",
		Description: `A "log" event is an entry of the log. "head" ends a batch, and "reset" says that the history was rewritten. An event's id is a commit from which to go on.`,
		Responses: map[string]*huma.Response{
			"200": {
				Description: "The stream",
				Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
			},
		},
	}, func(ctx context.Context, in *eventsInput) (*huma.StreamResponse, error) {
		s, err := a.Live.Read(ctx)
		if err != nil {
			return nil, err
		}
		f := &eventCursor{live: a.Live, at: s.Head.Commit}
		if since := cmp.Or(in.LastID, in.Since); since != "" {
			// A client that reconnects gives up on an error, so it is told in the stream.
			f.at, err = s.Resolve(since)
			if err != nil && in.LastID == "" {
				return nil, err
			}
		}
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			httpserver.Stream(w, r, f.next)
		}}, nil
	})
}

// An eventCursor is one client's place in the history. It is empty if that is not known.
type eventCursor struct {
	live    *live.Live
	at      gitrepo.ID
	started bool
}

func commitEvent(name string, commit gitrepo.ID) httpserver.Event {
	return httpserver.Event{ID: string(commit), Name: name, Data: fmt.Sprintf(`{"commit":%q}`, commit)}
}

func (f *eventCursor) next(ctx context.Context) (events []httpserver.Event, err error) {
	if !f.started && f.at != "" {
		f.started = true
		return []httpserver.Event{commitEvent("head", f.at)}, nil
	}
	s, err := f.live.AwaitCommit(ctx, f.at)
	if err != nil {
		return nil, err
	}
	from := f.at
	if from == "" {
		f.at, f.started = s.Head.Commit, true
		return []httpserver.Event{commitEvent("reset", f.at)}, nil
	}
	// A long history may take longer than a heartbeat, and would then start over for ever.
	entries, err := s.Since(context.WithoutCancel(ctx), from)
	f.at = s.Head.Commit
	if errors.Is(err, live.ErrDiverged) {
		return []httpserver.Event{commitEvent("reset", f.at)}, nil
	} else if err != nil {
		f.at = from
		return nil, err
	}
	for i, e := range entries {
		data, _ := json.Marshal(e) // it is plain data
		event := httpserver.Event{Name: "log", Data: string(data)}
		// Only a commit's last entry has its id, so a client that is cut off halfway gets the commit again.
		if i == len(entries)-1 || entries[i+1].Commit != e.Commit {
			event.ID = string(e.Commit)
		}
		events = append(events, event)
	}
	return append(events, commitEvent("head", f.at)), nil
}
