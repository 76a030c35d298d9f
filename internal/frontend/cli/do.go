package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/plan"
	"control-mision/internal/service/consult"
)

func doCommand(a *App) *cobra.Command {
	var opts command.HandleOptions
	var direct, planned bool
	cmd := &cobra.Command{
		Use:   "do REQUEST",
		Short: "Ask for something in plain words: it is looked up, done directly, or planned",
		Long: "A lookup makes no mission. A small request is one subtask, and a small follow-up joins your last one.\n" +
			"A compound, broad, risky or unclear request is planned.",
		Example: "  mision do \"Rocket, fix the typo in the README\"\n  mision do \"Migrate the login to OIDC\" --dry-run --json",
		Args:    arguments(1, -1),
		RunE: a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			switch {
			case direct && planned:
				return usageError("choose one of --direct and --plan")
			case direct:
				opts.Mode = plan.Direct
			case planned:
				opts.Mode = plan.Planned
			}
			h, err := consult.New(c).Do(ctx, a.caller(), strings.Join(args, " "), opts)
			if err != nil {
				return err
			}
			if h.Outcome != nil {
				a.noteBase(ctx, c, h.Outcome.Mission.Mission)
			}
			return emit(a, h, func(h *command.Handled) {
				a.out.Spans(ui.Bold.Of(string(h.Mode)), ui.Plain.Of(": "+h.Reason))
				if !opts.DryRun {
					printHandled(ctx, a, c, s, h)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&opts.Base, "base", "", baseHelp)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "only say how it would be met, and why")
	cmd.Flags().BoolVar(&direct, "direct", false, "make it one subtask, whatever the judge says")
	cmd.Flags().BoolVar(&planned, "plan", false, "plan it, whatever the judge says")
	return cmd
}

func printHandled(ctx context.Context, a *App, c *state.Store, s *state.View, h *command.Handled) {
	switch {
	case h.Outcome != nil:
		a.render.Commits(h.Outcome.Commits)
		a.render.Confirmations(h.Outcome.Mission.Mission)
		a.printNextCommand(ctx, c, h.Mission)
	case len(h.Missions) > 0:
		a.out.Table(a.render.MissionTable(state.Summarize(h.Missions), s.Config.Calendar.Zone))
		if len(h.Missions) == 1 {
			a.render.Subtasks(h.Missions[0].Subtasks)
		}
	case h.Doc != nil:
		a.out.Line(h.Doc.Text)
	case h.Agents != nil || h.Answer != "":
		a.out.Line(cmp.Or(h.Answer, strings.Join(h.Agents, "\n")))
	default:
		a.out.Line("Nothing matches.")
		a.out.Hint(`try "mision search TEXT"; to make it a subtask instead, add --direct`)
	}
}
