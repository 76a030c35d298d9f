package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/review"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

func validateCommand(a *App) *cobra.Command {
	var v review.Validation
	var strict, plan bool
	cmd := &cobra.Command{
		Use:   "validate [PATH…]",
		Short: "Check files, and commit nothing",
		Long: "Prints each problem as path:line:column, with a hint, and exits 1 if there is an error.\n" +
			"An uncommitted edit is judged against the committed version, as the daemon would.",
		Example: "  mision validate\n  mision validate --fix control-mision/proyectos/proyecto-001\n  mision validate --base origin/main --strict",
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			for _, arg := range args {
				v.Paths = append(v.Paths, a.path(arg))
			}
			if plan && v.Base == "" {
				return usageError("--plan needs --base")
			}
			v.Index = os.Getenv("GIT_INDEX_FILE") // "git commit -a" gives its hook an index of its own
			verdict, err := review.Validate(ctx, c, v)
			if err != nil {
				return err
			}
			for _, file := range verdict.Fixed {
				a.err.Line("Rewrote as strict YAML: " + file)
			}
			if err := emitVerdict(a, verdict, plan); err != nil {
				return err
			}
			failures := len(verdict.Diagnostics.Errors())
			if !a.json && !v.Staged {
				a.err.Line(fmt.Sprintf("%s: %s, %s.", mission.Plural(verdict.Files, "file"),
					mission.Plural(failures, "error"), mission.Plural(len(verdict.Diagnostics)-failures, "warning")))
			}
			if failures > 0 || strict && len(verdict.Diagnostics) > 0 {
				return exitError(fault.Refused)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&v.Base, "base", "", "judge what merging into `REV` would give, and print what it would do")
	cmd.Flags().BoolVar(&plan, "plan", false,
		"with --base and --json, print the whole plan instead of only the diagnostics")
	cmd.Flags().BoolVar(&v.Staged, "staged", false, "judge what is staged, as the pre-commit hook does")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 on warnings too")
	cmd.Flags().BoolVar(&v.Fix, "fix", false, "rewrite as strict YAML what was read leniently, and nothing else")
	return cmd
}

func emitVerdict(a *App, verdict *review.Verdict, plan bool) error {
	if plan && a.json {
		return emit(a, verdict.Review, nil)
	}
	return emit(a, verdict.Diagnostics, func(problems document.Diagnostics) {
		a.out.Diagnostics(problems)
		if verdict.Review != nil {
			a.render.Review(verdict.Review)
		}
	})
}
