package control

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

func (c *Control) reconciledPath() string { return filepath.Join(c.ws.PrivateDir(), "reconciled") }

// lastReconciled is the commit at which the last pass ended. Losing it only loses warnings.
func (c *Control) lastReconciled() gitrepo.ID {
	data, _ := os.ReadFile(c.reconciledPath())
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
