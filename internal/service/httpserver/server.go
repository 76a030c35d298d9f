// Package httpserver is the daemon's HTTP server and its authentication. The dashboard, the REST API and the webhook
// add their routes to it.
package httpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

// DefaultAddress is tried first, and then the ports after it.
const DefaultAddress = "127.0.0.1:8000"

const defaultPort, portsToTry = 8000, 100

const (
	maxConnections = 512
	// maxStreams is well below maxConnections, so that streams never take every connection.
	maxStreams = 128
	// MaxBody is the largest request body that a Gate admits.
	MaxBody = 1 << 20
	// requestTimeout is how long a request may take, unless it is a stream.
	requestTimeout = time.Minute
)

// A Server answers on one address.
type Server struct {
	// Mux takes the routes of the front ends, before Serve is called. Each is open to anyone unless a Gate guards it.
	Mux *http.ServeMux

	listener net.Listener
	// host is the host part of the address, as it was given to Listen.
	host  string
	ready atomic.Bool
}

// Listen binds an address. With none, it takes the first free port from DefaultAddress on.
func Listen(ctx context.Context, address string) (*Server, error) {
	candidates := []string{address}
	if address == "" {
		candidates = nil
		for i := range portsToTry {
			candidates = append(candidates, fmt.Sprintf("127.0.0.1:%d", defaultPort+i))
		}
	}
	s := &Server{Mux: http.NewServeMux()}
	s.host, _, _ = net.SplitHostPort(address) // listening reports a malformed address
	s.Mux.HandleFunc("GET /healthz", s.health)
	var err error
	for _, candidate := range candidates {
		s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", candidate)
		if err == nil {
			return s, nil
		}
	}
	return nil, err
}

// URL is where the server answers.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Exposed reports whether other machines may be able to reach the server.
func (s *Server) Exposed() bool {
	address, ok := s.listener.Addr().(*net.TCPAddr)
	return !ok || !address.IP.IsLoopback()
}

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
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: requestTimeout + 10*time.Second,
		IdleTimeout: 2 * time.Minute,
	}
	unlink := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer unlink()
	err := server.Serve(netutil.LimitListener(s.listener, maxConnections))
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
