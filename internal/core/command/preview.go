package command

import (
	"context"
	"errors"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
)

// A Preview is a mission as a request would leave it.
type Preview struct {
	state.Mission
	DryRun bool `json:"dry_run"`
	// Ready are the subtasks that could start at once.
	Ready    []mission.SubtaskID  `json:"ready"`
	Warnings document.Diagnostics `json:"-"`
}

// DryRun takes a request's steps on a mission, and all that follow from them, and writes nothing. It uses up the view.
func DryRun(ctx context.Context, s *state.View, request Request) (*Preview, error) {
	it, err := request.findMission(s, mission.ParseRef(request.Target).Mission)
	if saving, ok := errors.AsType[maybeSavingError](err); ok {
		err = saving.error
	}
	if err != nil {
		return nil, err
	}
	saved, err := s.Load(it)
	if err != nil {
		return nil, err
	}
	p, err := txn.CatchUpAt(ctx, s, it, s.Store.Now())
	if err != nil {
		return nil, err
	}
	before := p.File.Mission
	s.Board.Put(before.ID, before)
	mc := mission.NewMachine(before, s.MachineEnv(s.ActorName(request.Caller)))
	if _, err := request.Apply(ctx, s, mc); err != nil {
		return nil, err
	}
	s.Board.Put(before.ID, mc.Mission())
	findings := mission.Check(before, mc.Mission(), &s.Rules, s.Board)
	if refusal := mission.RefusalFor(findings); refusal != nil {
		return nil, refusal
	}
	mc.Follow(before)
	if err := p.AddSteps(mc.Steps()); err != nil {
		return nil, err
	}
	after := p.File.Mission
	s.Board.Put(after.ID, after)
	preview := &Preview{
		Mission: s.NewMission(it.Path, after), DryRun: true, Ready: []mission.SubtaskID{},
		Warnings: saved.Locate(findings).In(it.Path),
	}
	for i := range after.Subtasks {
		if sub := &after.Subtasks[i]; s.Board.Ready(after, sub) {
			preview.Ready = append(preview.Ready, sub.ID)
		}
	}
	return preview, nil
}
