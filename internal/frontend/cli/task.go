package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
)

func taskCommand(a *App) *cobra.Command {
	return group("task", "Add, assign, start and finish subtasks",
		append([]*cobra.Command{taskNext(a), taskAdd(a)}, verbCommands(a, true)...)...)
}

func taskNext(a *App) *cobra.Command {
	var anyAgents bool
	cmd := &cobra.Command{
		Use:     "next",
		Short:   "Start the best ready subtask of --as",
		Long:    "Chooses and claims in one step, so two who ask never get the same one. With none ready, --json prints null.",
		Example: "  mision task next --as rocket --json",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			out, err := command.Do(ctx, c, command.Request{Verb: command.DoNext, Caller: a.caller(), Any: anyAgents})
			if err == nil && out.Task == nil {
				return emit(a, nil, func(*state.Task) {
					a.err.Line(out.Idle.String())
				})
			}
			err = a.emitOutcome(out, err)
			if err == nil && !a.json {
				a.out.Spans(ui.Bold.Of(out.Task.Name), ui.Dim.Of(fmt.Sprintf(" (attempt %d)", out.Task.Attempt)))
				for _, text := range append([]string{out.Task.Description, out.Task.LastFailure, out.Task.Note},
					out.Task.Criteria...) {
					if text != "" {
						a.out.Line("  " + text)
					}
				}
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&anyAgents, "any", false, "with none of your own ready, take any agent's")
	return cmd
}

func taskAdd(a *App) *cobra.Command {
	var sub mission.Subtask
	var id, work string
	cmd := &cobra.Command{
		Use:               "add ID NAME",
		Short:             "Add a subtask",
		Long:              "Without --agent it goes to the agent that handles its type, or whose keywords match its name.",
		Example:           `  mision task add proyecto-001 "Write the tests" --type codigo --after idea`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			sub.ID = mission.SubtaskID(id)
			sub.Type = agent.Work(work)
			sub.Name = strings.Join(args[1:], " ")
			return a.emitOutcome(command.Do(ctx, c,
				command.Request{Verb: command.DoAdd, Caller: a.caller(), Target: args[0], Subtasks: []mission.Subtask{sub}}))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&work, "type", "", "its `TYPE` of work, such as codigo or documentacion")
	flags.StringSliceVar(&sub.DependsOn, "after", nil, "the subtask `SUB`, or MISSION/SUB, that it depends on")
	flags.StringVar(&sub.Assignee, "agent", "", "the `NAME` of the agent or person who does it")
	flags.StringVar(&sub.Description, "description", "", "what is to be done, as `TEXT`")
	flags.StringVar(&id, "id", "", "its `ID`, instead of one made from the name")
	a.completeFlag(cmd, "type", workTypes)
	a.completeFlag(cmd, "agent", members)
	return cmd
}
