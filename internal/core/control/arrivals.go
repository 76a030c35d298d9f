package control

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

func (p *pass) reconciledPath() string { return filepath.Join(p.ws.PrivateDir(), "reconciled") }

// lastReconciled is the commit at which the last pass ended. Losing it only loses warnings.
func (p *pass) lastReconciled() gitrepo.ID {
	data, _ := os.ReadFile(p.reconciledPath())
	return gitrepo.ID(data)
}

func (p *pass) markReconciled() {
	if p.lastReconciled() != p.s.Head.Commit {
		_ = os.WriteFile(p.reconciledPath(), []byte(p.s.Head.Commit), 0o666)
	}
}

// arrivals judges what was committed elsewhere since the last pass. It is history already, so it draws only warnings.
func (p *pass) arrivals(context.Context) error {
	last := p.lastReconciled()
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
		it := p.s.byID[id]
		if it == nil || it.Path != change.Path || it.Dirty() || it.Invalid() {
			continue
		}
		then, err := p.s.history.Mission(change.Path, change.Before.ID)
		if err != nil {
			return err
		}
		p.arrived[it.Path] = then
		findings := slices.DeleteFunc(mission.Check(then, it.Current, &p.s.Rules, p.s.Board), func(f mission.Finding) bool {
			return f.Code != mission.CodeIllegal
		})
		for _, problem := range p.s.locate(it, findings) {
			problem.Severity, problem.Message = document.Warning, "in a commit made elsewhere: "+problem.Message
			p.report.Diagnostics = append(p.report.Diagnostics, problem)
		}
	}
	return nil
}

// maxNewcomers is how many new missions may arrive at once and be given their files. More are a migration, with a past of its own.
const maxNewcomers = 50

// arrears writes what a commit made elsewhere would have enclosed had it been made here: its orders, and the final report.
func (p *pass) arrears(ctx context.Context) error {
	newcomers := 0
	for _, then := range p.arrived {
		if then == nil {
			newcomers++
		}
	}
	for _, file := range slices.Sorted(maps.Keys(p.arrived)) {
		id, _ := workspace.MissionID(file)
		it, then := p.s.byID[id], p.arrived[file]
		if it == nil || it.Path != file || it.Dirty() || it.Invalid() || then == nil && newcomers > maxNewcomers {
			continue
		}
		if err := p.settleArrears(ctx, it, then); err != nil {
			p.fail(file, err)
		}
	}
	return nil
}

func (p *pass) settleArrears(ctx context.Context, it *Item, then *mission.Mission) error {
	box, desk := &mailbox{dir: workspace.MessagesDirOf(it.Path)}, message.Desk{Rules: &p.s.Rules}
	if len(desk.Orders(then, it.Current)) > 0 {
		boxes, err := p.s.readBoxes(box.dir)
		if err != nil {
			return err
		}
		box = boxes[0]
	}
	unreported := finished(then, it.Current) && !p.ws.ReadFile(summaryPath(it.Path)).Exists()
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
		if !box.unsure(order) {
			p.dispatch(box.dir, order, messageRecord(order))
		}
	}
	if !unreported {
		return nil
	}
	plan := newPlan(p.s)
	plan.path = it.Path
	plan.add(history.Record{
		Mission: it.ID(), Transition: mission.Transition{Event: mission.Edit}, Summary: "write " + summaryFile,
	}, p.s.actor(p.s.Coordinator()))
	if err := plan.encloseSummary(it.Current, desk.At); err != nil {
		return err
	}
	p.plans = append(p.plans, plan)
	return nil
}
