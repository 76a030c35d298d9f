package team

import (
	"context"
	"errors"
	"path"
	"strconv"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A Partner is a partner as every front end shows it.
type Partner struct {
	*partner.Partner
	// Status is ready, disabled, untrusted, down or over-budget, and Reason says why.
	Status  string    `json:"status"`
	Reason  i18n.Text `json:"reason,omitempty"`
	Running int       `json:"running"`
	Path    string    `json:"path"`
}

// PartnerStatus is the budget, and each partner under it.
type PartnerStatus struct {
	partner.Spending
	Partners []Partner `json:"partners"`
}

// ReadPartnerStatus says who can work now.
func ReadPartnerStatus(ctx context.Context, s *state.View) (*PartnerStatus, error) {
	q, err := schedule.NewQueue(ctx, s)
	if err != nil {
		return nil, err
	}
	st := &PartnerStatus{q.Ledger.Spending, []Partner{}}
	barred := q.Ledger.Barred(s.Partners, &mission.Mission{})
	for _, p := range s.Partners {
		v := Partner{Partner: p, Status: "ready", Running: q.ByPartner[p.Name], Path: partnerPath(p.Name)}
		switch {
		case !p.Enabled:
			v.Status = "disabled"
		case p.Kind == partner.Human:
		case q.Untrusted:
			v.Status, v.Reason = "untrusted", `a change waits for "mision trust"`
		case q.Unavailable[p.Name] != "":
			v.Status, v.Reason = "down", i18n.Raw(q.Unavailable[p.Name])
		case barred[p.Name].Message != "":
			v.Status, v.Reason = "over-budget", barred[p.Name].Message
		case !st.Zone.Allows(p.Tier):
			v.Status = "over-budget"
			v.Reason = i18n.Textf("in zone %d %s", st.Zone, st.Zone.Meaning())
		}
		st.Partners = append(st.Partners, v)
	}
	return st, nil
}

// EnablePartner turns a partner on or off. It trusts that edit, and nothing else that the file holds.
func EnablePartner(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	name string,
	enabled bool,
) ([]txn.Commit, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.Partner(name)
	if err != nil {
		return nil, err
	}
	schedule.EndCooldown(c, p.Name)
	summary := "disable"
	if enabled {
		summary = "enable"
	}
	return editPartner(ctx, c, caller, p.Name, summary, func(data []byte) ([]byte, error) {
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

func editPartner(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	name, summary string,
	edit txn.Rewrite,
) ([]txn.Commit, error) {
	before, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	done, err := txn.EditFile(ctx, c, caller, partnerPath(name), summary, edit)
	if err != nil {
		return nil, err
	}
	if err := trustOwnEdit(c, name, done); err != nil {
		return done.Commits, err
	}
	if before.SandboxIsUnused() {
		return done.Commits, before.TrustSandbox()
	}
	return done.Commits, nil
}

// AddPartner writes a new partner's file.
func AddPartner(ctx context.Context, c *state.Store, caller state.Caller, p partner.Partner) ([]txn.Commit, error) {
	if !mission.ID(p.Name).Valid() {
		return nil, mission.Refuse(`use letters, digits, "-" and "_"`, "%s cannot be the name of a partner",
			document.Quote(p.Name))
	}
	return editPartner(ctx, c, caller, p.Name, "add", func(old []byte) ([]byte, error) {
		if old != nil {
			return nil, mission.Refuse(i18n.Textf("edit %s", partnerPath(p.Name)), "there is a partner %s already", p.Name)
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
// start is given a trusted partner that was found, to try what only starting its program can show.
func TestPartner(
	ctx context.Context, s *state.View, name string, start func(context.Context, *state.View, *partner.Partner) error,
) (*partner.Partner, error) {
	p, err := s.Partner(name)
	if err != nil || !p.Kind.Runs() {
		return p, err
	}
	// Asking means running its program, or calling its address.
	reaches := len(p.Command) > 0 || p.Kind == partner.OpenAI || p.APIKeyEnv != "" ||
		p.URL != "" && p.URL != partner.OllamaURL
	if reaches && !familiar(s.Store, *p) {
		hint := i18n.Text(`"mision trust" shows it`)
		if !p.Enabled {
			hint = i18n.Textf(`"mision partner enable %s", and then "mision trust"`, p.Name)
		}
		return nil, mission.Refuse(hint, "%s names a program or an address that is not trusted yet", p.Name)
	}
	if err := runner.Probe(ctx, p, s.Workspace.Root); err != nil {
		if failure, ok := errors.AsType[*runner.Failure](err); ok {
			return nil, mission.Refuse(i18n.Raw(failure.Hint), "%s cannot work: %s", p.Name, failure.Message)
		}
		return nil, err
	}
	if err := start(ctx, s, p); err != nil {
		return nil, err
	}
	schedule.EndCooldown(s.Store, p.Name)
	return p, nil
}

func partnerPath(name string) string { return path.Join(partner.Dir, name, partner.File) }
