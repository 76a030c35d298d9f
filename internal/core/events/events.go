// Package events gives committed events to the trusted scripts in hooks/.
package events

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

	"control-mision/internal/core/state"
	"control-mision/internal/execution/process"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
)

// anyEvent is the script that gets every event: hooks/on-event.
const anyEvent = "event"

// maxRounds stops scripts whose own commands keep making events. The rest wait for the next call.
const maxRounds = 10

// Announce gives the events committed since the last call to the trusted
// hooks/on-<event> scripts, oldest first. It returns the scripts' failures.
func Announce(ctx context.Context, c *state.Store) (failures []error) {
	if !state.HasScripts(trust.Load(c.Workspace.Root)) {
		return nil
	}
	// Whoever holds this will see our events too. It may be the caller of the very script that we run in.
	lock := flock.New(c.Local.Path("announce.flock"), flock.SetPermissions(0o666))
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	defer lock.Unlock() //nolint:errcheck // closing the file releases it in any case
	for range maxRounds {
		last := c.Local.Announced().Get()
		if head, err := c.Workspace.Head(); err != nil || head.Commit == last {
			break
		}
		s, err := c.Read(ctx)
		if err != nil {
			return append(failures, err)
		}
		t := s.TrustState()
		if len(t.Pending()) > 0 || s.Held() != nil {
			break
		}
		events, err := eventsSince(ctx, s, last)
		if err != nil {
			return append(failures, err)
		}
		for i, event := range events {
			failures = append(failures, runScripts(ctx, s, t.Accepted, event)...)
			if ctx.Err() != nil {
				return failures
			}
			if i+1 < len(events) && events[i+1].Commit != event.Commit {
				c.Local.Announced().Set(event.Commit)
			}
		}
		c.Local.Announced().Set(s.Head.Commit)
	}
	return failures
}

func eventsSince(ctx context.Context, s *state.View, last gitrepo.ID) (events []history.Entry, err error) {
	if _, err := s.Workspace.Resolve(string(last)); last == "" || errors.Is(err, gitrepo.ErrUnknownRevision) {
		return nil, nil
	}
	for e, err := range s.History.All(ctx, gitrepo.Since(last, s.Head.Commit)) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	slices.Reverse(events)
	return events, nil
}

func runScripts(
	ctx context.Context, s *state.View, accepted trust.Settings, event history.Entry,
) (failures []error) {
	input, err := json.Marshal(event)
	if err != nil {
		return []error{err}
	}
	for _, file := range slices.Sorted(maps.Keys(accepted)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(file, state.ScriptPrefix), ".")
		if !state.IsScript(file) || name != string(event.Event) && name != anyEvent {
			continue
		}
		// What runs is the text that was trusted, even if a pull replaces the file in this instant.
		script := s.Store.Local.Path(path.Base(file))
		if err := errors.Join(os.RemoveAll(script),
			os.WriteFile(script, []byte(strings.ReplaceAll(accepted[file], "\r\n", "\n")), 0o700)); err != nil {
			return append(failures, err)
		}
		out, err := process.Command{
			Argv: []string{"sh", "-c", `"$0"`, filepath.ToSlash(script)}, Dir: s.Workspace.Root, Env: process.Inherited(),
			Stdin: append(input, '\n'), Timeout: s.Config.Timeouts.Hook, MaxOutput: 1 << 20,
		}.Run(ctx)
		if err != nil && ctx.Err() == nil {
			failures = append(failures, fmt.Errorf("%s failed on %s: %w. %s", file, event.Commit.Short(), err, out.Tail(500)))
		}
	}
	return failures
}
