//go:build unix

package e2e

import (
	"net"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

// A TemporalServer is a real Temporal development server. Its database survives a restart.
type TemporalServer struct {
	*Process
	dir     *testbed.Dir
	Address string
}

// StartTemporal starts a server on loopback, until the test ends.
func StartTemporal(t testing.TB) *TemporalServer {
	t.Helper()
	testbed.Need(t, "temporal")
	s := &TemporalServer{dir: testbed.NewDir(t), Address: FreeAddress(t, "127.0.0.1")}
	s.Start()
	return s
}

// Start starts the server, or starts it again after it was stopped.
// It tries three times, as the server picks its other ports before it binds them, and sometimes loses one.
func (s *TemporalServer) Start() {
	s.dir.T.Helper()
	_, port, _ := net.SplitHostPort(s.Address)
	for range 3 {
		s.Process = Start(s.dir, nil, "temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1",
			"--port="+port, "--db-filename=temporal.db", "--dynamic-config-value=frontend.enableServerVersionCheck=false")
		testbed.Eventually(s.T, "the server", func() bool {
			return s.Exited() || strings.Contains(s.Output(), "Temporal Server:")
		})
		if !s.Exited() {
			return
		}
	}
	s.T.Fatal("the server does not start")
}

// RunCLI runs Temporal's own command line against the server.
func (s *TemporalServer) RunCLI(dir *testbed.Dir, args ...string) string {
	dir.T.Helper()
	return dir.Run("temporal", append(args, "--address="+s.Address, "--output=json")...)
}
