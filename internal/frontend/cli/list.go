package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

func listCommand(a *App) *cobra.Command {
	var filter state.Query
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the missions, open ones first",
		Example: "  mision list\n  mision list --state en_progreso,bloqueada --agent rocket",
		Args:    arguments(0, 0),
		RunE: a.withList(func(g *state.Glance, _ []string) error {
			missions, err := g.List(filter)
			if err != nil {
				return err
			}
			empty := "No mission matches."
			if g.Size() == 0 {
				empty = `No missions yet. Create one: mision new "NAME"`
			}
			return emitMissions(a, g, missions, empty)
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

func searchCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "search TEXT",
		Short:   "Find missions by their words, ignoring case and accents",
		Example: "  mision search migracion oidc",
		Args:    arguments(1, -1),
		RunE: a.withList(func(g *state.Glance, args []string) error {
			found, err := g.List(state.Query{Text: strings.Join(args, " ")})
			if err != nil {
				return err
			}
			return emitMissions(a, g, found, "No mission has those words.")
		}),
	}
}

// withList runs a command that only lists. It prints the errors of every file, so that none is hidden for
// being invalid.
func (a *App) withList(do func(*state.Glance, []string) error) runFunc {
	return a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		makeRoom(c.Workspace.CacheSize())
		c.Workspace.ShortLived = true
		g, err := c.Glance(ctx)
		if err != nil {
			return err
		}
		a.err.Diagnostics(g.Errors())
		return do(g, args)
	})
}

func emitMissions(a *App, g *state.Glance, missions state.Series[state.Mission], empty string) error {
	return emitList(a, missions, state.AppendMission, func() {
		a.out.Table(a.render.SeriesTable(missions, g.Config.Calendar.Zone))
		if missions.Len == 0 {
			a.err.Line(empty)
		}
	})
}

func readyCommand(a *App) *cobra.Command {
	var assignee string
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "List the subtasks that can start, best first",
		Long:    "A subtask is ready when its mission is approved and not paused, and all that it depends on is done.\nThe order is by priority, then deadline, then age.",
		Example: "  mision ready --agent rocket",
		Args:    arguments(0, 0),
		RunE: a.withList(func(g *state.Glance, _ []string) error {
			tasks := g.Ready(assignee)
			return emitList(a, tasks, state.AppendTask, func() { a.render.Ready(tasks, g.Config.Calendar.Zone) })
		}),
	}
	cmd.Flags().StringVar(&assignee, "agent", "", "only those for `NAME`")
	a.completeFlag(cmd, "agent", members)
	return cmd
}

func logCommand(a *App) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:               "log [ID|TASK]",
		Short:             "Show what happened, newest first",
		Long:              "Reads the transitions from the versions of the files in git, so it is whole after hand commits, squashes and renames.",
		Example:           "  mision log proyecto-001\n  mision log -n 20",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			entries, err := timeline.Log(ctx, s, optional(args), limit)
			if err != nil {
				return err
			}
			return emit(a, entries, func(entries []history.Entry) { a.render.Log(entries, s.Config.Calendar.Zone) })
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 0, "show at most `N` entries")
	return cmd
}
