// Package runner runs other people's programs, within limits.
package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Process is one program to run, in a process group of its own.
type Process struct {
	Argv  []string
	Dir   string
	Env   []string
	Stdin []byte
	// Timeout bounds the whole run, and Silence the time with no output. Zero is no limit.
	Timeout, Silence time.Duration
	// MaxOutput bounds the bytes of both streams together.
	MaxOutput int
	// Log, if set, gets the output as it comes.
	Log io.Writer
	// Started, if set, is given the id of the process, which is also its group's.
	Started func(pid int)
}

// Output is what a process wrote.
type Output struct{ Stdout, Stderr []byte }

// Tail is the end of both streams, for a message.
func (o Output) Tail(limit int) string {
	text := strings.TrimSpace(strings.TrimSpace(string(o.Stdout)) + "\n" + strings.TrimSpace(string(o.Stderr)))
	if len(text) > limit {
		text = "…" + text[len(text)-limit:]
	}
	return strings.ToValidUTF8(text, "")
}

// The limits that stop a process.
var (
	ErrTimeout = errors.New("it ran past its time limit")
	ErrSilent  = errors.New("it was silent past the limit")
	ErrOutput  = errors.New("it wrote past the limit on output")
)

// grace is how long a process has to end by itself once it is asked to.
const grace = 2 * time.Second

// Run waits for the process, and then ends whatever it left running.
func (p Process) Run(ctx context.Context) (Output, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limit := func(d time.Duration, cause error) *time.Timer {
		return time.AfterFunc(d, func() { stop(fmt.Errorf("%w of %s", cause, d)) })
	}
	c := &collector{Process: p, stop: stop}
	if p.Timeout > 0 {
		defer limit(p.Timeout, ErrTimeout).Stop()
	}
	if p.Silence > 0 {
		c.silence = limit(p.Silence, ErrSilent)
		defer c.silence.Stop()
	}
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = p.Dir, append([]string{}, p.Env...), bytes.NewReader(p.Stdin), grace
	cmd.Stdout, cmd.Stderr = stream{c, &c.Stdout}, stream{c, &c.Stderr}
	inGroup(cmd)
	if err := cmd.Start(); err != nil {
		return Output{}, err
	}
	if p.Started != nil {
		p.Started(cmd.Process.Pid)
	}
	err := cmd.Wait()
	KillGroup(cmd.Process.Pid)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, exec.ErrWaitDelay) { // only something that it left behind held the pipes
		err = nil
	}
	return c.Output, err
}

type collector struct {
	Process
	stop    context.CancelCauseFunc
	silence *time.Timer

	mu sync.Mutex
	Output
}

type stream struct {
	*collector
	into *[]byte
}

func (s stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.silence != nil {
		s.silence.Reset(s.Silence)
	}
	kept := data[:min(len(data), s.MaxOutput-len(s.Stdout)-len(s.Stderr))]
	if *s.into = append(*s.into, kept...); len(kept) < len(data) {
		s.stop(ErrOutput)
	}
	if s.Log != nil {
		_, _ = s.Log.Write(kept) // a log that fails must not fail the work
	}
	return len(data), nil
}

// Inherited is this process's environment without mision's own secrets, or a git hook's idea of where it is.
func Inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "MISION_") || slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
}
