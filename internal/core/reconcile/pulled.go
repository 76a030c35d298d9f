package reconcile

import (
	"context"
	"maps"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// checkPulled validates the missions that changed in commits made elsewhere since the last pass. They are history
// already, so their errors are only warnings.
func (p *pass) checkPulled(context.Context) error {
	last := p.view.Store.Local.Reconciled().Get()
	if last == p.view.Head.Commit || len(last) != len(p.view.Head.Commit) {
		return nil
	}
	changes, err := p.ws.Diff(last, p.view.Head.Commit, workspace.MissionsDir)
	if err != nil {
		return nil //nolint:nilerr // that commit may have been pruned
	}
	p.followsPulled = p.view.Store.Local.Followed().Get() == last
	p.pulled = map[string]*mission.Mission{}
	for _, change := range changes {
		id, _ := workspace.MissionID(change.Path)
		it := p.view.ByID[id]
		if it == nil || it.Path != change.Path || it.Dirty() || it.Invalid() {
			continue
		}
		then, err := p.view.History.Mission(change.Path, change.Before.ID)
		if err != nil {
			return err
		}
		p.pulled[it.Path] = then
		findings := slices.DeleteFunc(
			mission.Check(then, it.Current, &p.view.Rules, p.view.Board),
			func(f mission.Finding) bool {
				return f.Code != mission.CodeIllegal
			},
		)
		for _, problem := range p.view.Locate(it, findings) {
			problem.Severity = document.Warning
			problem.Message = i18n.Textf("in a commit made elsewhere: %s", problem.Message)
			p.report.Diagnostics = append(p.report.Diagnostics, problem)
		}
	}
	return nil
}

// maxBackfilled is how many new missions may be pulled at once and still get their messages. More than that are a
// migration, which has its own past.
const maxBackfilled = 50

// backfillPulled writes the orders and the final report that pulled commits lack.
func (p *pass) backfillPulled(ctx context.Context) error {
	newcomers := 0
	for _, then := range p.pulled {
		if then == nil {
			newcomers++
		}
	}
	for _, file := range slices.Sorted(maps.Keys(p.pulled)) {
		id, _ := workspace.MissionID(file)
		it, then := p.view.ByID[id], p.pulled[file]
		if it == nil || it.Path != file || it.Dirty() || it.Invalid() || then == nil && newcomers > maxBackfilled {
			continue
		}
		if err := p.backfill(ctx, it, then); err != nil {
			p.fail(file, err)
		}
	}
	return nil
}

func (p *pass) backfill(ctx context.Context, it *state.Item, then *mission.Mission) error {
	box := &state.Mailbox{Dir: workspace.MessagesDirOf(it.Path)}
	desk := message.Desk{Rules: &p.view.Rules}
	if len(desk.Orders(then, it.Current)) > 0 {
		boxes, err := p.view.ReadMailboxes(box.Dir)
		if err != nil {
			return err
		}
		box = boxes[0]
	}
	unreported := txn.JustCompleted(then, it.Current) && !p.ws.ReadFile(txn.SummaryPath(it.Path)).Exists()
	if !unreported && len(desk.Owed(then, it.Current, box.Messages)) == 0 {
		return nil
	}
	// The time is the commit's, on which all clones agree.
	for rev, err := range p.ws.Log(ctx, p.view.Head.Commit, it.Path) {
		// A new file that mision committed, as in an import or a move, has all that it is meant to have.
		if err != nil || then == nil && history.ParseTrailers(rev.Message)[history.Event] != "" {
			return err
		}
		desk.At = rev.Time
		break
	}
	for _, order := range desk.Owed(then, it.Current, box.Messages) {
		if !hasUnreadableCopy(box, order) {
			p.sendAsCoordinator(box.Dir, order, txn.MessageRecord(p.view, order))
		}
	}
	if !unreported {
		return nil
	}
	changeset := txn.NewChangeset(p.view)
	changeset.Path = it.Path
	changeset.Add(history.Record{
		Mission: it.ID(), Transition: mission.Transition{Event: mission.Edit}, Summary: "write " + workspace.SummaryFile,
	}, p.view.ActorNamed(p.view.Coordinator()))
	if err := changeset.AddSummary(it.Current, desk.At); err != nil {
		return err
	}
	p.changesets = append(p.changesets, changeset)
	return nil
}
