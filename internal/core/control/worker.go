package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
)

// A Duty is what this machine may do as a worker.
type Duty struct {
	Staffing
	Config *config.Config
	// Unable says, for each of the partners that cannot work here now, why.
	Unable map[string]string
}

// Duty fails unless the executor is Temporal, and this machine trusts all that the workspace says.
func (c *Control) Duty(ctx context.Context) (*Duty, error) {
	if err := c.Caller(Caller{}).NotInRun("be a worker"); err != nil {
		return nil, err
	}
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err == nil {
		err = s.hiring()
	}
	if err != nil {
		return nil, err
	}
	unable, _ := c.down(s.here())
	return &Duty{s.staffing(), s.Config, unable}, nil
}

func (s *Survey) hiring() error {
	if s.Config.Executor != config.OnTemporal {
		return mission.Refuse(`set "executor: temporal" and "temporal: {address: …}" in `+config.Path+", and push it",
			"this workspace runs its attempts where it claims them, and has no work for a worker")
	}
	if alert, pending := s.TrustAlert(); pending {
		return mission.Refuse(`run "mision trust" in this clone`, "%s", alert.Message)
	}
	return nil
}

// KeepUp is a sync that applies no rule: it brings in the remote's commits, and pushes those that running agents made here.
// So a worker never makes a transition of its own.
func (c *Control) KeepUp(ctx context.Context) error {
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err == nil {
		err = s.HeldError()
	}
	if err != nil {
		return err
	}
	l, err := c.link(s)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		if err := c.keepUp(ctx, l); !errors.Is(err, gitrepo.ErrBehind) || try == maxRaces {
			return err
		}
	}
}

func (c *Control) keepUp(ctx context.Context, l link) error {
	tip, err := c.fetch(ctx, l, false)
	if err != nil {
		return err
	}
	if err := bringIn(ctx, c, l, tip, &Synced{}); err != nil {
		return err
	}
	head, err := c.ws.Head()
	if err != nil || head.Commit == tip {
		return err
	}
	return c.push(ctx, l, tip, head.Commit)
}

// Ahead reports whether the branch may have commits that the remote lacks.
func (c *Control) Ahead(ctx context.Context) bool {
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err != nil {
		return true
	}
	synced, _ := c.ws.Ref(link{gitrepo.Remote{Name: s.Config.Remote}, s.Head.Branch}.syncedRef()) // with none, it is ahead
	return synced != s.Head.Commit
}

// Accept makes an attempt of a claim that another machine has committed. All that will run comes from this clone's
// files, under this machine's trust: whoever can reach Temporal cannot start what git does not say.
func (c *Control) Accept(ctx context.Context, claim Claim, previous string) (*Attempt, error) {
	s, err := c.Survey(ctx)
	if err == nil {
		err = s.hiring()
	}
	if err != nil {
		return nil, err
	}
	a := &Attempt{
		Claim: claim, Survey: s, Mission: s.Lookup(claim.Task.Mission), Profile: s.Agents.Named(claim.Agent),
		Backend: partner.Find(s.Partners, claim.Partner),
	}
	var sub *mission.Subtask
	if a.Mission != nil && mission.ID(claim.Run).Valid() && s.Holds(claim) {
		sub = a.Mission.Subtask(claim.Task.Subtask)
	}
	if sub == nil || sub.StartedBy != claim.Agent || sub.Partner != claim.Partner || sub.Attempt != claim.Attempt {
		return nil, mission.Refuse(
			`if another workspace shares this Temporal namespace, give each its own "queue" under "temporal"`,
			"git has no current claim %s on %s", document.Quote(claim.Run), document.Quote(claim.Task.String()))
	}
	if a.Profile == nil || !slices.Contains(s.staffing().Partners, claim.Partner) {
		return nil, mission.Refuse(`"mision partner list" and "mision agent list" show them`,
			"%s through %s is not enabled in this clone", claim.Agent, claim.Partner)
	}
	a.Subtask = *sub
	a.Subtask.Run = previous
	return a, misconfigured(s.Config, a.Mission, sub)
}

// Shared says why a mission's code cannot pass between machines, or is nil.
func (code *Code) Shared() error {
	if code.Upstream != nil {
		return nil
	}
	return mission.Refuse(`give its address under "repos" in `+config.Path+", or add a remote origin to it",
		"workers cannot reach the repository %s, as it has no git remote", code.Root)
}

// Send pushes a kept record, with its work. After is the record that it replaces, if any. Should the remote have another, that one stands.
func (code *Code) Send(ctx context.Context, r *RunRecord, after gitrepo.ID) error {
	for _, aside := range r.ownAside() {
		if err := code.sendRef(ctx, aside.Ref, "", aside.Commit); err != nil {
			return err
		}
	}
	return code.sendRef(ctx, RunRef(r.Run), after, r.Commit)
}

func (code *Code) sendRef(ctx context.Context, ref string, old, commit gitrepo.ID) error {
	err := code.Source().PushLargeFiles(ctx, code.Upstream.Name, commit)
	if err == nil {
		err = code.PushRef(ctx, *code.Upstream, ref, old, commit)
	}
	if err != nil && !errors.Is(err, gitrepo.ErrBehind) {
		return &SyncError{fmt.Sprintf("cannot push %s: %s", ref, document.Shorten(err.Error(), 300)),
			"the work is kept here, and is pushed when the remote takes it"}
	}
	return nil
}

// Collect fetches the record that a worker has sent of a run. It is nil if there is none.
func (code *Code) Collect(ctx context.Context, run string) (*RunRecord, error) {
	if !mission.ID(run).Valid() || code.Upstream == nil {
		return nil, nil
	}
	id, err := code.Fetch(ctx, *code.Upstream, RunRef(run), RunRef(run))
	if err != nil {
		return nil, &SyncError{fmt.Sprintf("cannot fetch %s: %s", RunRef(run), document.Shorten(err.Error(), 300)),
			"it is tried again; check the network and git's credentials"}
	}
	if id == "" {
		return nil, nil
	}
	record, err := code.Record(run)
	if record != nil {
		for _, aside := range record.ownAside() {
			_, _ = code.Fetch(ctx, *code.Upstream, aside.Ref, aside.Ref) // if this fails, the remote still has it
		}
	}
	return record, err
}
