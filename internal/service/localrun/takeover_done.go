package localrun

import (
	"context"
	"fmt"
	"io"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/runs"
	"control-mision/internal/execution/workdir"
)

// CompleteTakeover carries out a request to complete a subtask whose folder a person has on this machine: the work
// there is saved and proved as a run's is. A heading for each step goes to output, and what the
// checks write goes to the run's log. The refusal quotes a check that fails.
// For any other request it returns nil, and the caller gives that to command.Do.
func (h *Host) CompleteTakeover(
	ctx context.Context,
	request command.Request,
	output io.Writer,
) (*command.Result, error) {
	claimed, err := runs.TakeoverToComplete(ctx, h.Store, request)
	if claimed == nil || err != nil {
		return nil, err
	}
	a, err := h.openByHand(ctx, claimed)
	if err != nil {
		return nil, err
	}
	defer a.closeByHand()
	lent, err := a.lentFolder(ctx)
	if lent == nil || err != nil {
		return nil, err
	}
	defer lent.Release()
	a.record.Text = request.Text
	a.prover.Logf = func(format string, args ...any) {
		a.Dir.Logf(format, args...)
		_, _ = fmt.Fprintf(output, "== "+format+"\n", args...)
	}
	if err := a.proveByHand(ctx, lent); err != nil {
		return nil, a.refusal(err)
	}
	a.record.Status, a.record.Ended = coderepo.Done, a.Store.Now()
	result, err := runs.CompleteTakeover(ctx, h.Store, request, &a.record)
	if err != nil {
		return nil, err
	}
	if err := a.Code.WriteRecord(&a.record); err != nil {
		return nil, err
	}
	return result, endLoan(lent, &a.record)
}

// proveByHand saves the work in a person's folder, and proves it in others, so that theirs stays as it is.
func (a *Attempt) proveByHand(ctx context.Context, lent *workdir.Folder) error {
	loan, err := lent.Loan()
	if err != nil {
		return err
	}
	a.record.Aside = nil
	saveWork(ctx, lent, &a.record, workMessage(&a.Subtask, a.record.Text))
	if len(a.record.Aside) > 0 {
		remedy := a.View.Localize("Commit it on the folder's branch, or drop it.")
		return obstaclef("%s", withAside(a.View.Config.Language, remedy, a.record.Aside))
	}
	if err := a.findTips(ctx); err != nil {
		return err
	}
	a.tip, a.start = loan.Tip, loan.Start
	a.startingPoint = startingPoint{roots: loan.Roots, conflicted: loan.Conflicted}
	if a.record.Work == a.tip {
		a.record.Work = ""
	}
	if a.Subtask.ReadOnly() && a.record.Work != "" {
		return obstaclef("A review changes no file, so undo the changes in its folder.")
	}
	if err := a.acquire(); err != nil {
		return err
	}
	return a.prove(ctx)
}

// WorkspaceOf returns the workspace that a person means in a directory: the directory itself, unless it is in the
// folder of a takeover.
func WorkspaceOf(dir string) string {
	if root := workdir.WorkspaceOf(dir); root != "" {
		return root
	}
	return dir
}
