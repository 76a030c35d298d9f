package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"control-mision/internal/execution/runner"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
)

// anyEvent is the script that gets every event: hooks/on-event.
const anyEvent = "event"

// maxRounds stops scripts whose own commands keep making events. The rest wait for the next call.
const maxRounds = 10

func (c *Control) announcedPath() string { return filepath.Join(c.ws.PrivateDir(), "announced") }

func (c *Control) markAnnounced(commit gitrepo.ID) {
	// Losing the mark skips events, and never repeats one.
	_ = os.MkdirAll(c.ws.PrivateDir(), 0o777)
	_ = os.WriteFile(c.announcedPath(), []byte(commit), 0o666)
}

// Announce gives the events committed since the last call to the trusted
// hooks/on-<event> scripts, oldest first. It returns the scripts' failures.
func (c *Control) Announce(ctx context.Context) (failures []error) {
	if !hasScripts(trust.Load(c.ws.Root)) {
		return nil
	}
	// Whoever holds this will see our events too. It may be the caller of the very script that we run in.
	lock := flock.New(filepath.Join(c.ws.PrivateDir(), "announce.flock"), flock.SetPermissions(0o666))
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	defer lock.Unlock() //nolint:errcheck // closing the file releases it in any case
	for range maxRounds {
		last, _ := os.ReadFile(c.announcedPath())
		if head, err := c.ws.Head(); err != nil || head.Commit == gitrepo.ID(last) {
			break
		}
		s, err := c.Survey(ctx)
		if err != nil {
			return append(failures, err)
		}
		t := s.trust()
		if len(t.pending()) > 0 || s.held() != nil {
			break
		}
		events, err := s.eventsSince(ctx, gitrepo.ID(last))
		if err != nil {
			return append(failures, err)
		}
		for i, event := range events {
			failures = append(failures, c.runScripts(ctx, s, t.accepted, event)...)
			if ctx.Err() != nil {
				return failures
			}
			if i+1 < len(events) && events[i+1].Commit != event.Commit {
				c.markAnnounced(event.Commit)
			}
		}
		c.markAnnounced(s.Head.Commit)
	}
	return failures
}

func (s *Survey) eventsSince(ctx context.Context, last gitrepo.ID) (events []history.Entry, err error) {
	if _, err := s.ws.Resolve(string(last)); last == "" || errors.Is(err, gitrepo.ErrUnknownRevision) {
		return nil, nil
	}
	for e, err := range s.history.All(ctx, gitrepo.Since(last, s.Head.Commit)) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	slices.Reverse(events)
	return events, nil
}

func (c *Control) runScripts(
	ctx context.Context, s *Survey, accepted trust.Settings, event history.Entry,
) (failures []error) {
	input, err := json.Marshal(event)
	if err != nil {
		return []error{err}
	}
	for _, file := range slices.Sorted(maps.Keys(accepted)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(file, scriptPrefix), ".")
		if !isScript(file) || name != string(event.Event) && name != anyEvent {
			continue
		}
		// What runs is the text that was trusted, even if a pull replaces the file in this instant.
		script := filepath.Join(c.ws.PrivateDir(), path.Base(file))
		if err := errors.Join(os.RemoveAll(script),
			os.WriteFile(script, []byte(strings.ReplaceAll(accepted[file], "\r\n", "\n")), 0o700)); err != nil {
			return append(failures, err)
		}
		out, err := runner.Process{
			Argv: []string{"sh", "-c", `"$0"`, filepath.ToSlash(script)}, Dir: c.ws.Root, Env: runner.Inherited(),
			Stdin: append(input, '\n'), Timeout: s.Config.Timeouts.Hook, MaxOutput: 1 << 20,
		}.Run(ctx)
		if err != nil && ctx.Err() == nil {
			failures = append(failures, fmt.Errorf("%s failed on %s: %w. %s", file, event.Commit.Short(), err, out.Tail(500)))
		}
	}
	return failures
}
