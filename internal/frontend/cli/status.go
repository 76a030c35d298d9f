package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

func (a *App) statusCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the open missions, who is busy, and the alerts",
		Example: "  mision status\n  mision status --watch",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			if watch {
				return a.watchStatus(ctx, c)
			}
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			return emit(a, status, a.printStatus)
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false,
		"show it again whenever it changes, until interrupted; with --json, one value a change")
	return cmd
}

// watchStatus looks twice a second, and less often where looking is slow.
func (a *App) watchStatus(ctx context.Context, c *control.Control) error {
	for last := (*control.Status)(nil); ; {
		started := time.Now()
		status, err := c.Status(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how it ends
		} else if err != nil {
			return err
		}
		if !sameStatus(last, status) {
			if a.out.width > 0 && !a.json {
				_, _ = a.out.w.WriteString("\x1b[H\x1b[2J") // flush reports it
			} else if last != nil && !a.json {
				a.out.line("")
			}
			if err := errors.Join(emit(a, status, a.printStatus), a.out.flush()); err != nil {
				return err
			}
		}
		last = status
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(500*time.Millisecond, 5*time.Since(started))):
		}
	}
}

func sameStatus(a, b *control.Status) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// maxRows keeps the status to about a screen.
const maxRows = 20

func (a *App) printStatus(st *control.Status) {
	p := a.out
	daemon := dim.of("no daemon")
	if st.Daemon != nil {
		daemon = green.of("daemon " + st.Daemon.String())
	}
	p.spans(bold.of(st.Workspace), plain.of(" on "+st.Branch+", "), daemon)
	var counts []span
	for _, name := range mission.States.Names() {
		if n := st.Counts[mission.State(name)]; n > 0 {
			counts = append(counts, plain.of(", "), state(mission.State(name)).style.of(fmt.Sprintf("%d %s", n, name)))
		}
	}
	if len(counts) == 0 {
		p.line(`No missions yet. Create one: mision new "NAME"`)
	} else {
		p.spans(counts[1:]...)
	}
	if len(st.Missions) > 0 {
		p.spans(bold.of("\nMissions"))
		t := a.missionTable(st.Missions[:min(len(st.Missions), maxRows)], st.Zone)
		t.indent = "  "
		p.table(t)
		a.more(len(st.Missions), "mision list")
	}
	p.spans(bold.of("\nTeam"))
	p.table(teamTable(st.Agents))
	// A block's escalation repeats its reason, so people are shown only that.
	var alerts []control.Alert
	for _, alert := range st.Alerts {
		if n := len(alerts) - 1; n >= 0 && alerts[n].Kind == "blocked" && alert.Kind == control.AlertEscalated &&
			alert.Hint == alerts[n].Hint {
			alerts, alert.Kind = alerts[:n], "blocked, escalated"
		}
		alerts = append(alerts, alert)
	}
	if len(alerts) > 0 {
		p.spans(bold.of("\nAlerts"))
		for _, alert := range alerts[:min(len(alerts), maxRows)] {
			p.spans(yellow.of("  "+alert.Kind+"  "), plain.of(document.OneLine(alert.Message)))
			p.write(plain.of("  "))
			p.hint(alert.Hint)
		}
		a.more(len(alerts), "mision status --json")
	}
}

func (a *App) more(total int, command string) {
	if total > maxRows {
		a.out.spans(dim.of(fmt.Sprintf("  and %d more: %s", total-maxRows, command)))
	}
}

func teamTable(team []control.Workload) *table {
	t := &table{indent: "  "}
	for _, w := range team {
		activity, queue, doing := green.of("free"), "", ""
		if len(w.Pending) > 0 {
			queue = fmt.Sprintf("%d pending, %d ready", len(w.Pending), len(w.Ready))
		}
		if w.Busy {
			activity, doing = cyan.of("busy"), "on "+strings.Join(w.Working[:min(len(w.Working), 3)], ", ")
		}
		// What is ready comes first.
		next := w.Ready[:min(len(w.Ready), 3)]
		for _, ref := range w.Pending {
			if len(next) < 3 && !slices.Contains(next, ref) {
				next = append(slices.Clone(next), ref)
			}
		}
		if len(next) > 0 {
			doing = strings.TrimPrefix(doing+"; next "+strings.Join(next, ", "), "; ")
		}
		t.add(plain.of(w.Name), activity, plain.of(queue), dim.of(doing))
	}
	return t
}
