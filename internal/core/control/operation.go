package control

import (
	"context"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// An order is a step on a mission, with what goes into its commit. Requests, claims and results are all made of one.
type order struct {
	by actor
	// act takes the step, and returns the subtask that it was about, if any.
	act func(*mission.Machine) (mission.SubtaskID, error)
	// trailers and files go in the operation's own commit.
	trailers []history.Trailer
	files    []gitrepo.Change
	// source is set for an external event, and proved for the result of a run. Both have happened already,
	// so a warning does not refuse them as it does a command.
	source string
	proved bool
}

// perform adds to a changeset an operation's steps and all that follows from them, and commits it.
func perform(ctx context.Context, tx *Tx, p *plan, m *mission.Mission, o order) (*Receipt, error) {
	s := tx.View
	var prev *mission.Mission
	if p.file != nil {
		prev = m
	}
	s.Board.Put(m.ID, m)
	mc := mission.NewMachine(m, s.env(o.by.name))
	sub, err := o.act(mc)
	if err != nil {
		return nil, err
	}
	s.Board.Put(m.ID, mc.Mission())
	findings := mission.Check(prev, mc.Mission(), &s.Rules, s.Board)
	if o.source != "" || o.proved {
		findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Severity != document.Error })
	}
	if refusal := mission.RefusalFor(findings); refusal != nil {
		return nil, refusal
	}
	caughtUp, own := len(p.commits), len(mc.Steps())
	if o.source != "" && own == 0 {
		p.add(history.Record{
			Mission: m.ID, Transition: mission.Transition{Subtask: sub}, Summary: "nothing to change for " + o.source,
		}, o.by)
	}
	mc.Follow(prev)
	if err := authorize(tx, o, m, mc.Steps(), own); err != nil {
		return nil, err
	}
	// A report that a later step writes counts this run too, so the trailers go on as the commit is planned.
	p.trailers = o.trailers
	if o.source != "" && own == 0 {
		p.annotate(caughtUp, history.Trailer{Key: history.Source, Value: o.source})
	} else if o.source != "" {
		p.trailers = append(p.trailers, history.Trailer{Key: history.Source, Value: o.source})
	}
	if err := p.addSteps(mc.Steps()); err != nil {
		return nil, err
	}
	for _, file := range o.files {
		if _, seen := p.seen[file.Path]; !seen {
			p.seen[file.Path] = s.ws.ReadFile(file.Path).Data
		}
		p.commits[caughtUp].Changes = append(p.commits[caughtUp].Changes, file)
	}
	if s.narrow && s.Board.LoadWasRead() {
		return nil, errNarrow
	}
	out := &Receipt{Mission: s.view(p.path, p.file.Mission)}
	out.Made, err = landOwn(ctx, tx, p, caughtUp, o.by)
	if err != nil {
		return nil, err
	}
	if found := out.Mission.Subtask(sub); found != nil {
		out.Task = newTask(out.Mission.Mission, found)
	}
	findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Subtask != sub })
	out.Warnings = slices.Concat(tx.Warnings, p.warnings(), p.file.Locate(findings).In(p.path))
	return out, nil
}

// authorize refuses the steps that the caller may not take. The first own of them are the operation's,
// and the rest follow from those.
func authorize(tx *Tx, o order, before *mission.Mission, steps []mission.Step, own int) error {
	s := tx.View
	for i, step := range steps {
		sub := before.Subtask(step.Subtask)
		if step.Event == mission.Complete && i < own && !o.proved && sub != nil && sub.Running() && s.IsAgent(o.by.name) {
			if p := partner.Find(s.Partners, sub.Partner); p == nil || p.Kind != partner.Outbox {
				return mission.Refuse("end your run with the result as its last words",
					"%s/%s is completed by the daemon, once its checks pass", before.ID, sub.ID)
			}
		}
		adds := step.Event == mission.Edit && step.Subtask != "" && sub == nil
		blocksOwn := step.Event == mission.Block && sub != nil && sub.Run == tx.Caller.Run.ID
		switch {
		case step.Event == mission.Approve:
			if err := tx.Caller.NotInRun("approve a mission"); err != nil {
				return err
			}
		case i < own && !adds && !blocksOwn && step.Event != mission.Create:
			if err := tx.Caller.NotInRun(
				"do that: it may read, send messages, add subtasks, propose missions and block its own subtask"); err != nil {
				return err
			}
		}
	}
	return nil
}
