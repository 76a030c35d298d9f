// Package web is the daemon's HTTP server.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// DefaultAddress is tried first, and then the ports after it.
const DefaultAddress = "127.0.0.1:8000"

const defaultPort, portsToTry = 8000, 100

// A Server answers on one address.
type Server struct {
	// Mux takes the routes of other doors, before Serve.
	Mux *http.ServeMux

	listener net.Listener
	ready    atomic.Bool
}

// Listen takes an address or, with none, the first free port from the default.
func Listen(ctx context.Context, address string) (*Server, error) {
	candidates := []string{address}
	if address == "" {
		candidates = nil
		for i := range portsToTry {
			candidates = append(candidates, fmt.Sprintf("127.0.0.1:%d", defaultPort+i))
		}
	}
	s := &Server{Mux: http.NewServeMux()}
	s.Mux.HandleFunc("GET /healthz", s.health)
	var err error
	for _, candidate := range candidates {
		if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", candidate); err == nil {
			return s, nil
		}
	}
	return nil, err
}

// URL is where the server answers.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Ready makes /healthz answer 200.
func (s *Server) Ready() { s.ready.Store(true) }

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if !s.ready.Load() {
		http.Error(w, "starting", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the client may have gone
}

// Serve answers until the context ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: s.Mux, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
