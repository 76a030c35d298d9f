package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Propagate is the part of a pass that carries committed renames and changes of timezone to the missions.
func Propagate(ctx context.Context, tx *txn.Tx) (*Report, error) {
	p := newPass(tx, nil, &Report{})
	return p.report, p.propagate(ctx)
}

// propagate acts on the new changes, however they were committed: by this pass, by a command, by git, or in another
// clone. If something fails, the next pass tries them again.
func (p *pass) propagate(ctx context.Context) error {
	cursor, failures := p.view.Store.Local.Propagated(), len(p.report.Failures)
	since := cursor.Get()
	if err := p.keepDeadlines(ctx, since); err != nil {
		return err
	}
	renames, err := p.view.History.Renames(ctx, since, p.view.Head.Commit)
	if err != nil {
		return err
	}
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

// keepDeadlines follows a change of timezone in the missions that have a whole day written as an instant.
func (p *pass) keepDeadlines(ctx context.Context, since gitrepo.ID) error {
	was, _ := p.ws.Find(since, config.Path) // that commit may have been pruned
	is, err := p.ws.Find(p.view.Head.Commit, config.Path)
	if err != nil || was == is {
		return err
	}
	before, now := p.calendarOf(was), p.calendarOf(is)
	if before.Zone == nil || now.Zone == nil || before.Zone.String() == now.Zone.String() {
		return nil
	}
	for _, it := range p.view.Items {
		p.edit(ctx, it, "keep the deadline's day in "+now.Zone.String(), func(m *mission.Mission) *mission.Mission {
			return m.KeepDeadlineDay(before, now)
		})
	}
	return p.commit(ctx)
}

// calendarOf is that of a committed config. It has no zone if there is none, or if it is invalid.
func (p *pass) calendarOf(entry gitrepo.Entry) document.Calendar {
	if !entry.IsFile() {
		return document.Calendar{}
	}
	data, _ := p.ws.Content(config.Path, entry.ID) // what cannot be read does not parse
	if settings, _ := config.Parse(data); settings != nil {
		return settings.Calendar
	}
	return document.Calendar{}
}

func (p *pass) followRename(ctx context.Context, rename mission.Rename) error {
	if m := p.view.ByID[rename.To].Current; m != nil && m.Work != "" {
		if err := p.renameBranch(ctx, m, rename); err != nil {
			p.report.Failures = append(p.report.Failures, err)
		}
	}
	summary := fmt.Sprintf("follow the rename of %s to %s", rename.From, rename.To)
	repoint := func(m *mission.Mission) *mission.Mission { return p.view.Board.FollowRename(m, rename) }
	for _, it := range p.view.Items {
		if !p.edit(ctx, it, summary, repoint) {
			continue
		}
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

// edit plans the coordinator's commit of a change to a mission, and reports whether it did. change returns nil for a
// mission that needs none.
func (p *pass) edit(
	ctx context.Context, it *state.Item, summary string, change func(*mission.Mission) *mission.Mission,
) bool {
	if it.Invalid() || change(it.Current) == nil {
		return false
	}
	changeset, err := txn.CatchUpAt(ctx, p.view, it, p.now)
	if err != nil {
		p.fail(it.Path, err)
		return false
	}
	next := cmp.Or(change(changeset.File.Mission), changeset.File.Mission)
	step := mission.Step{
		Transition: mission.Transition{Event: mission.Edit}, Actor: p.view.Coordinator(), Summary: summary, After: next,
	}
	steps := append([]mission.Step{step}, mission.Advance(next, next, p.view.MachineEnv(""))...)
	if err := changeset.AddSteps(steps); err != nil {
		p.fail(it.Path, err)
		return false
	}
	p.changesets = append(p.changesets, changeset)
	return true
}
