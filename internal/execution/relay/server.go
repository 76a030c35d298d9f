package relay

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
)

// A Program is what a server runs for each call. A client has no say in any of it.
type Program struct {
	Path, Dir string
	Env       []string
}

// A Server listens on one socket.
type Server struct {
	program Program
	stop    context.CancelFunc
	running sync.WaitGroup
}

// maxCalls is how many commands may run at once. More wait their turn.
const maxCalls = 16

// Listen serves calls on a new socket, until the context ends or the server is closed. It needs Linux.
func Listen(ctx context.Context, socket string, program Program) (*Server, error) {
	listener, err := listen(ctx, socket)
	if err != nil {
		return nil, err
	}
	listener = netutil.LimitListener(listener, maxCalls)
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { listener.Close() })
	s := &Server{program: program, stop: stop}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

// listen binds a socket through an open folder, because a socket's path may have only 107 bytes.
func listen(ctx context.Context, socket string) (net.Listener, error) {
	if err := os.RemoveAll(socket); err != nil {
		return nil, err
	}
	dir, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	shortPath := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", shortPath)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // by then the short path may name another folder
	return listener, nil
}

// Close ends the commands that are under way, and waits for them.
func (s *Server) Close() {
	s.stop()
	s.running.Wait()
}

// exitDelay is how long a command has to finish its commit, once it is asked to end.
const exitDelay = 10 * time.Second

// serve runs one call. The command is asked to end if its client goes away.
func (s *Server) serve(ctx context.Context, conn net.Conn) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { conn.Close() })
	client := newChannel(conn)
	request, ok := client.receive()
	if !ok {
		return
	}
	cmd := exec.CommandContext(ctx, s.program.Path, request.Args...)
	cmd.Dir = s.program.Dir
	cmd.Env = slices.Concat(s.program.Env, []string{relayedVariable + "=1"})
	cmd.Stdout = stream{client, func(data []byte) message { return message{Stdout: data} }}
	cmd.Stderr = stream{client, func(data []byte) message { return message{Stderr: data} }}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = exitDelay
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	exitCode := 1
	if err != nil {
		_, _ = fmt.Fprintln(cmd.Stderr, "error:", err) // a client that is gone needs no answer
	} else {
		go func() {
			defer stop()
			receiveInput(client, stdin)
		}()
		_ = cmd.Wait() // ProcessState has the outcome
		if cmd.ProcessState.Exited() {
			exitCode = cmd.ProcessState.ExitCode()
		}
	}
	_ = client.send(message{Exit: &exitCode}) // as above
}

// receiveInput feeds a command's standard input until the connection ends.
func receiveInput(client *channel, stdin io.WriteCloser) {
	for m, ok := client.receive(); ok; m, ok = client.receive() {
		if m.EndOfInput {
			stdin.Close()
		} else {
			_, _ = stdin.Write(m.Stdin) // a command need not read its input
		}
	}
}
