package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
)

type taskAction = func(mc *mission.Machine, sub mission.SubtaskID, text string) error

func (a *App) taskCommand() *cobra.Command {
	return group("task", "Add, assign, start and finish subtasks",
		a.taskNext(), a.taskAdd(), a.taskAssign(),
		a.taskVerb(verb{
			use: "start TASK", short: "Claim a ready subtask; of several who try, one wins and the others exit 3",
			example: "mision task start proyecto-001/idea --as erwin",
		},
			func(mc *mission.Machine, sub mission.SubtaskID, _ string) error { return mc.StartTask(sub) }),
		a.taskVerb(verb{
			use: "done TASK", short: "Complete a subtask, starting it first if it is ready",
			example: `mision task done proyecto-001/idea --result "Usaremos OIDC"`,
			flag:    "result", about: "what came of it, as `TEXT`",
		}, (*mission.Machine).CompleteTask),
		a.taskBlock(),
		a.taskVerb(verb{
			use: "fail TASK", short: "Give up an attempt: it is retried, and in the end escalated",
			example: `mision task fail proyecto-001/idea --reason "No compila" --as erwin`,
			flag:    "reason", about: "why, as `TEXT` for the next attempt", required: true,
		}, (*mission.Machine).FailTask),
		a.taskVerb(verb{
			use: "unblock TASK", short: "End a subtask's block",
			example: `mision task unblock proyecto-001/idea --note "Ya hay acceso"`,
			flag:    "note", about: "`TEXT` for whoever takes it next",
		}, (*mission.Machine).UnblockTask),
		a.taskVerb(verb{
			use: "cancel TASK", short: "Drop a subtask", example: "mision task cancel proyecto-001/documentacion",
			flag: "reason", about: "why, as `TEXT` for the commit",
		}, (*mission.Machine).CancelTask),
		a.taskVerb(verb{
			use: "reopen TASK", short: "Return a subtask to the queue",
			example: `mision task reopen proyecto-001/idea --note "Falta el alcance"`,
			flag:    "note", about: "`TEXT` for whoever takes it next",
		}, (*mission.Machine).ReopenTask),
		a.taskVerb(verb{
			use: "confirm TASK", short: "Let a destructive subtask start; only a person can",
			example: "mision task confirm proyecto-001/borrar-tablas",
		},
			func(mc *mission.Machine, sub mission.SubtaskID, _ string) error { return mc.ConfirmTask(sub) }),
	)
}

func (a *App) taskVerb(v verb, act taskAction) *cobra.Command {
	var text string
	var attempt int
	cmd := v.command(&text)
	cmd.Flags().IntVar(&attempt, "attempt", 0, "exit 3 unless attempt `N` is the one in progress")
	cmd.ValidArgsFunction = a.complete(taskIDs)
	cmd.RunE = a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
		return a.emitOutcome(c.ApplyTask(ctx, a.as, args[0], func(mc *mission.Machine, sub mission.SubtaskID) error {
			if err := mc.Expect(sub, attempt); err != nil {
				return err
			}
			return act(mc, sub, text)
		}))
	})
	return cmd
}

func (a *App) taskBlock() *cobra.Command {
	var architecture, failure bool
	cmd := a.taskVerb(verb{
		use: "block TASK", short: "Stop a subtask, and report it to the coordinator",
		example: `mision task block proyecto-001/idea --reason "Falta acceso"`,
		flag:    "reason", about: "why, as `TEXT`", required: true,
	}, func(mc *mission.Machine, sub mission.SubtaskID, reason string) error {
		var kind mission.BlockKind
		if architecture {
			kind = mission.Architectural
		} else if failure {
			kind = mission.OwnFailure
		}
		return mc.BlockTaskAs(sub, reason, kind)
	})
	cmd.Flags().BoolVar(&architecture, "architecture", false,
		"it needs a decision of the architect's, who is then consulted")
	cmd.Flags().BoolVar(&failure, "failure", false, "the agent cannot do it, and another may")
	cmd.MarkFlagsMutuallyExclusive("architecture", "failure")
	return cmd
}

func (a *App) taskNext() *cobra.Command {
	return &cobra.Command{
		Use:     "next",
		Short:   "Start the best ready subtask of --as",
		Long:    "Chooses and claims in one step, so two who ask never get the same one. With none ready, --json prints null.",
		Example: "  mision task next --as rocket --json",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			out, err := c.Next(ctx, a.as)
			if err == nil && out == nil {
				return emit(a, nil, func(*control.Task) {
					a.err.line(`Nothing is ready for you. "mision ready" shows what is for others.`)
				})
			}
			err = a.emitOutcome(out, err)
			if err == nil && !a.json {
				a.out.spans(bold.of(out.Task.Name))
				for _, text := range append([]string{out.Task.Description, out.Task.LastFailure, out.Task.Note},
					out.Task.Criteria...) {
					if text != "" {
						a.out.line("  " + text)
					}
				}
			}
			return err
		}),
	}
}

func (a *App) taskAdd() *cobra.Command {
	var sub mission.Subtask
	var id, work string
	cmd := &cobra.Command{
		Use:               "add ID NAME",
		Short:             "Add a subtask",
		Long:              "Without --agent it goes to the agent that handles its type, or whose keywords match its name.",
		Example:           `  mision task add proyecto-001 "Escribir las pruebas" --type revision --after implementacion`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			sub.ID, sub.Type, sub.Name = mission.SubtaskID(id), agent.Work(work), strings.Join(args[1:], " ")
			return a.emitOutcome(c.Add(ctx, a.as, args[0], sub))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&work, "type", "", "its `TYPE` of work, such as codigo or revision")
	flags.StringSliceVar(&sub.DependsOn, "after", nil, "the subtask `SUB`, or MISSION/SUB, that it depends on")
	flags.StringVar(&sub.Assignee, "agent", "", "the `NAME` of the agent or person who does it")
	flags.StringVar(&sub.Description, "description", "", "what is to be done, as `TEXT`")
	flags.StringVar(&id, "id", "", "its `ID`, instead of one made from the name")
	a.completeFlag(cmd, "type", works)
	a.completeFlag(cmd, "agent", members)
	return cmd
}

func (a *App) taskAssign() *cobra.Command {
	return &cobra.Command{
		Use:               "assign TASK AGENT",
		Short:             "Give a subtask to an agent or a person",
		Example:           "  mision task assign proyecto-001/diseno hiro",
		Args:              arguments(2, 2),
		ValidArgsFunction: a.complete(taskIDs, members),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			to, err := a.resolveName(ctx, c, args[1])
			if err != nil {
				return err
			}
			return a.emitOutcome(c.ApplyTask(ctx, a.as, args[0], func(mc *mission.Machine, sub mission.SubtaskID) error {
				return mc.AssignTask(sub, to)
			}))
		}),
	}
}
