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
	var dryRun, direct, planned bool
	cmd := &cobra.Command{
		Use:   "do REQUEST",
		Short: "Ask for something in plain words: it is looked up, done directly, or planned",
		Long: "A lookup makes no mission. A small request is one subtask, and a small follow-up joins your last one.\n" +
			"A compound, broad, risky or unclear request is planned.",
		Example: "  mision do \"Rocket, corrige la errata del README\"\n  mision do \"Migrate the login to OIDC\" --dry-run --json",
		Args:    arguments(1, -1),
		RunE: a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			var forced plan.Mode
			switch {
			case direct && planned:
				return usageError("choose one of --direct and --plan")
			case direct:
				forced = plan.Direct
			case planned:
				forced = plan.Planned
			}
			h, err := consult.New(c).Do(ctx, a.caller(), strings.Join(args, " "), forced, dryRun)
			if err != nil {
				return err
			}
			return emit(a, h, func(h *command.Handled) {
				a.out.Spans(ui.Bold.Of(string(h.Mode)), ui.Plain.Of(": "+h.Reason))
				if !dryRun {
					printHandled(a, c, s, h)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say how it would be met, and why")
	cmd.Flags().BoolVar(&direct, "direct", false, "make it one subtask, whatever the judge says")
	cmd.Flags().BoolVar(&planned, "plan", false, "plan it, whatever the judge says")
	return cmd
}

func printHandled(a *App, c *state.Store, s *state.View, h *command.Handled) {
	switch {
	case h.Outcome != nil:
		a.render.Commits(h.Outcome.Commits)
		a.render.Confirmations(h.Outcome.Mission.Mission)
		if c.Workspace.Daemon() == nil && s.Dispatches() {
			a.out.Hint("no daemon is running, so start the work with: mision run " + string(h.Mission))
		}
	case len(h.Missions) > 0:
		a.out.Table(a.render.MissionTable(h.Missions, s.Config.Calendar.Zone))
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
