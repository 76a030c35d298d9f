package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

func partnerSetting(name string) string { return "partner " + name }

func partnerPath(name string) string { return path.Join(partner.Dir, name, partner.File) }

// A Partner is a partner as every door shows it.
type Partner struct {
	*partner.Partner
	// Status is ready, disabled, untrusted, down or over-budget, and Reason says why.
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Running int    `json:"running"`
	Path    string `json:"path"`
}

// PartnerStatus is the budget, and each partner under it.
type PartnerStatus struct {
	partner.Spending
	Partners []Partner `json:"partners"`
}

// PartnerStatus says who can work now.
func (c *Control) PartnerStatus(ctx context.Context, s *Survey) (*PartnerStatus, error) {
	q, err := c.queue(ctx, s)
	if err != nil {
		return nil, err
	}
	st := &PartnerStatus{q.ledger.Spending, []Partner{}}
	barred := q.ledger.Barred(s.Partners, &mission.Mission{})
	for _, p := range s.Partners {
		v := Partner{Partner: p, Status: "ready", Running: q.byPartner[p.Name], Path: partnerPath(p.Name)}
		switch {
		case !p.Enabled:
			v.Status = "disabled"
		case p.Kind == partner.Human:
		case q.untrusted:
			v.Status, v.Reason = "untrusted", `a change waits for "mision trust"`
		case q.down[p.Name] != "":
			v.Status, v.Reason = "down", q.down[p.Name]
		case barred[p.Name].Message != "":
			v.Status, v.Reason = "over-budget", barred[p.Name].Message
		case !st.Zone.Allows(p.Tier):
			v.Status, v.Reason = "over-budget", fmt.Sprintf("in zone %d %s", st.Zone, st.Zone.Meaning())
		}
		st.Partners = append(st.Partners, v)
	}
	return st, nil
}

// Partner finds one by its name, or by a prefix that only it has.
func (s *Survey) Partner(name string) (*partner.Partner, error) {
	var names []string
	for _, p := range s.Partners {
		names = append(names, p.Name)
	}
	found, err := match("partner", name, names, `"mision partner list" shows them, and "mision partner add" makes one`)
	return partner.Find(s.Partners, found), err
}

// EnablePartner turns a partner on or off. It trusts that edit, and nothing else that the file holds.
func (c *Control) EnablePartner(ctx context.Context, caller Caller, name string, enabled bool) ([]Made, error) {
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.Partner(name)
	if err != nil {
		return nil, err
	}
	c.NoteHealth(p.Name, "")
	summary := "disable"
	if enabled {
		summary = "enable"
	}
	return c.editPartner(ctx, caller, p.Name, summary, func(data []byte) ([]byte, error) {
		doc, _ := document.ParseYAML(data, partner.Keys)
		if doc == nil {
			return nil, mission.Refuse("bring it back with git restore", "%s is gone", partnerPath(p.Name))
		}
		root := doc.Root.Clone()
		partner.Keys.Set(root, "enabled", document.Literal(strconv.FormatBool(enabled)))
		data, _, err := doc.Rewrite(root)
		return data, err
	})
}

func (c *Control) editPartner(ctx context.Context, caller Caller, name, summary string, edit rewrite) ([]Made, error) {
	done, err := c.editCatalog(ctx, caller, partnerPath(name), summary, edit)
	if err != nil {
		return nil, err
	}
	return done.made, c.trustOwnEdit(name, done)
}

// AddPartner writes a new partner's file.
func (c *Control) AddPartner(ctx context.Context, caller Caller, p partner.Partner) ([]Made, error) {
	if !mission.ID(p.Name).Valid() {
		return nil, mission.Refuse(`use letters, digits, "-" and "_"`, "%s cannot be the name of a partner",
			document.Quote(p.Name))
	}
	return c.editPartner(ctx, caller, p.Name, "add", func(old []byte) ([]byte, error) {
		if old != nil {
			return nil, mission.Refuse("edit "+partnerPath(p.Name), "there is a partner %s already", p.Name)
		}
		root := &document.Node{Kind: document.Map}
		root.Set("kind", document.Text(string(p.Kind)))
		root.Set("enabled", document.Literal(strconv.FormatBool(p.Enabled)))
		for _, pair := range [][2]string{{"tier", string(p.Tier)}, {"model", p.Model}, {"url", p.URL},
			{"api_key_env", p.APIKeyEnv}} {
			if pair[1] != "" {
				root.Set(pair[0], document.Text(pair[1]))
			}
		}
		for i, list := range [][]string{p.Expertise, p.Env, p.Command} {
			if len(list) > 0 {
				root.Set([]string{"expertise", "env", "command"}[i], document.Texts(list))
			}
		}
		return document.NewYAML(root), nil
	})
}

// TestPartner asks whether a partner is there, and spends nothing. A success ends its rest.
func (c *Control) TestPartner(ctx context.Context, s *Survey, name string) (*partner.Partner, error) {
	p, err := s.Partner(name)
	if err != nil || p.Kind == partner.Human || p.Kind == partner.Outbox {
		return p, err
	}
	// Asking means running its program, or calling its address.
	reaches := len(p.Command) > 0 || p.Kind == partner.OpenAI || p.APIKeyEnv != "" ||
		p.URL != "" && p.URL != partner.OllamaURL
	if reaches && !c.familiar(*p) {
		hint := `"mision trust" shows it`
		if !p.Enabled {
			hint = fmt.Sprintf(`"mision partner enable %s", and then "mision trust"`, p.Name)
		}
		return nil, mission.Refuse(hint, "%s names a program or an address that is not trusted yet", p.Name)
	}
	if err := runner.Probe(ctx, p, c.ws.Root); err != nil {
		if failure, ok := errors.AsType[*runner.Failure](err); ok {
			return nil, mission.Refuse(failure.Hint, "%s cannot work: %s", p.Name, failure.Message)
		}
		return nil, err
	}
	c.NoteHealth(p.Name, "")
	return p, nil
}

// A Delegated is who got a piece of work, and why.
type Delegated struct {
	Partner string       `json:"partner"`
	Zone    partner.Zone `json:"zone"`
	Reason  string       `json:"reason"`
	// Task is empty in a dry run of a text.
	Task string `json:"task,omitempty"`
	Made []Made `json:"-"`
}

func quickDraft(text string, d *mission.Delegation) Draft {
	name, _, _ := strings.Cut(text, "\n")
	return Draft{Name: document.Shorten(name, 80), Body: text, Workflow: "rapido", Approve: true, delegation: d}
}

// Delegate gives a subtask, or a text as a new quick mission, to a partner.
func (c *Control) Delegate(
	ctx context.Context, caller Caller, what string, d mission.Delegation, dryRun bool,
) (*Delegated, error) {
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	m, sub := &mission.Mission{}, &mission.Subtask{Description: what}
	if ref := mission.ParseRef(what); ref.Subtask != "" && !strings.ContainsAny(what, " \n") {
		it, err := s.readable(string(ref.Mission))
		if err != nil {
			return nil, err
		}
		sub, err = findSubtask(it.Current, ref.Subtask)
		if err != nil {
			return nil, err
		}
		m, sub = it.Current, new(*sub)
	}
	done, err := c.chooseDelegate(ctx, s, m, sub, &d)
	if done != nil && m.ID != "" {
		done.Task = mission.Ref{Mission: m.ID, Subtask: sub.ID}.String()
	}
	if err != nil || dryRun {
		return done, err
	}
	var out *Receipt
	if m.ID == "" {
		out, err = c.Do(ctx, Errand{Verb: DoCreate, Caller: caller, Draft: quickDraft(mission.Clean(what), &d)})
		if err == nil && len(out.Mission.Subtasks) > 0 {
			done.Task = mission.Ref{Mission: out.Mission.ID, Subtask: out.Mission.Subtasks[0].ID}.String()
		}
	} else {
		delegate := func(call *Call) error { return call.DelegateTask(call.Subtask, d, done.Reason) }
		out, err = c.Do(ctx, Errand{Caller: caller, Target: done.Task, Rule: delegate})
	}
	if err != nil {
		return nil, err
	}
	done.Made = out.Made
	return done, nil
}

func (c *Control) chooseDelegate(
	ctx context.Context, s *Survey, m *mission.Mission, sub *mission.Subtask, d *mission.Delegation,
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
	q, err := c.queue(ctx, s)
	if err != nil {
		return nil, err
	}
	a, work := s.Planning().Route(sub, nil)
	if a != nil {
		sub.Type = work
	}
	sub.DelegatedTo, sub.Partner, sub.Zone, sub.FallbackLocal = d.To, "", d.Zone, d.FallbackLocal
	r := q.choose(m, sub, a, nil)
	// A server may have gone away since its last run, and asking it costs nothing.
	for r.Partner != nil && r.Partner.Kind.Server() && !q.untrusted && s.Config.Executor == config.Local {
		failure := runner.Probe(ctx, r.Partner, c.ws.Root)
		if failure == nil {
			break
		}
		c.NoteHealth(r.Partner.Name, failure.Error())
		q.down[r.Partner.Name] = failure.Error()
		r = q.choose(m, sub, a, nil)
	}
	switch {
	case r.Partner != nil:
		d.To = cmp.Or(d.To, r.Partner.Name)
		return &Delegated{Partner: r.Partner.Name, Zone: r.zone, Reason: r.Reason}, nil
	case r.Code == partner.CodeZone && d.To != "" && q.ledger.Barred(s.Partners, m)[d.To].Message != "":
		return nil, mission.Refuse(r.Hint, "%s", r.Reason)
	case r.Code == partner.CodeZone && d.To != "":
		return nil, mission.Refuse("to spend anyway, say so with --zone 1", "%s", r.Reason)
	case r.Code == partner.CodeDown:
		return nil, mission.Refuse(r.Hint+"; so does --fallback-local", "%s", r.Reason)
	}
	// With no partner named, it goes to one as soon as one may work.
	return &Delegated{Partner: string(partner.Human), Zone: r.zone, Reason: r.Reason}, nil
}
