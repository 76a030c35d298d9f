// Package process runs other people's programs within limits, and ends what they leave running.
package process

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/execution/sandbox"
	"control-mision/internal/store/secret"
)

// A Command is one program to run, in a process group of its own.
type Command struct {
	Argv  []string
	Dir   string
	Env   []string
	Stdin []byte
	// Converse, if set, writes to the process in place of Stdin, until it returns or ctx ends with the process.
	// The process's input is then closed, and it is stopped if it does not exit by itself.
	Converse func(ctx context.Context, stdin io.Writer)
	// Sandbox, if set, confines the program. It adds its own allowlist of variables to Env.
	Sandbox *sandbox.Sandbox
	// Timeout bounds the whole run, and Silence the time with no output. Zero is no limit.
	Timeout, Silence time.Duration
	// MaxOutput bounds the bytes of both streams together.
	MaxOutput int
	// Log, if set, gets the output as it comes.
	Log io.Writer
	// StdoutFile, if set, is the process's standard output, which is then neither collected, masked nor bounded.
	StdoutFile *os.File
	// Started, if set, is given the id of the process, which is also its group's.
	Started func(pid int)
	// Watch, if set, is given each line as it comes. A line that it does not keep counts against
	// silence but not as output, and an error stops the process.
	Watch func(line []byte, stderr bool) (keep bool, err error)
	// Busy, if set, is asked after each write. While the process waits for a command, its silence is not counted.
	Busy func() bool
}

// Output is what a process wrote, with the secrets masked.
type Output struct{ Stdout, Stderr []byte }

// Tail is the end of both streams, for a message.
func (o Output) Tail(limit int) string {
	text := strings.TrimSpace(strings.TrimSpace(string(o.Stdout)) + "\n" + strings.TrimSpace(string(o.Stderr)))
	if len(text) > limit {
		text = "…" + text[len(text)-limit:]
	}
	return strings.ToValidUTF8(text, "")
}

// grace is how long a process has to end by itself once it is asked to.
const grace = 2 * time.Second

// Run waits for the process, and then ends whatever it left running.
func (p Command) Run(ctx context.Context) (Output, error) {
	if p.Sandbox != nil {
		return p.runSandboxed(ctx)
	}
	ctx, watchdog := StartWatchdog(ctx, p.Timeout, p.Silence)
	defer watchdog.Close()
	c := &collector{Command: p, Watchdog: watchdog}
	stdout := &stream{collector: c, into: &c.Stdout}
	stderr := &stream{collector: c, into: &c.Stderr}
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir = p.Dir
	cmd.Env = append([]string{}, p.Env...)
	cmd.Stdin = bytes.NewReader(p.Stdin)
	cmd.WaitDelay = grace
	// Secrets are masked here, before anything reads, cuts or stores the output.
	maskedOut, maskedErr := secret.NewWriter(stdout), secret.NewWriter(stderr)
	cmd.Stdout, cmd.Stderr = maskedOut, maskedErr
	if p.StdoutFile != nil {
		cmd.Stdout = p.StdoutFile
	}
	inGroup(cmd)
	endConversation, err := p.start(ctx, cmd, watchdog)
	if err != nil {
		return Output{}, err
	}
	if p.Started != nil {
		p.Started(cmd.Process.Pid)
	}
	err = cmd.Wait()
	killGroup(cmd.Process.Pid)
	_, _ = maskedOut.Flush(), maskedErr.Flush() // a stream takes every write
	stdout.watch(true)
	stderr.watch(true)
	endConversation()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// With ErrWaitDelay, only something that it left behind held the pipes.
	if errors.Is(err, exec.ErrWaitDelay) || errors.Is(err, errLingered) {
		err = nil
	}
	return c.Output, err
}

// linger is how long a process has to exit once its conversation is over. errLingered stops it then, and is no failure.
const linger = 15 * time.Second

var errLingered = errors.New("it did not exit when its input was closed")

// start starts the process and its conversation, if it has one. Calling end cancels that, and waits for it.
func (p Command) start(ctx context.Context, cmd *exec.Cmd, watchdog *Watchdog) (end func(), err error) {
	if p.Converse == nil {
		return func() {}, cmd.Start()
	}
	cmd.Stdin = nil
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var conversation sync.WaitGroup
	conversation.Go(func() {
		p.Converse(ctx, stdin)
		watchdog.Pause()
		_ = stdin.Close() // it is closed already if the process has ended
		select {
		case <-ctx.Done():
		case <-time.After(linger):
			watchdog.stop(errLingered)
		}
	})
	return func() {
		cancel()
		conversation.Wait()
	}, nil
}

type collector struct {
	Command
	*Watchdog

	mu sync.Mutex
	Output
}

type stream struct {
	*collector
	into *[]byte
	// line is where the line that Watch has yet to see starts.
	line int
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Heard()
	taken := 0
	for part := range bytes.Lines(data) {
		kept := part[:min(len(part), s.MaxOutput-len(s.Stdout)-len(s.Stderr))]
		*s.into = append(*s.into, kept...)
		taken += len(kept)
		if len(kept) < len(part) {
			s.stop(ErrOutput)
			break
		}
		s.watch(part[len(part)-1] == '\n')
	}
	if s.Busy != nil && s.Busy() {
		s.Pause()
	}
	if s.Log != nil {
		_, _ = s.Log.Write(data[:taken]) // a log that fails must not fail the work
	}
	return len(data), nil
}

func (s *stream) watch(whole bool) {
	if s.Watch == nil || !whole || s.line == len(*s.into) {
		return
	}
	keep, err := s.Watch(bytes.TrimSpace((*s.into)[s.line:]), s.into == &s.Stderr)
	if err != nil {
		s.stop(err)
	}
	if !keep {
		*s.into = (*s.into)[:s.line]
	}
	s.line = len(*s.into)
}

// Inherited is this process's environment without mision's own secrets, or a git hook's idea of where it is.
func Inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "MISION_") ||
			slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
}
