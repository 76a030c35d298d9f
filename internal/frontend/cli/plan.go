package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/relay"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/plan"
	"control-mision/internal/service/consult"
)

func planCommand(a *App) *cobra.Command {
	var scope string
	var apply bool
	cmd := &cobra.Command{
		Use:   "plan ID|OBJECTIVE",
		Short: "Preview a plan for a mission or an objective; apply, follow and adjust one",
		Long: "The coordinator's model makes the plan. With none, it is the workflow's template.\n" +
			"One word is taken as a mission's id, and several as an objective.",
		Example:           "  mision plan proyecto-001\n  mision plan \"Migrate the login to OIDC\" --scope \"only the API\" --apply",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			view, draft, err := consult.New(c).Propose(ctx, strings.Join(args, " "), scope)
			if err != nil {
				return err
			}
			if apply {
				return a.emitPlanned(command.AdoptPlan(ctx, c, a.caller(), view, draft))
			}
			return emit(a, view, func(view command.PlanView) {
				a.out.Line("From " + view.Source + ".")
				a.render.Plan(view)
				a.out.Hint(`this is a preview: --apply plans and commits, and "plan apply" takes what --json prints`)
			})
		}),
	}
	cmd.Flags().StringVar(&scope, "scope", "", "what the plan is limited to, as `TEXT`")
	cmd.Flags().BoolVar(&apply, "apply", false, "commit it as the mission's subtasks")
	cmd.AddCommand(planApply(a), planAdjust(a), planDelegate(a),
		planVerb(a, planSpec{
			use: "show [ID]", short: "Show the active plan, with its current step", example: "mision plan show proyecto-001",
		},
			func(_ context.Context, _ *state.Store, m *mission.Mission, _ string) error {
				return emit(a, command.ViewPlan(m), func(view command.PlanView) {
					a.out.Spans(ui.Bold.Of(string(m.ID)+" "), render.State(m.State), ui.Plain.Of(" "+m.Name))
					a.render.Plan(view)
					a.render.Confirmations(m)
				})
			}),
		planVerb(a, planSpec{
			use: "advance [ID]", short: "Complete the current step",
			example: `mision plan advance proyecto-001 --result "We will use OIDC"`,
			flag:    "result", about: "its recap, as `TEXT` of one or two lines",
		}, func(ctx context.Context, c *state.Store, m *mission.Mission, recap string) error {
			return a.emitOutcome(command.Do(ctx, c,
				command.Request{Caller: a.caller(), Target: string(m.ID), Text: recap, Rule: command.AdvancePlan}))
		}),
		planVerb(a, planSpec{
			use: "abandon [ID]", short: "Cancel the open steps, and the mission with them",
			example: "mision plan abandon proyecto-001",
			flag:    "reason", about: "why, as `TEXT` for the commit",
		}, func(ctx context.Context, c *state.Store, m *mission.Mission, reason string) error {
			return a.emitOutcome(command.Do(ctx, c,
				command.Request{Caller: a.caller(), Target: string(m.ID), Text: reason, Rule: command.AbandonPlan}))
		}))
	return cmd
}

// planVerb is a command on the active plan.
func planVerb(
	a *App, v planSpec, act func(context.Context, *state.Store, *mission.Mission, string) error,
) *cobra.Command {
	var text string
	cmd := v.command(&text)
	cmd.Long = v.short + ".\nWith no ID, it takes the only mission under way, or else your last from \"mision do\"."
	cmd.Args, cmd.ValidArgsFunction = arguments(0, 1), a.complete(missionIDs)
	cmd.RunE = a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
		m, err := command.ActivePlan(s, a.caller(), optional(args))
		if err != nil {
			return err
		}
		return act(ctx, c, m, text)
	})
	return cmd
}

func planApply(a *App) *cobra.Command {
	var file string
	cmd := planSpec{
		use: "apply ID", short: "Make a plan in JSON a mission's subtasks, in one commit",
		example: "mision plan apply proyecto-001 --file plan.json",
		flag:    "file", about: "the plan's `FILE`, or - for standard input", required: true,
	}.command(&file)
	cmd.ValidArgsFunction = a.complete(missionIDs)
	cmd.RunE = a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		data, err := readPlan(a, file)
		if err != nil {
			return err
		}
		p, err := plan.Parse(data)
		if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
			return mission.Refuse(refusal.Hint, "%s: %s", file, refusal.Message)
		} else if err != nil {
			return err
		}
		return a.emitPlanned(command.AdoptPlan(ctx, c, a.caller(), command.PlanView{Mission: mission.ID(args[0]), Plan: p},
			command.Draft{}))
	})
	return cmd
}

// readPlan reads a file, or standard input. A client in a sandbox has read the file itself, and sends it as input.
func readPlan(a *App, file string) ([]byte, error) {
	unreadable := func(err error) error {
		return mission.Refuse("name a JSON file, or - for standard input", "cannot read the plan: %v", err)
	}
	source := a.Stdin
	if file != "-" && !relay.Relayed() {
		f, err := os.Open(a.path(file))
		if err != nil {
			return nil, unreadable(err)
		}
		defer f.Close()
		source = f
	}
	data, err := io.ReadAll(io.LimitReader(source, plan.MaxSize+1))
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

func planAdjust(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "adjust ID TEXT",
		Short: "Correct the plan, changing only the steps that the correction affects",
		Long: "If it invalidates more than two later steps, the rest is planned again.\n" +
			"With no model, it becomes a note on the steps that it names, or else on the current one.",
		Example:           `  mision plan adjust proyecto-001 "Use PostgreSQL, not SQLite"`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitPlanned(consult.New(c).Adjust(ctx, a.caller(), args[0], strings.Join(args[1:], " ")))
		}),
	}
}

func planDelegate(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "delegate TASK EXPERT TEXT",
		Short:             "Hand a topic of a boss's subtask to one of its experts, as a child subtask",
		Example:           `  mision plan delegate expenses/summary anton "List the recurring charges"`,
		Args:              arguments(3, -1),
		ValidArgsFunction: a.complete(taskIDs, members),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			expert, err := a.resolveName(ctx, c, args[1])
			if err != nil {
				return err
			}
			return a.emitOutcome(command.Do(ctx, c, command.Request{
				Caller: a.caller(), Target: args[0], Text: strings.Join(args[2:], " "), Rule: command.HandOver(expert),
			}))
		}),
	}
}

// emitPlanned prints the commits of a change to a plan, and the plan as it is now.
func (a *App) emitPlanned(out *command.Result, err error) error {
	if err != nil {
		return err
	}
	a.err.Diagnostics(out.Warnings)
	m := out.Mission.Mission
	return emit(a, command.ViewPlan(m), func(view command.PlanView) {
		a.render.Commits(out.Commits)
		if len(out.Commits) == 0 {
			a.out.Line("Nothing changed.")
		}
		a.render.Plan(view)
		a.render.Confirmations(m)
		if m.State == mission.Pending {
			a.out.Hint("start it with: mision approve " + string(m.ID))
		}
	})
}

// A planSpec is a command on a plan, which takes a mission and at most one text.
type planSpec struct {
	use, short, example string
	// flag, if set, names the text.
	flag, about string
	required    bool
}

func (v planSpec) command(text *string) *cobra.Command {
	cmd := &cobra.Command{Use: v.use, Short: v.short, Example: "  " + v.example, Args: arguments(1, 1)}
	if v.flag != "" {
		cmd.Flags().StringVar(text, v.flag, "", v.about)
	}
	if v.required {
		_ = cmd.MarkFlagRequired(v.flag) // it was just defined
	}
	return cmd
}
