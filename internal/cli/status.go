package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/control"
	"control-mision/internal/document"
	"control-mision/internal/mission"
)

func (a *App) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show the open missions, who is busy, and the alerts",
		Example: "  mision status",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			return emit(a, status, a.printStatus)
		}),
	}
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
	if len(st.Alerts) > 0 {
		p.spans(bold.of("\nAlerts"))
		for _, alert := range st.Alerts[:min(len(st.Alerts), maxRows)] {
			p.spans(yellow.of("  "+alert.Kind+"  "), plain.of(document.OneLine(alert.Message)))
			p.write(plain.of("  "))
			p.hint(alert.Hint)
		}
		a.more(len(st.Alerts), "mision status --json")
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
		} else if len(w.Ready) > 0 {
			doing = "next " + w.Ready[0]
		}
		t.add(plain.of(w.Name), activity, plain.of(queue), dim.of(doing))
	}
	return t
}
