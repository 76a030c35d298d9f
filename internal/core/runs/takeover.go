package runs

import (
	"context"
	"errors"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
)

// TakeOver claims a subtask for the person who calls, which stops any run of it. The attempt has no Profile and no
// Backend. If that person has taken it over already, it commits nothing, and the attempt's Subtask is as it is now.
func TakeOver(ctx context.Context, c *state.Store, caller state.Caller, target string) (a *Attempt, err error) {
	err = txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) error {
		s, ref := tx.View, mission.ParseRef(target)
		it, err := s.ReadableMission(s.PreferUnfinished(ref.Mission))
		if err != nil {
			return err
		}
		p, err := command.CatchUp(ctx, tx, it)
		if err != nil {
			return err
		}
		m := p.File.Mission
		sub, err := state.FindCurrentSubtask(m, ref.Subtask)
		if err != nil {
			return err
		}
		if err := coderepo.Misconfigured(s.Config, m, sub); err != nil {
			return err
		}
		// With a remote, the subtask is vacated first, and this starts over to claim it.
		if a == nil || a.Subtask.Run != sub.Run {
			a = AttemptByHand(s, m, sub)
		}
		if sub.TakenOver() && sub.StartedBy == tx.Actor.Name {
			return nil
		}
		a.Run, a.Agent, a.Attempt = newRun(c), tx.Actor.Name, sub.Attempt+1
		// These steps come apart, since the run's trailers belong on its claim.
		mc := mission.NewMachine(m, s.MachineEnv(tx.Actor.Name))
		if err := mc.Run().Vacate(sub.ID); err != nil {
			return err
		}
		if err := p.AddSteps(mc.Steps()); err != nil {
			return err
		}
		out, err := command.Perform(ctx, tx, p, p.File.Mission, command.Operation{
			By: tx.Actor, Trailers: a.ReservationTrailers(), Proved: true,
			Act: func(mc *mission.Machine) (mission.SubtaskID, error) { return sub.ID, mc.Run().TakeOver(sub.ID, a.Run) },
		})
		if err == nil {
			a.Commits = out.Commits
		}
		return err
	})
	return a, err
}

// AttemptByHand returns the attempt of a subtask that has been taken over.
func AttemptByHand(s *state.View, m *mission.Mission, sub *mission.Subtask) *Attempt {
	return &Attempt{View: s, Mission: m, Subtask: *sub, Claim: coderepo.Claim{
		Run: sub.Run, Task: mission.Ref{Mission: m.ID, Subtask: sub.ID}, Attempt: sub.Attempt, Agent: sub.StartedBy,
		Partner: string(partner.Human), Tier: partner.Local,
	}}
}

// TakeoverToComplete returns the attempt that a request would complete, if that is a takeover. Otherwise it is nil.
func TakeoverToComplete(ctx context.Context, c *state.Store, request command.Request) (*Attempt, error) {
	if request.Verb != command.DoDone || c.Caller(request.Caller).InRun() {
		return nil, nil
	}
	ref := mission.ParseRef(request.Target)
	s, err := c.ReadScope(ctx, state.Scope{Mission: ref.Mission})
	if err != nil {
		return nil, err
	}
	it, err := s.ReadableMission(string(ref.Mission))
	if err != nil {
		return nil, nil //nolint:nilerr // the command says what is wrong with its target
	}
	sub, err := state.FindSubtask(it.Current, ref.Subtask)
	if err != nil || !sub.TakenOver() {
		return nil, nil //nolint:nilerr // as above
	}
	if err := mission.NewMachine(it.Current, s.MachineEnv("")).Expect(sub.ID, request.Attempt); err != nil {
		return nil, err
	}
	if err := request.CheckVersion(s, it); err != nil {
		return nil, err
	}
	if mission.Clean(request.Text) == "" {
		return nil, mission.Refuse(`say what came of it: --result "…"`, "%s needs a result", request.Target)
	}
	return AttemptByHand(s, it.Current, sub), s.HeldError()
}

// CompleteTakeover puts a person's proved work on the branch, and completes its subtask.
func CompleteTakeover(
	ctx context.Context, c *state.Store, request command.Request, r *coderepo.RunRecord,
) (*command.Result, error) {
	// If the work cannot be added, RecordResult would take the subtask from the person.
	if err := Publish(ctx, c, r); errors.Is(err, gitrepo.ErrBehind) {
		return nil, mission.Refuse("try again", "%s moved while the checks ran", r.Task.Mission.Branch())
	} else if err != nil {
		return nil, err
	}
	r.Trailers = request.KeyTrailers()
	commits, err := RecordResult(ctx, c, r)
	if err != nil {
		return nil, err
	}
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	it, err := s.ReadableMission(string(r.Task.Mission))
	if err != nil {
		return nil, err
	}
	sub := it.Current.Subtask(r.Task.Subtask)
	if sub == nil || sub.Run != r.Run || sub.State != mission.Completed {
		return nil, mission.Refuse(i18n.Textf("mision takeover %s", r.Task), "%s was taken back while the checks ran", r.Task)
	}
	return &command.Result{Mission: s.MissionOf(it), Task: state.NewTask(it.Current, sub), Commits: commits}, nil
}
