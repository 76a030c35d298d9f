package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/store/history"
)

// reconcileResult is what "reconcile --json" prints.
type reconcileResult struct {
	Commits     []history.Entry      `json:"commits"`
	Diagnostics document.Diagnostics `json:"diagnostics"`
	// Held says why nothing could be committed.
	Held string `json:"held,omitempty"`
}

func entries(made []txn.Commit) []history.Entry {
	list := make([]history.Entry, len(made))
	for i, m := range made {
		list[i] = m.Entry()
	}
	return list
}

func reconcileCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "reconcile",
		Short:   "Commit the pending edits and what follows from them, once",
		Long:    "Makes one pass of the daemon's rules, with no waiting. It exits 1 if a file is invalid, after handling the others.",
		Example: "  mision reconcile",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			report, err := control.Reconcile(ctx, c, nil)
			if err != nil && len(report.Commits) == 0 {
				return err
			}
			return emitReport(a, report, err)
		}),
	}
}

func emitReport(a *App, report *reconcile.Report, failure error) error {
	result := reconcileResult{
		Commits:     entries(report.Commits),
		Diagnostics: append(document.Diagnostics{}, report.Diagnostics...),
	}
	a.err.Diagnostics(report.Diagnostics)
	for _, notice := range report.Notices {
		a.err.Line(notice)
	}
	if report.Untrusted != nil {
		a.err.Problem(report.Untrusted.Message.String(), report.Untrusted.Hint.String())
	}
	if report.Waiting != nil {
		a.err.Problem(report.Waiting.Message.String(), report.Waiting.Hint.String())
	}
	if report.Held != nil {
		result.Held = report.Held.Message.String()
		a.err.Problem("only validated, as "+report.Held.Message.String(), report.Held.Hint.String())
	}
	for _, err := range report.Failures {
		fault, hint := fault.Explain(err)
		a.err.Problem(err.Error(), hint.String())
		if failure == nil {
			failure = exitError(fault)
		}
	}
	if failure == nil && report.Diagnostics.Failed() {
		failure = exitError(fault.Refused)
	}
	err := emit(a, result, func(r reconcileResult) {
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
