package merger

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// An Update is what became of bringing the base into a mission's branch.
type Update struct {
	Mission mission.ID `json:"mission"`
	Base    string     `json:"base"`
	// Commit is where the branch is now, and Moved says whether it was behind.
	Commit gitrepo.ID `json:"commit"`
	Moved  bool       `json:"moved"`
	// Checks are those that passed on it.
	Checks []string `json:"checks,omitempty"`
	// Subtask is the one that is to mend a conflict or a failed check, and Problem what was found now.
	Subtask *state.Task          `json:"subtask,omitempty"`
	Problem *mission.BaseProblem `json:"problem,omitempty"`

	Commits []txn.Commit `json:"-"`
}

// Update merges the base into a mission's branch, if the result passes the checks. If it conflicts or fails, the mission
// gets a subtask for that.
func (mg *Merger) Update(ctx context.Context, caller state.Caller, id string) (*Update, error) {
	s, err := mg.read(ctx, caller, "update a branch")
	if err != nil {
		return nil, err
	}
	m, err := validMission(s, s.PreferUnfinished(mission.ID(id)))
	if err != nil {
		return nil, err
	}
	if m.Work == "" || !m.MergedAt.IsZero() || m.State == mission.Cancelled {
		return nil, mission.Refuse("any more work on it starts from the base as it is then",
			"%s has no work that awaits a merge", m.ID)
	}
	bench, done, err := mg.openWorkbench(ctx, s, m)
	if err != nil {
		return nil, err
	}
	defer done()
	target := checkout.Target{Branch: m.ID.Branch(), Sparse: true}
	target.Base, target.BaseCommit, err = bench.Code.Base(ctx, true)
	if err == nil {
		target.Commit, err = bench.Code.WorkTip(ctx, m, target.BaseCommit)
	}
	if err != nil {
		return nil, err
	}
	update := &Update{Mission: m.ID, Base: target.Base, Commit: target.Commit}
	if open := m.OpenUpdate(); open != nil {
		update.Subtask = state.NewTask(m, open)
		return update, nil
	}
	merged, verdict, err := mergeAndProve(ctx, bench, target, s.ActorNamed(caller.Name).Author)
	if err != nil {
		return nil, err
	}
	if verdict.Problem != nil {
		return update, mg.addSubtask(ctx, caller, update, *verdict.Problem)
	}
	update.Commit, update.Moved, update.Checks = merged, merged != target.Commit, verdict.Checks.Names()
	return update, mg.moveBranch(ctx, caller, bench.Code, update, target.BaseCommit)
}

func mergeAndProve(
	ctx context.Context, bench *localrun.Workbench, target checkout.Target, author gitrepo.Identity,
) (merged gitrepo.ID, verdict localrun.Verdict, err error) {
	behind, err := bench.Code.IsBehind(target.Commit, target.BaseCommit)
	combined := coderepo.Combined{Commit: target.Commit}
	if err == nil && behind {
		combined, err = bench.CatchUp(ctx, target, author)
	}
	if err != nil {
		return "", verdict, err
	}
	if len(combined.Conflicts) > 0 {
		return "", localrun.Verdict{Problem: &mission.BaseProblem{Base: target.Base, Conflicts: combined.Conflicts}}, nil
	}
	target.Commit = combined.Commit
	verdict, err = bench.Prove(ctx, target)
	return combined.Commit, verdict, err
}

func (mg *Merger) addSubtask(ctx context.Context, caller state.Caller, update *Update, p mission.BaseProblem) error {
	if p.BaseFails {
		return refuseFor(update.Mission, p)
	}
	result, err := command.Do(ctx, mg.Store, command.Request{
		Caller: caller, Target: string(update.Mission),
		Rule: func(call *command.Call) (err error) {
			call.Subtask, err = call.AddUpdate(p)
			return err
		},
	})
	if err != nil {
		return err
	}
	mg.Store.Local.MergeFailure(update.Mission).Delete()
	update.Problem, update.Subtask, update.Commits = &p, result.Task, result.Commits
	return nil
}

func (mg *Merger) moveBranch(
	ctx context.Context, caller state.Caller, code *coderepo.Repo, update *Update, baseTip gitrepo.ID,
) error {
	err := code.Publish(ctx, update.Mission, update.Commit)
	if errors.Is(err, gitrepo.ErrBehind) {
		return &gitrepo.BusyError{
			Message: i18n.Textf("%s has moved while the checks ran", update.Mission.Branch()), Hint: "try again",
		}
	}
	if err != nil {
		return err
	}
	fork, err := code.MergeBase(baseTip, update.Commit)
	if err != nil {
		return err
	}
	result, err := command.Do(ctx, mg.Store, command.Request{
		Caller: caller, Target: string(update.Mission),
		Trailers: []history.Trailer{
			{Key: history.WorkCommit, Value: string(update.Commit)},
			{Key: history.BaseCommit, Value: string(fork)},
			{Key: history.Checks, Value: cmp.Or(strings.Join(update.Checks, ", "), coderepo.Unverified)},
		},
		Rule: func(call *command.Call) error {
			call.Updated(string(update.Commit), update.Base)
			return nil
		},
	})
	if err != nil {
		return err
	}
	mg.Store.Local.MergeFailure(update.Mission).Delete()
	update.Commits = result.Commits
	return nil
}
