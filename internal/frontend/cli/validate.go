package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/review"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// reconciled is what "reconcile --json" prints.
type reconciled struct {
	Commits     []history.Entry      `json:"commits"`
	Diagnostics document.Diagnostics `json:"diagnostics"`
	// Held says why nothing could be committed.
	Held string `json:"held,omitempty"`
}

func reconcileCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "reconcile",
		Short:   "Commit the pending edits and what follows from them, once",
		Long:    "Makes one pass of the daemon's rules, with no waiting. It exits 1 if a file is invalid, after handling the others.",
		Example: "  mision reconcile",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *state.Store, _ []string) error {
			report, err := control.Reconcile(ctx, c, nil)
			if err != nil && len(report.Commits) == 0 {
				return err
			}
			return printReport(a, report, err)
		}),
	}
}

func printReport(a *App, report *reconcile.Report, failure error) error {
	result := reconciled{
		Commits:     entries(report.Commits),
		Diagnostics: append(document.Diagnostics{}, report.Diagnostics...),
	}
	a.err.Diagnostics(report.Diagnostics)
	for _, notice := range report.Notices {
		a.err.Line(notice)
	}
	if report.Untrusted != nil {
		a.err.Problem(report.Untrusted.Message, report.Untrusted.Hint)
	}
	if report.Waiting != nil {
		a.err.Problem(report.Waiting.Message, report.Waiting.Hint)
	}
	if report.Held != nil {
		result.Held = report.Held.Message
		a.err.Problem("only validated, as "+report.Held.Message, report.Held.Hint)
	}
	for _, err := range report.Failures {
		fault, hint := fault.Explain(err)
		a.err.Problem(err.Error(), hint)
		if failure == nil {
			failure = reported(fault)
		}
	}
	if failure == nil && report.Diagnostics.Failed() {
		failure = reported(fault.Refused)
	}
	err := emit(a, result, func(r reconciled) {
		a.render.Commits(report.Commits)
		if len(r.Commits) == 0 && failure == nil && r.Held == "" {
			a.out.Line("Nothing to commit.")
		}
	})
	if failure != nil {
		return failure
	}
	return err
}

func validateCommand(a *App) *cobra.Command {
	var v review.Validation
	var strict, plan bool
	cmd := &cobra.Command{
		Use:   "validate [PATH…]",
		Short: "Check files, and commit nothing",
		Long: "Prints each problem as path:line:column, with a hint, and exits 1 if there is an error.\n" +
			"An uncommitted edit is judged against the committed version, as the daemon would.",
		Example: "  mision validate\n  mision validate --fix control-mision/proyectos/proyecto-001\n  mision validate --base origin/main --strict",
		RunE: a.withControl(func(ctx context.Context, c *state.Store, args []string) error {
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
				return reported(fault.Refused)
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

func doctorCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the set-up, and say how to mend it",
		Long:    "Checks git, the identity, the branch, locks, the config, watch limits, the cache and the checks' programs.\nIt exits 1 if one is broken.",
		Example: "  mision doctor",
		Args:    arguments(0, 0),
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if err := refreshWorkers(cmd.Context(), a); err != nil {
				return err
			}
			checks := status.Doctor(cmd.Context(), a.caller(), a.dir)
			err := emit(a, checks, a.render.Checkups)
			for _, check := range checks {
				if check.Status == status.Broken {
					return reported(fault.Refused)
				}
			}
			return err
		}),
	}
}

func entries(made []txn.Commit) []history.Entry {
	list := make([]history.Entry, len(made))
	for i, m := range made {
		list[i] = m.Entry()
	}
	return list
}
