package runs

import (
	"context"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A WorkerSetup is what this machine may do as a worker.
type WorkerSetup struct {
	schedule.WorkerConfig
	Config *config.Config
	// Unable says, for each of the partners that cannot work here now, why.
	Unable map[string]string
}

// ReadWorkerSetup fails unless the executor is Temporal, and this machine trusts all that the workspace says.
func ReadWorkerSetup(ctx context.Context, c *state.Store) (*WorkerSetup, error) {
	if err := c.Caller(state.Caller{}).NotInRun("be a worker"); err != nil {
		return nil, err
	}
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err == nil {
		err = checkWorkerConfig(s)
	}
	if err != nil {
		return nil, err
	}
	unable, _ := schedule.Unavailable(schedule.AsLocal(s))
	return &WorkerSetup{schedule.WorkerConfigOf(s), s.Config, unable}, nil
}

func checkWorkerConfig(s *state.View) error {
	if s.Config.Executor != config.OnTemporal {
		return mission.Refuse(`set "executor: temporal" and "temporal: {address: …}" in `+config.Path+", and push it",
			"this workspace runs its attempts where it claims them, and has no work for a worker")
	}
	if alert, pending := s.TrustAlert(); pending {
		return mission.Refuse(`run "mision trust" in this clone`, "%s", alert.Message)
	}
	return nil
}

// Accept makes an attempt of a claim that another machine has committed. All that will run comes from this clone's
// files, under this machine's trust: whoever can reach Temporal cannot start what git does not say.
func Accept(ctx context.Context, c *state.Store, claim coderepo.Claim, previous string) (*Attempt, error) {
	s, err := c.Read(ctx)
	if err == nil {
		err = checkWorkerConfig(s)
	}
	if err != nil {
		return nil, err
	}
	a := &Attempt{
		Claim: claim, View: s, Mission: s.Lookup(claim.Task.Mission), Profile: s.Agents.Named(claim.Agent),
		Backend: partner.Find(s.Partners, claim.Partner),
	}
	var sub *mission.Subtask
	if a.Mission != nil && mission.ID(claim.Run).Valid() && coderepo.Holds(s, claim) {
		sub = a.Mission.Subtask(claim.Task.Subtask)
	}
	if sub == nil || sub.StartedBy != claim.Agent || sub.Partner != claim.Partner || sub.Attempt != claim.Attempt {
		return nil, mission.Refuse(
			`if another workspace shares this Temporal namespace, give each its own "queue" under "temporal"`,
			"git has no current claim %s on %s", document.Quote(claim.Run), document.Quote(claim.Task.String()))
	}
	if a.Profile == nil || !slices.Contains(schedule.WorkerConfigOf(s).Partners, claim.Partner) {
		return nil, mission.Refuse(`"mision partner list" and "mision agent list" show them`,
			"%s through %s is not enabled in this clone", claim.Agent, claim.Partner)
	}
	a.Subtask = *sub
	a.Subtask.Run = previous
	return a, coderepo.Misconfigured(s.Config, a.Mission, sub)
}
