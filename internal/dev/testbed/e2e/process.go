//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

// A Process is a program that runs in the background until it is stopped or its test ends.
type Process struct {
	T          testing.TB
	cmd        *exec.Cmd
	outputFile string
	exited     chan struct{}
}

// Start starts a program in a folder, with env added to the environment. The end of its output is shown if the test
// fails, and a data race that it reports fails the test.
func Start(dir *testbed.Dir, env []string, argv ...string) *Process {
	t := dir.T
	t.Helper()
	output, err := os.Create(testbed.NewDir(t).Path("output"))
	testbed.Must(t, err)
	defer output.Close()

	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir.Root
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = output, output
	// The test's end sends SIGTERM rather than SIGKILL. The program then writes its coverage, and waits for its
	// children, which would otherwise write to folders that are being removed.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	testbed.Must(t, cmd.Start())

	p := &Process{T: t, cmd: cmd, outputFile: output.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	t.Cleanup(func() {
		<-p.exited
		printed := p.Output()
		if strings.Contains(printed, "DATA RACE") {
			t.Errorf("%s in %s met a data race:\n%s", argv, dir.Root, printed)
		} else if t.Failed() {
			t.Logf("%s in %s printed:\n%s", argv, dir.Root, printed[max(0, len(printed)-20_000):])
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what the process has printed so far, on both streams.
func (p *Process) Output() string {
	data, _ := os.ReadFile(p.outputFile) // Start made the file
	return string(data)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed a text. It returns the process, so that calls can be chained.
func (p *Process) Await(text string) *Process {
	p.T.Helper()
	p.AwaitMatch(regexp.QuoteMeta(text))
	return p
}

// AwaitMatch waits until the output matches a regular expression, and returns the match and its groups.
func (p *Process) AwaitMatch(pattern string) []string {
	p.T.Helper()
	re := regexp.MustCompile(pattern)
	testbed.Eventually(p.T, "the process to print "+pattern, func() bool {
		return p.Exited() || re.MatchString(p.Output())
	})
	match := re.FindStringSubmatch(p.Output())
	if match == nil {
		p.T.Fatalf("the process ended, and never printed %s", pattern)
	}
	return match
}

// Signal sends a signal, and does not wait.
func (p *Process) Signal(signal syscall.Signal) {
	p.T.Helper()
	testbed.Must(p.T, p.cmd.Process.Signal(signal))
}

// StopWith sends a signal, waits for the process to end, and returns its exit code.
func (p *Process) StopWith(signal syscall.Signal) int {
	p.T.Helper()
	p.Signal(signal)
	testbed.Eventually(p.T, "the process to end", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and fails the test unless the process exits with 0.
func (p *Process) Stop() {
	p.T.Helper()
	if code := p.StopWith(syscall.SIGTERM); code != 0 {
		p.T.Fatalf("the process was asked to stop, and exited with %d", code)
	}
}

// Kill sends SIGKILL, and waits for the process to end.
func (p *Process) Kill() {
	p.T.Helper()
	p.StopWith(syscall.SIGKILL)
}

// lastPort is the port that FreeAddress tried last. Each test binary starts at a different one.
var lastPort atomic.Int32

// FreeAddress returns host:port with a port on which nothing listens. The port is below those that the system hands
// out, so no other connection takes it before its server starts, or while that is down.
func FreeAddress(t testing.TB, host string) string {
	t.Helper()
	lastPort.CompareAndSwap(0, int32(20000+os.Getpid()%500*20))
	var address string
	testbed.Eventually(t, "a free port", func() bool {
		address = net.JoinHostPort(host, fmt.Sprint(lastPort.Add(1)))
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}
