package reconcile

import (
	"context"
	"maps"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// checkPulled judges what was committed elsewhere since the last pass. It is history already, so it draws only warnings.
func (p *pass) checkPulled(context.Context) error {
	last := p.s.Store.Local.Reconciled().Get()
	if last == p.s.Head.Commit || len(last) != len(p.s.Head.Commit) {
		return nil
	}
	changes, err := p.ws.Diff(last, p.s.Head.Commit, workspace.MissionsDir)
	if err != nil {
		return nil //nolint:nilerr // that commit may have been pruned
	}
	p.arrived = map[string]*mission.Mission{}
	for _, change := range changes {
		id, _ := workspace.MissionID(change.Path)
		it := p.s.ByID[id]
		if it == nil || it.Path != change.Path || it.Dirty() || it.Invalid() {
			continue
		}
		then, err := p.s.History.Mission(change.Path, change.Before.ID)
		if err != nil {
			return err
		}
		p.arrived[it.Path] = then
		findings := slices.DeleteFunc(mission.Check(then, it.Current, &p.s.Rules, p.s.Board), func(f mission.Finding) bool {
			return f.Code != mission.CodeIllegal
		})
		for _, problem := range p.s.Locate(it, findings) {
			problem.Severity, problem.Message = document.Warning, "in a commit made elsewhere: "+problem.Message
			p.report.Diagnostics = append(p.report.Diagnostics, problem)
		}
	}
	return nil
}

// maxNewcomers is how many new missions may arrive at once and be given their files. More are a migration, with a past of its own.
const maxNewcomers = 50

// backfillPulled writes what a commit made elsewhere would have enclosed had it been made here: its orders, and the final report.
func (p *pass) backfillPulled(ctx context.Context) error {
	newcomers := 0
	for _, then := range p.arrived {
		if then == nil {
			newcomers++
		}
	}
	for _, file := range slices.Sorted(maps.Keys(p.arrived)) {
		id, _ := workspace.MissionID(file)
		it, then := p.s.ByID[id], p.arrived[file]
		if it == nil || it.Path != file || it.Dirty() || it.Invalid() || then == nil && newcomers > maxNewcomers {
			continue
		}
		if err := p.backfill(ctx, it, then); err != nil {
			p.fail(file, err)
		}
	}
	return nil
}

func (p *pass) backfill(ctx context.Context, it *state.Item, then *mission.Mission) error {
	box, desk := &state.Mailbox{Dir: workspace.MessagesDirOf(it.Path)}, message.Desk{Rules: &p.s.Rules}
	if len(desk.Orders(then, it.Current)) > 0 {
		boxes, err := p.s.ReadBoxes(box.Dir)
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
	for rev, err := range p.ws.Log(ctx, p.s.Head.Commit, it.Path) {
		// A new file that mision committed, as in an import or a move, has all that it is meant to have.
		if err != nil || then == nil && history.ParseTrailers(rev.Message)[history.Event] != "" {
			return err
		}
		desk.At = rev.Time
		break
	}
	for _, order := range desk.Owed(then, it.Current, box.Messages) {
		if !unsure(box, order) {
			p.dispatch(box.Dir, order, txn.MessageRecord(order))
		}
	}
	if !unreported {
		return nil
	}
	plan := txn.NewChangeset(p.s)
	plan.Path = it.Path
	plan.Add(history.Record{
		Mission: it.ID(), Transition: mission.Transition{Event: mission.Edit}, Summary: "write " + state.SummaryFile,
	}, p.s.ActorNamed(p.s.Coordinator()))
	if err := plan.AddSummary(it.Current, desk.At); err != nil {
		return err
	}
	p.plans = append(p.plans, plan)
	return nil
}
