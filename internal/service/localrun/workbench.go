package localrun

import (
	"context"
	"errors"
	"io"
	"slices"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A Workbench merges a mission's work with its base, and checks the result, in folders of its own and with no agent.
type Workbench struct {
	Mission *mission.Mission
	Code    *coderepo.Repo
	// Fresh has every check run, even one that has passed on the same files before.
	Fresh bool

	prover *proof.Prover
	// step is the subtask that is under way, if any.
	step *mission.Subtask
}

// OpenWorkbench opens a mission's repository. Output gets that of the checks, and note a line for each step.
func OpenWorkbench(
	ctx context.Context, s *state.View, m *mission.Mission, output io.Writer, note func(string, ...any),
) (*Workbench, error) {
	if err := status.MayRunChecks(s); err != nil {
		return nil, err
	}
	box, err := sandboxFor(ctx, s, s.SandboxMode(nil), func(message, hint string) { note("%s: %s", message, hint) })
	if err != nil {
		return nil, err
	}
	code, err := coderepo.Open(s, m)
	if err != nil {
		return nil, err
	}
	return &Workbench{Mission: m, Code: code, prover: proverOf(s, code, box, output, note)}, nil
}

// Close closes the repository.
func (w *Workbench) Close() { w.Code.Close() }

// RemoveConversations deletes those that the mission's agents have held on this machine.
func (w *Workbench) RemoveConversations() (err error) {
	for _, sub := range w.Mission.Subtasks {
		record, _ := w.Code.ReadRecord(sub.Run) // with none to read, the conversation is removed once it is idle
		if record == nil {
			continue
		}
		if conversation := w.prover.Pool.OpenConversation(record.Conversation); conversation != nil {
			err = errors.Join(err, conversation.Remove())
		}
	}
	return err
}

// CatchUp merges a target's base into its commit.
func (w *Workbench) CatchUp(
	ctx context.Context, target checkout.Target, author gitrepo.Identity,
) (coderepo.Combined, error) {
	folder, err := w.prover.Pool.Acquire(workdir.ForChecks)
	if err != nil {
		return coderepo.Combined{}, err
	}
	defer folder.Release()
	folder.Author = author
	return w.Code.CatchUp(ctx, folder, w.Mission, target)
}

// A Verdict is how the checks went on a mission's work together with its base.
type Verdict struct {
	Checks config.Checks
	// Problem is nil if they passed.
	Problem *mission.BaseProblem
}

// Prove runs all the mission's checks on a commit that has its work and its base. A failure is tried again on the base
// alone, to say whose it is.
func (w *Workbench) Prove(ctx context.Context, target checkout.Target) (Verdict, error) {
	checks, err := w.checksFor(target)
	if err != nil || len(checks) == 0 {
		return Verdict{}, err
	}
	prove := w.prover.Prove
	if w.Fresh {
		prove = w.prover.FirstFailure
	}
	failure, err := prove(ctx, target, checks)
	if failure == nil {
		return Verdict{Checks: checks}, err
	}
	problem := &mission.BaseProblem{Base: target.Base, Check: failure.Check, Output: failure.Error()}
	target.Commit = target.BaseCommit
	problem.BaseFails, err = w.failsAlike(ctx, target, checks, failure)
	return Verdict{checks, problem}, err
}

func (w *Workbench) checksFor(target checkout.Target) (config.Checks, error) {
	fork, err := w.Code.MergeBase(target.BaseCommit, target.Commit)
	if err != nil {
		return nil, err
	}
	changes, err := w.Code.Diff(fork, target.Commit, "")
	return w.Mission.MergeChecks(w.Code.Checks, pathsOf(changes), w.step), err
}

// failsAlike reports whether a commit without some work has the same failure as the work had.
func (w *Workbench) failsAlike(
	ctx context.Context, without checkout.Target, checks config.Checks, failure *proof.Result,
) (bool, error) {
	w.prover.Logf("trying the same without this work")
	// The checks before it may build what it needs.
	upTo := slices.IndexFunc(checks, func(check config.Check) bool { return check.Name == failure.Check })
	results, err := w.prover.RunAll(ctx, without, checks[:upTo+1])
	return len(results) > 0 && failure.FailsLike(results[len(results)-1]), err
}
