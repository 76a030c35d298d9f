package command

import (
	"context"
	"errors"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// maxSavingTries bounds how often a request starts over because its file seems to be half saved.
const maxSavingTries = 7

// Do carries out a request, in one transaction. It is the one way in which a front end changes a mission or sends
// a message.
func Do(ctx context.Context, c *state.Store, request Request) (result *Result, err error) {
	if err := request.resolveNames(ctx, c); err != nil {
		return nil, err
	}
	if request.Key != "" {
		if err := c.ReadRequests(ctx); err != nil {
			return nil, err
		}
	}
	options := txn.Options{Caller: request.Caller, AgentsMay: request.Event == nil}
	if request.onOneMission() {
		options.Scope.Mission = mission.ParseRef(request.Target).Mission
	}
	savingTries := 0
	err = txn.Update(ctx, c, options, func(tx *txn.Tx) (err error) {
		result, err = request.earlierResult(ctx, tx.View)
		if result != nil || err != nil {
			return err
		}
		result, err = request.execute(ctx, tx)
		if saving, ok := errors.AsType[maybeSavingError](err); ok {
			savingTries++
			if savingTries <= maxSavingTries {
				return gitrepo.ErrMoved
			}
			return saving.error
		}
		return err
	})
	return result, err
}

// A maybeSavingError is about a file that may be invalid or missing only because an editor is halfway through a save.
type maybeSavingError struct{ error }

// resolveNames turns loose names of agents into their system names. The actor of an event is known exactly.
func (request *Request) resolveNames(ctx context.Context, c *state.Store) (err error) {
	names := []*string{&request.Message.To}
	if request.Event == nil {
		names = append(names, &request.Caller.Name)
	}
	if request.Verb == DoAssign {
		names = append(names, &request.Text)
	}
	for _, name := range names {
		*name, _, err = c.ResolveMember(ctx, *name)
		if err != nil {
			return err
		}
	}
	return nil
}

func (request Request) isMessage() bool {
	return slices.Contains([]Verb{DoSend, DoReply, DoResend, DoDecide, DoSteer}, request.Verb)
}

// onOneMission reports whether a partial view may be enough.
func (request Request) onOneMission() bool { return !request.isMessage() && request.Event == nil }

// earlierResult is nil unless the request's event or key has acted already.
func (request Request) earlierResult(ctx context.Context, s *state.View) (*Result, error) {
	switch {
	case request.Event != nil:
		return request.Event.earlierResult(ctx, s)
	case request.Key != "":
		return request.findByKey(ctx, s)
	}
	return nil, nil
}

func (request Request) execute(ctx context.Context, tx *txn.Tx) (*Result, error) {
	op := Operation{By: tx.Actor, Trailers: slices.Concat(request.Trailers, request.KeyTrailers())}
	if request.Event != nil {
		op.source = request.Event.Source
	}
	switch {
	case request.isMessage():
		return request.send(ctx, tx, append(op.Trailers, history.Trailer{Key: history.Source, Value: op.source}))
	case request.Verb == DoCreate:
		return request.create(ctx, tx, op)
	case request.Verb == DoNext:
		ready := request.candidates(tx)
		if len(ready) == 0 {
			return &Result{Idle: whyIdle(tx)}, nil
		}
		request.Verb, request.Target = DoStart, ready[0].Ref().String()
	}
	return request.changeMission(ctx, tx, op)
}

// changeMission commits what is due in the target's mission, and then the request's own steps.
func (request Request) changeMission(ctx context.Context, tx *txn.Tx, op Operation) (*Result, error) {
	s, target := tx.View, mission.ParseRef(request.Target)
	it, err := request.findMission(s, target.Mission)
	if err != nil {
		return nil, err
	}
	p, err := CatchUp(ctx, tx, it)
	if err != nil {
		return nil, err
	}
	overruled := false
	if request.Event != nil {
		if target.Subtask != "" && p.File.Subtask(target.Subtask) == nil {
			return nil, ErrNotYet
		}
		overruled, err = request.Event.overruled(ctx, s, it, target.Subtask)
		if err != nil {
			return nil, err
		}
	}
	op.Act = func(mc *mission.Machine) (mission.SubtaskID, error) {
		if overruled {
			return target.Subtask, nil
		}
		return request.Apply(ctx, s, mc)
	}
	result, err := Perform(ctx, tx, p, p.File.Mission, op)
	if err != nil {
		return nil, err
	}
	result.Overruled = overruled
	return result, nil
}

// findMission gives the mission to change, if it is valid and at a version that the request was meant for.
func (request Request) findMission(s *state.View, id mission.ID) (*state.Item, error) {
	if request.Event != nil && s.Lookup(id) == nil {
		return nil, ErrNotYet
	}
	if request.Verb == DoRework {
		id = mission.ID(s.PreferUnfinished(id))
	}
	it, err := s.Mission(string(id))
	if err == nil && it.Invalid() {
		err = &fault.Invalid{
			Message:     i18n.Textf("%s is frozen until its file is mended", it.ID()),
			Diagnostics: it.Findings.Errors(),
		}
	}
	if err != nil && s.BeingSaved(it) {
		return nil, maybeSavingError{err}
	} else if err != nil {
		return nil, err
	}
	return it, request.CheckVersion(s, it)
}

// CheckVersion refuses a request that was meant for another version of a mission.
func (request Request) CheckVersion(s *state.View, it *state.Item) error {
	if len(request.Versions) == 0 || slices.Contains(request.Versions, s.MissionOf(it).Version()) {
		return nil
	}
	if slices.Contains(request.Versions, it.Current.VersionOf(mission.ParseRef(request.Target).Subtask)) {
		return nil
	}
	refusal := mission.Refuse("read it again, and then decide", "%s has changed since it was read", it.ID())
	refusal.Lost = true
	return ChangedError{refusal}
}

// Apply runs the request's rule on a machine, and returns the subtask that it was about. It commits nothing.
func (request Request) Apply(ctx context.Context, s *state.View, mc *mission.Machine) (mission.SubtaskID, error) {
	call, rule := &Call{Machine: mc, Context: ctx, Request: request, View: s}, request.Rule
	named := mission.ParseRef(request.Target).Subtask
	onSubtask := named != ""
	if rule == nil {
		spec, err := findVerb(request.Verb, request.Target, mc.Mission().ID)
		if err != nil {
			return "", err
		}
		rule, onSubtask = spec.rule, spec.OnSubtask
	}
	if onSubtask {
		// The subtask is looked up this late because a pending approval may have only just created it.
		sub, err := state.FindSubtask(mc.Mission(), named)
		if err != nil {
			return "", err
		}
		if err := mc.Expect(sub.ID, request.Attempt); err != nil {
			return "", err
		}
		call.Subtask = sub.ID
	}
	err := rule(call)
	return call.Subtask, err
}

// CatchUp plans what the daemon would have done to a mission by now. A timeout that is due waits for a fetch first.
func CatchUp(ctx context.Context, tx *txn.Tx, it *state.Item) (*txn.Changeset, error) {
	s, now := tx.View, tx.Store.Now()
	if len(s.HeldTimeouts(it.Current, s.TimerHorizon(now), now)) > 0 {
		if err := gitsync.PullForTimers(ctx, tx); err != nil {
			return nil, err
		}
	}
	return txn.CatchUpAt(ctx, s, it, now)
}
