package control

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Draft is a mission to create, with its values as a person would type them.
type Draft struct {
	Name, Description, Priority, Deadline, Workflow, Repo string
	Body                                                  string
	Approve                                               bool
	// delegation is for each of its subtasks.
	delegation *mission.Delegation
	// fill gives it subtasks before it is approved.
	fill func(*Survey, *mission.Machine) error
	tag  string
}

// New creates a mission.
func (c *Control) New(ctx context.Context, as string, d Draft) (out *Outcome, err error) {
	err = c.writeGuarded(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		m, err := d.mission(c.freeID(s, d.Name), s)
		if err != nil {
			return err
		}
		act := d.create
		if d.fill != nil {
			act = func(mc *mission.Machine) (mission.SubtaskID, error) { return "", d.createFilled(s, mc) }
		}
		by, err := c.caller(s, as)
		if err == nil {
			out, err = c.perform(ctx, s, newPlan(missionPath(m.ID), nil), m, order{by: by, act: act})
		}
		return err
	})
	return out, err
}

func (d Draft) create(mc *mission.Machine) (mission.SubtaskID, error) {
	if err := mc.Create(); err != nil || !d.Approve {
		return "", err
	}
	if err := mc.Approve(); err != nil || d.delegation == nil {
		return "", err
	}
	mc.Follow(nil)
	for _, sub := range mc.Mission().Subtasks {
		if sub.State == mission.Pending {
			if err := mc.DelegateTask(sub.ID, *d.delegation, ""); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

func (d Draft) createFilled(s *Survey, mc *mission.Machine) error {
	if err := mc.Create(); err != nil {
		return err
	}
	if err := d.fill(s, mc); err != nil || !d.Approve {
		return err
	}
	return mc.Approve()
}

func missionPath(id mission.ID) string {
	return path.Join(workspace.MissionsDir, string(id), workspace.MissionFile)
}

func (d Draft) mission(id mission.ID, s *Survey) (*mission.Mission, error) {
	m := &mission.Mission{ID: id}
	if body := mission.Clean(d.Body); body != "" {
		m.Body = body + "\n"
	}
	for _, pair := range [][2]string{
		{"nombre", document.OneLine(d.Name)}, {"descripcion", d.Description}, {"prioridad", d.Priority},
		{"deadline", d.Deadline}, {"flujo", d.Workflow}, {"repo", d.Repo}, {"etiquetas", d.tag},
	} {
		if err := m.Set(pair[0], pair[1], s.Config.Calendar); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// freeID ends in random characters, so that two branches never make the same one.
func (c *Control) freeID(s *Survey, name string) mission.ID {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	slug := strings.Trim(strings.Map(func(r rune) rune {
		if r > 0x7f { // git and the file systems do not agree on how to spell the rest
			return -1
		}
		return r
	}, document.Slug(name, 40)), "-")
	for {
		id := []byte(cmp.Or(slug, "mision") + "-")
		for range 4 {
			id = append(id, alphabet[rand.IntN(len(alphabet))])
		}
		if _, err := os.Lstat(c.ws.Abs(path.Dir(missionPath(mission.ID(id))))); err != nil && s.byID[mission.ID(id)] == nil {
			return mission.ID(id)
		}
	}
}

// CommitEdit commits a mission's pending edit, and what follows from it, without waiting.
func (c *Control) CommitEdit(ctx context.Context, id string, approve bool, as string) (*Outcome, error) {
	return c.Apply(ctx, as, id, func(mc *mission.Machine) error {
		if approve && mc.Mission().State == mission.Pending {
			return mc.Approve()
		}
		return nil
	})
}
