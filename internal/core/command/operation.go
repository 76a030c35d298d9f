package command

import (
	"context"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// An Operation is a step on a mission, with what goes into its commit. Requests, claims and results are each made of
// one.
type Operation struct {
	By state.Actor
	// Act takes the step, and returns the subtask that it was about, if any.
	Act func(*mission.Machine) (mission.SubtaskID, error)
	// Trailers and files go in the operation's own commit.
	Trailers []history.Trailer
	Files    []gitrepo.Change
	// source is set for an external event, and proved for the result of a run. Both have happened already,
	// so a warning does not refuse them as it does a command.
	source string
	Proved bool
}

// Perform adds to a changeset an operation's steps and all that follows from them, and commits it.
func Perform(ctx context.Context, tx *txn.Tx, p *txn.Changeset, m *mission.Mission, o Operation) (*Result, error) {
	s := tx.View
	var prev *mission.Mission
	if p.File != nil {
		prev = m
	}
	s.Board.Put(m.ID, m)
	mc := mission.NewMachine(m, s.MachineEnv(o.By.Name))
	sub, err := o.Act(mc)
	if err != nil {
		return nil, err
	}
	if o.source == "" && !o.Proved {
		if err := guardHandWork(s, m, mc.Steps()); err != nil {
			return nil, err
		}
	}
	s.Board.Put(m.ID, mc.Mission())
	findings := mission.Check(prev, mc.Mission(), &s.Rules, s.Board)
	if o.source != "" || o.Proved {
		findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Severity != document.Error })
	}
	if refusal := mission.RefusalFor(findings); refusal != nil {
		return nil, refusal
	}
	caughtUp, own := len(p.Commits), len(mc.Steps())
	if o.source != "" && own == 0 {
		p.Add(history.Record{
			Mission: m.ID, Transition: mission.Transition{Subtask: sub}, Summary: "nothing to change for " + o.source,
		}, o.By)
	}
	mc.Follow(prev)
	if err := authorize(tx, o, m, mc.Steps(), own); err != nil {
		return nil, err
	}
	// A report that a later step writes counts this run too, so the trailers go on as the commit is planned.
	p.Trailers = o.Trailers
	if o.source != "" && own == 0 {
		p.Annotate(caughtUp, history.Trailer{Key: history.Source, Value: o.source})
	} else if o.source != "" {
		p.Trailers = append(p.Trailers, history.Trailer{Key: history.Source, Value: o.source})
	}
	if err := p.AddSteps(mc.Steps()); err != nil {
		return nil, err
	}
	for _, file := range o.Files {
		if _, seen := p.Seen[file.Path]; !seen {
			p.Seen[file.Path] = s.Workspace.ReadFile(file.Path).Data
		}
		p.Commits[caughtUp].Changes = append(p.Commits[caughtUp].Changes, file)
	}
	if s.Partial && s.Board.LoadWasRead() {
		return nil, state.ErrPartial
	}
	out := &Result{Mission: s.NewMission(p.Path, p.File.Mission)}
	out.Commits, err = gitsync.CommitOwn(ctx, tx, p, caughtUp, o.By)
	if err != nil {
		return nil, err
	}
	if found := out.Mission.Subtask(sub); found != nil {
		out.Task = state.NewTask(out.Mission.Mission, found)
	}
	findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Subtask != sub })
	out.Warnings = slices.Concat(tx.Warnings, p.Warnings(), p.File.Locate(findings).In(p.Path))
	if !o.Proved {
		out.Warnings = append(out.Warnings, stoppedRun(s, m, out.Mission.Mission, sub).In(p.Path)...)
		out.Warnings = append(out.Warnings, leftHandWork(s, m, out.Mission.Mission, sub).In(p.Path)...)
	}
	return out, nil
}

// authorize refuses the steps that the caller may not take. The first own of them are the operation's,
// and the rest follow from those.
func authorize(tx *txn.Tx, o Operation, before *mission.Mission, steps []mission.Step, own int) error {
	s := tx.View
	for i, step := range steps {
		sub := before.Subtask(step.Subtask)
		if step.Event == mission.Complete && i < own && !o.Proved && sub != nil && sub.Running() && s.IsAgent(o.By.Name) {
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
