package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

func (a *App) listCommand() *cobra.Command {
	var filter control.Filter
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the missions, open ones first",
		Example: "  mision list\n  mision list --state en_progreso,bloqueada --agent rocket",
		Args:    arguments(0, 0),
		RunE: a.withGlance(func(g *control.Glance, _ []string) error {
			missions, err := g.List(filter)
			if err != nil {
				return err
			}
			empty := "No mission matches."
			if g.Size() == 0 {
				empty = `No missions yet. Create one: mision new "NAME"`
			}
			return a.emitMissions(g, missions, empty)
		}),
	}
	cmd.Flags().StringSliceVar(&filter.States, "state", nil, "only those in a `STATE`")
	cmd.Flags().StringSliceVar(&filter.Priorities, "priority", nil, "only those of a `PRIORITY`")
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "only those with a subtask for `NAME`")
	a.completeFlag(cmd, "state", fixed(mission.States.Names()...))
	a.completeFlag(cmd, "priority", fixed(mission.Priorities.Names()...))
	a.completeFlag(cmd, "agent", members)
	return cmd
}

func (a *App) searchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "search TEXT",
		Short:   "Find missions by their words, ignoring case and accents",
		Example: "  mision search migracion oidc",
		Args:    arguments(1, -1),
		RunE: a.withGlance(func(g *control.Glance, args []string) error {
			found, err := g.List(control.Filter{Text: strings.Join(args, " ")})
			if err != nil {
				return err
			}
			return a.emitMissions(g, found, "No mission has those words.")
		}),
	}
}

// withGlance runs a command that only lists. It prints the errors of every file, so that none is hidden for being invalid.
func (a *App) withGlance(do func(*control.Glance, []string) error) runFunc {
	return a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
		makeRoom(c.Workspace().CacheSize())
		c.Workspace().ShortLived = true
		g, err := c.Glance(ctx)
		if err != nil {
			return err
		}
		a.err.diagnostics(g.Errors())
		return do(g, args)
	})
}

func (a *App) emitMissions(g *control.Glance, missions control.Series[control.Mission], empty string) error {
	return emitList(a, missions, control.AppendMission, func() {
		a.out.table(a.seriesTable(missions, g.Config.Calendar.Zone))
		if missions.Len == 0 {
			a.err.line(empty)
		}
	})
}

func (a *App) missionTable(missions []control.Mission, zone *time.Location) *table {
	return a.seriesTable(control.SeriesOf(missions), zone)
}

func (a *App) seriesTable(missions control.Series[control.Mission], zone *time.Location) *table {
	return tableOf([]string{"ID", "STATE", "", "PRIORITY", "PROGRESS", "DEADLINE", "NAME"}, missions,
		func(row []span, m control.Mission) {
			var mark span
			switch {
			case m.Invalid:
				mark = alarm.of("invalid")
			case m.Draft:
				mark = dim.of("draft")
			case m.Repeat != "":
				mark = dim.of("repeats")
			}
			copy(row, []span{
				bold.of(string(m.ID)), state(m.State), mark, priority(m.Priority), a.out.progress(m.Mission),
				deadline(m.Deadline, m.State, zone), plain.of(m.Name),
			})
		})
}

func deadline(t time.Time, s mission.State, zone *time.Location) span {
	if t.IsZero() {
		return span{}
	}
	text := strings.TrimSuffix(t.In(zone).Format(minutes), " 23:59")
	if s.Open() && time.Now().After(t) {
		return red.of(text)
	}
	return plain.of(text)
}

const minutes = "2006-01-02 15:04"

func (a *App) readyCommand() *cobra.Command {
	var assignee string
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "List the subtasks that can start, best first",
		Long:    "A subtask is ready when its mission is approved and not paused, and all that it depends on is done.\nThe order is by priority, then deadline, then age.",
		Example: "  mision ready --agent rocket",
		Args:    arguments(0, 0),
		RunE: a.withGlance(func(g *control.Glance, _ []string) error {
			tasks := g.Ready(assignee)
			return emitList(a, tasks, control.AppendTask, func() {
				t := tableOf([]string{"TASK", "FOR", "PRIORITY", "ESTIMATE", "DEADLINE", "NAME"}, tasks,
					func(row []span, task control.Task) {
						copy(row,
							[]span{bold.of(task.Ref().String()), plain.of(task.Assignee), priority(task.Priority), plain.of(task.Estimate),
								deadline(task.Deadline, task.State, g.Config.Calendar.Zone), plain.of(task.Name)})
					})
				a.out.table(t)
				if tasks.Len == 0 {
					a.err.line(`Nothing is ready. "mision why ID" says what a mission waits for.`)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&assignee, "agent", "", "only those for `NAME`")
	a.completeFlag(cmd, "agent", members)
	return cmd
}

func (a *App) logCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:               "log [ID|TASK]",
		Short:             "Show what happened, newest first",
		Long:              "Reads the transitions from the versions of the files in git, so it is whole after hand commits, squashes and renames.",
		Example:           "  mision log proyecto-001\n  mision log -n 20",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withSurveyOf(func(ctx context.Context, s *control.Survey, args []string) error {
			entries, err := s.Log(ctx, optional(args), limit)
			if err != nil {
				return err
			}
			return emit(a, entries, func(entries []history.Entry) {
				t := &table{}
				for _, e := range entries {
					t.add(magenta.of(e.Commit.Short()), dim.of(e.Time.In(s.Config.Calendar.Zone).Format(minutes)), plain.of(e.Actor),
						bold.of(mission.Ref{Mission: e.Mission, Subtask: e.Subtask}.String()), plain.of(string(e.Event)), change(e))
				}
				a.out.table(t)
			})
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 0, "show at most `N` entries")
	return cmd
}

func change(e history.Entry) span {
	if e.From != "" && e.To != "" {
		return state(e.To).style.of(string(e.From) + " → " + string(e.To))
	}
	if e.To != "" {
		return state(e.To)
	}
	summary := strings.TrimPrefix(e.Subject, mission.Ref{Mission: e.Mission, Subtask: e.Subtask}.String()+": ")
	return dim.of(strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(summary, "mensajes: "), string(e.Event)), ": "))
}
