package runs

import (
	"cmp"
	"context"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A Delegated is who got a piece of work, and why.
type Delegated struct {
	Partner string       `json:"partner"`
	Zone    partner.Zone `json:"zone"`
	Reason  string       `json:"reason"`
	// Task is empty in a dry run of a text.
	Task    string       `json:"task,omitempty"`
	Commits []txn.Commit `json:"-"`
}

func quickDraft(s *state.View, text string, d *mission.Delegation) command.Draft {
	name, _, _ := strings.Cut(text, "\n")
	return command.Draft{
		Name:       document.Shorten(name, 80),
		Body:       text,
		Workflow:   s.Spell("rapido"),
		Approve:    true,
		Delegation: d,
	}
}

// Delegate gives a subtask, or a text as a new quick mission, to a partner.
func Delegate(
	ctx context.Context, c *state.Store, caller state.Caller, what string, d mission.Delegation, dryRun bool,
) (*Delegated, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	m, sub := &mission.Mission{}, &mission.Subtask{Description: what}
	if ref := mission.ParseRef(what); ref.Subtask != "" && !strings.ContainsAny(what, " \n") {
		it, err := s.ReadableMission(string(ref.Mission))
		if err != nil {
			return nil, err
		}
		sub, err = state.FindSubtask(it.Current, ref.Subtask)
		if err != nil {
			return nil, err
		}
		m, sub = it.Current, new(*sub)
	}
	done, err := chooseDelegate(ctx, s, m, sub, &d)
	if done != nil && m.ID != "" {
		done.Task = mission.Ref{Mission: m.ID, Subtask: sub.ID}.String()
	}
	if err != nil || dryRun {
		return done, err
	}
	var out *command.Result
	if m.ID == "" {
		out, err = command.Do(
			ctx,
			c,
			command.Request{Verb: command.DoCreate, Caller: caller, Draft: quickDraft(s, mission.Clean(what), &d)},
		)
		if err == nil && len(out.Mission.Subtasks) > 0 {
			done.Task = mission.Ref{Mission: out.Mission.ID, Subtask: out.Mission.Subtasks[0].ID}.String()
		}
	} else {
		delegate := func(call *command.Call) error { return call.DelegateTask(call.Subtask, d, done.Reason) }
		out, err = command.Do(ctx, c, command.Request{Caller: caller, Target: done.Task, Rule: delegate})
	}
	if err != nil {
		return nil, err
	}
	done.Commits = out.Commits
	return done, nil
}

func chooseDelegate(
	ctx context.Context, s *state.View, m *mission.Mission, sub *mission.Subtask, d *mission.Delegation,
) (*Delegated, error) {
	if d.Zone < 0 || d.Zone > int(partner.Stopped) {
		return nil, mission.Refuse("use 1, 2, 3 or 4", "there is no zone %d", d.Zone)
	}
	if d.To != "" {
		p, err := s.Partner(d.To)
		if err != nil {
			return nil, err
		}
		d.To = p.Name
	}
	q, err := schedule.NewQueue(ctx, s)
	if err != nil {
		return nil, err
	}
	a, work := s.Planning().Route(sub, nil)
	if a != nil {
		sub.Type = work
	}
	sub.DelegatedTo = d.To
	sub.Partner = ""
	sub.Zone = d.Zone
	sub.FallbackLocal = d.FallbackLocal
	r := q.Choose(m, sub, a, nil)
	// A server may have gone away since its last run, and asking it costs nothing.
	for r.Partner != nil && r.Partner.Kind.Server() && !q.Untrusted && s.Config.Executor == config.Local {
		failure := runner.Probe(ctx, r.Partner, s.Workspace.Root)
		if failure == nil {
			break
		}
		schedule.StartCooldown(s.Store, r.Partner.Name, failure.Error(), time.Time{})
		q.Unavailable[r.Partner.Name] = failure.Error()
		r = q.Choose(m, sub, a, nil)
	}
	switch {
	case r.Partner != nil:
		d.To = cmp.Or(d.To, r.Partner.Name)
		return &Delegated{Partner: r.Partner.Name, Zone: r.Zone, Reason: r.Reason.String()}, nil
	case r.Code == partner.CodeZone && d.To != "" && q.Ledger.Barred(s.Partners, m)[d.To].Message != "":
		return nil, mission.Refuse(r.Hint, "%s", r.Reason)
	case r.Code == partner.CodeZone && d.To != "":
		return nil, mission.Refuse("to spend anyway, say so with --zone 1", "%s", r.Reason)
	case r.Code == partner.CodeDown:
		return nil, mission.Refuse(i18n.Textf("%s; so does --fallback-local", r.Hint), "%s", r.Reason)
	}
	// With no partner named, it goes to one as soon as one may work.
	return &Delegated{Partner: string(partner.Human), Zone: r.Zone, Reason: r.Reason.String()}, nil
}
