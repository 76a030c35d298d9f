package reconcile

import (
	"context"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
)

// FollowRenames brings branches and dependencies up to date with the renames that have been committed.
func FollowRenames(ctx context.Context, tx *txn.Tx) (*Report, error) {
	p := newPass(tx, nil, &Report{})
	return p.report, p.renames(ctx)
}

// renames follows the new ones, however they were committed: by this pass, by a command, by git, or in another clone.
// If something fails, the next pass tries them again.
func (p *pass) renames(ctx context.Context) error {
	cursor, head := p.view.Store.Local.Renames(), p.view.Head.Commit
	renames, err := p.view.History.Renames(ctx, cursor.Get(), head)
	if err != nil {
		return err
	}
	failures := len(p.report.Failures)
	for _, rename := range renames {
		if p.view.ByID[rename.From] != nil || p.view.ByID[rename.To] == nil {
			continue
		}
		if err := p.followRename(ctx, rename); err != nil {
			return err
		}
	}
	if len(p.report.Failures) == failures {
		cursor.Set(p.view.Head.Commit)
	}
	return nil
}

func (p *pass) followRename(ctx context.Context, rename mission.Rename) error {
	if m := p.view.ByID[rename.To].Current; m != nil && m.Work != "" {
		if err := p.renameBranch(ctx, m, rename); err != nil {
			p.report.Failures = append(p.report.Failures, err)
		}
	}
	for _, it := range p.view.Items {
		if it.Invalid() || p.view.Board.FollowRename(it.Current, rename) == nil {
			continue
		}
		changeset, err := p.repoint(ctx, it, rename)
		if err != nil {
			p.fail(it.Path, err)
			continue
		}
		p.changesets = append(p.changesets, changeset)
		p.report.Diagnostics = slices.DeleteFunc(p.report.Diagnostics, func(d document.Diagnostic) bool {
			return d.Path == it.Path && d.Code == "unknown-dependency" // a later pass finds any that is left
		})
	}
	return p.commit(ctx)
}

func (p *pass) renameBranch(ctx context.Context, m *mission.Mission, rename mission.Rename) error {
	code, err := coderepo.Open(p.view, m)
	if err != nil {
		return err
	}
	defer code.Close()
	return code.RenameBranch(ctx, rename)
}

// repoint plans the commit that gives a mission the new id of one that it names.
func (p *pass) repoint(ctx context.Context, it *state.Item, rename mission.Rename) (*txn.Changeset, error) {
	changeset, err := txn.CatchUpAt(ctx, p.view, it, p.now)
	if err != nil {
		return nil, err
	}
	next := p.view.Board.FollowRename(changeset.File.Mission, rename)
	if next == nil {
		return changeset, nil
	}
	steps := []mission.Step{{
		Transition: mission.Transition{Event: mission.Edit}, Actor: p.view.Coordinator(), After: next,
		Summary: fmt.Sprintf("follow the rename of %s to %s", rename.From, rename.To),
	}}
	return changeset, changeset.AddSteps(append(steps, mission.Advance(next, next, p.view.MachineEnv(""))...))
}
