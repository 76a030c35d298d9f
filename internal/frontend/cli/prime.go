package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
)

func primeCommand(a *App) *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "prime",
		Short: "Print the lines that tell an agent in your own session how to take and finish work",
		Long: "They belong in the AGENTS.md or the CLAUDE.md of your code's repository. For a workspace that is in another\n" +
			"repository, print them with -C, and their commands will name it.",
		Example: "  mision prime --write\n  mision -C ../misiones prime >> AGENTS.md",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			var named string
			if a.dir != "." && !write {
				named = a.dir
			}
			primer, err := setup.Prime(ctx, c, named)
			if err == nil && write {
				err = primer.Write(a.dir)
			}
			if err != nil {
				return err
			}
			return emit(a, primer, func(primer *setup.Primer) {
				if !write {
					a.out.Print(ui.Plain.Of(primer.Text))
				} else if len(primer.Written) == 0 {
					a.out.Line("Nothing changed.")
				}
				for _, file := range primer.Written {
					a.out.Line(i18n.Textf("Wrote mision's lines in %s. Commit it when you like.", file).String())
				}
			})
		}),
	}
	cmd.Flags().BoolVar(
		&write,
		"write",
		false,
		"keep them in the repository's AGENTS.md and CLAUDE.md, in place of earlier ones",
	)
	return cmd
}
