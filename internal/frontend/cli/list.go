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
	var mine bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the missions, open ones first",
		Example: "  mision list\n  mision list --state en_progreso,bloqueada --agent rocket\n  mision list --group clientes --tag web --due 7d",
		Args:    arguments(0, 0),
		RunE: a.withMissionList(func(view *state.View, _ []string) error {
			if mine {
				filter.Involving = view.ActorName(a.caller())
			}
			empty := "No mission matches."
			if len(view.Items) == 0 {
				empty = `No missions yet. Create one: mision new "NAME"`
			}
			return emitMissions(a, view, filter, empty)
		}),
	}
	cmd.Flags().StringSliceVar(&filter.States, "state", nil, "only those in a `STATE`")
	cmd.Flags().StringSliceVar(&filter.Priorities, "priority", nil, "only those of a `PRIORITY`")
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "only those with a subtask for `NAME`")
	cmd.Flags().StringSliceVar(&filter.Tags, "tag", nil, "only those with a `TAG`; with several, those that have them all")
	cmd.Flags().StringVar(&filter.Owner, "owner", "", "only those that `NAME` answers for")
	cmd.Flags().StringVar(&filter.Group, "group", "", "only those in the folder `GROUP` of control-mision/proyectos")
	cmd.Flags().StringVar(
		&filter.Due,
		"due",
		"",
		"only open ones that are overdue, or due by a `DATE` or within as long as 7d",
	)
	cmd.Flags().BoolVar(&mine, "mine", false, "only open ones that you own, or in which you have an open subtask")
	a.completeFlag(cmd, "tag", tags)
	a.completeFlag(cmd, "owner", members)
	a.completeFlag(cmd, "group", groups)
	a.completeFlag(cmd, "due", periods)
	a.completeFlag(cmd, "state", fixed(mission.States.Names()...))
	a.completeFlag(cmd, "priority", fixed(mission.Priorities.Names()...))
	a.completeFlag(cmd, "agent", members)
	return cmd
}

func tags(s *state.View, _ string) []string { return s.Tags() }

func groups(s *state.View, _ string) (names []string) {
	for _, group := range s.Groups() {
		names = append(names, group.Name)
	}
	return names
}

func searchCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "search TEXT",
		Short:   "Find missions by their words, ignoring case and accents",
		Example: "  mision search migrate oidc",
		Args:    arguments(1, -1),
		RunE: a.withMissionList(func(view *state.View, args []string) error {
			return emitMissions(a, view, state.Query{Text: strings.Join(args, " ")}, "No mission has those words.")
		}),
	}
}

// withMissionList runs a command that only lists missions, for which a table needs no more than their outlines. It
// prints the errors of every file, so that none is hidden for being invalid.
func (a *App) withMissionList(do func(*state.View, []string) error) runFunc {
	scope := func([]string) state.Scope { return state.Scope{Outlines: !a.json} }
	return a.withScope(scope, func(_ context.Context, view *state.View, args []string) error {
		a.err.Diagnostics(view.Errors())
		return do(view, args)
	})
}

func emitMissions(a *App, view *state.View, q state.Query, empty string) error {
	if a.json {
		missions, err := view.List(q)
		if err != nil {
			return err
		}
		return emitList(a, missions, nil)
	}
	summaries, err := view.Summaries(q)
	if err != nil {
		return err
	}
	a.out.Table(a.render.MissionTable(summaries, view.Config.Calendar.Zone))
	if len(summaries) == 0 {
		a.err.Line(empty)
	}
	return nil
}

func readyCommand(a *App) *cobra.Command {
	var assignee string
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "List the subtasks that can start, best first",
		Long:    "A subtask is ready when its mission is approved and not paused, and all that it depends on is done.\nThe order is by priority, then deadline, then age.",
		Example: "  mision ready --agent rocket",
		Args:    arguments(0, 0),
		RunE: a.withView(func(_ context.Context, view *state.View, _ []string) error {
			a.err.Diagnostics(view.Errors())
			return emitList(a, view.Ready(assignee), func(tasks []state.Task) {
				a.render.Ready(tasks, view.Config.Calendar.Zone)
			})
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
