package command

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Draft is a mission to create, with its values as a person would type them.
// The first fields are part of a request's fingerprint, under these names.
type Draft struct {
	Name, Description, Priority, Deadline, Workflow, Repo string
	Body                                                  string
	Approve                                               bool
	Base, Owner, Tags                                     string `json:",omitempty"`
	// From is a mission to copy. The other values, where they are given, take the place of its own.
	From string `json:",omitempty"`

	// id and tag are set where the core makes the draft. With no id, one is made from the name.
	id  mission.ID
	tag string
	// fill gives the mission its subtasks, before it is approved.
	fill Rule
	// Delegation applies to each subtask, once it is approved.
	Delegation *mission.Delegation `json:"-"`
}

// WithID gives the draft a fixed id. An external event needs one, so that two clones create the same file.
func (d Draft) WithID(id mission.ID) Draft {
	d.id = id
	return d
}

// create commits the request's draft as a new mission.
func (request Request) create(ctx context.Context, tx *txn.Tx, op Operation) (*Result, error) {
	s, draft := tx.View, request.Draft
	source, err := draft.source(s)
	if err != nil {
		return nil, err
	}
	if source != nil {
		draft.Name = cmp.Or(draft.Name, source.Current.Name)
	}
	if draft.id == "" {
		draft.id = freeID(s, draft.Name)
	} else if s.ByID[draft.id] != nil {
		return nil, mission.Refuse("rename that mission's folder", "there is already a mission %s", draft.id)
	}
	p := txn.ChangesetFor(s, workspace.MissionPath(draft.id), nil)
	m := &mission.Mission{ID: draft.id}
	if source == nil {
		err = draft.setValues(m, s)
	} else {
		m, op.Files, err = draft.copy(ctx, s, source, p)
	}
	if err != nil {
		return nil, err
	}
	if err := checkBase(ctx, s, m); err != nil {
		return nil, err
	}
	if request.Event != nil {
		m.CreatedAt = request.Event.Time.UTC().Truncate(time.Second)
	}
	op.Act = func(mc *mission.Machine) (mission.SubtaskID, error) {
		return "", draft.steps(&Call{Machine: mc, Context: ctx, Request: request, View: s})
	}
	return Perform(ctx, tx, p, m, op)
}

// checkBase refuses a base that a new mission names and its repository lacks.
func checkBase(ctx context.Context, s *state.View, m *mission.Mission) error {
	if m.Base == "" {
		return nil
	}
	code, err := coderepo.Open(s, m)
	if err != nil {
		return err
	}
	defer code.Close()
	if _, _, err := code.Base(ctx, false); err == nil {
		return nil
	}
	_, _, err = code.Base(ctx, true) // someone may have pushed it since the last fetch
	return err
}

// steps creates the mission, fills it, approves it and delegates its subtasks, as far as the draft asks.
func (d Draft) steps(c *Call) error {
	if err := c.Create(); err != nil {
		return err
	}
	if d.fill != nil {
		if err := d.fill(c); err != nil {
			return err
		}
	}
	if !d.Approve {
		return nil
	}
	if err := c.Approve(); err != nil || d.Delegation == nil {
		return err
	}
	c.Follow(nil)
	for _, sub := range c.Mission().Subtasks {
		if sub.State == mission.Pending {
			if err := c.DelegateTask(sub.ID, *d.Delegation, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// setValues gives a mission the values that the draft has.
func (d Draft) setValues(m *mission.Mission, s *state.View) error {
	if body := mission.Clean(d.Body); body != "" {
		m.Body = body + "\n"
	}
	for _, pair := range [][2]string{
		{"nombre", document.OneLine(d.Name)}, {"descripcion", d.Description}, {"prioridad", d.Priority},
		{"deadline", d.Deadline}, {"flujo", d.Workflow}, {"repo", d.Repo}, {"base", d.Base}, {"responsable", d.Owner},
		{"etiquetas", cmp.Or(d.tag, d.Tags)},
	} {
		if pair[1] == "" {
			continue
		}
		if err := m.Set(s.Spell(i18n.Terms(pair[0])), pair[1], s.Config.Calendar); err != nil {
			return err
		}
	}
	return nil
}

// freeID makes an id from a name. It ends in random characters, so that two branches never make the same one.
func freeID(s *state.View, name string) mission.ID {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	slug := cmp.Or(document.Slug(name, 40), s.Localize("id|mission"))
	for {
		id := []byte(slug + "-")
		for range 4 {
			id = append(id, alphabet[rand.IntN(len(alphabet))])
		}
		_, err := os.Lstat(s.Workspace.Abs(path.Dir(workspace.MissionPath(mission.ID(id)))))
		if err != nil && s.ByID[mission.ID(id)] == nil {
			return mission.ID(id)
		}
	}
}

// CommitEdit is the rule that commits a mission's pending edit and what follows from it, and may then approve it.
func CommitEdit(approve bool) Rule {
	return func(c *Call) error {
		if approve && c.Mission().State == mission.Pending {
			return c.Approve()
		}
		return nil
	}
}
