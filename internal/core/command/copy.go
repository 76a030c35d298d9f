package command

import (
	"context"
	"path"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// source finds the mission that a draft copies. It is nil for most drafts.
func (d Draft) source(s *state.View) (*state.Item, error) {
	if d.From == "" {
		return nil, nil
	}
	it, err := s.Mission(d.From)
	if err == nil && it.Invalid() {
		err = &fault.Invalid{
			Message: i18n.Textf("%s is frozen until its file is mended", it.ID()), Diagnostics: it.Findings.Errors(),
		}
	}
	return it, err
}

// copy starts a changeset from another mission's text, which keeps its comments and its unknown keys. It returns the
// new mission, and the copies of its attachments.
func (d Draft) copy(
	ctx context.Context, s *state.View, source *state.Item, p *txn.Changeset,
) (*mission.Mission, []gitrepo.Change, error) {
	file, err := s.Load(source)
	if err != nil {
		return nil, nil, err
	}
	m := file.Clone()
	dropPassedDeadlines(m, s.Store.Now())
	if err := d.setValues(m, s); err != nil {
		return nil, nil, err
	}
	file, err = file.With(m.Fresh(file.Mission))
	if err != nil {
		return nil, nil, err
	}
	file.ID = d.id
	p.File = file
	attachments, err := s.Attachments(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	var copies []gitrepo.Change
	for _, a := range attachments {
		if !a.Usable() {
			continue
		}
		data, err := s.Workspace.ReadAttachment(a)
		if err != nil {
			return nil, nil, err
		}
		copies = append(copies, gitrepo.Change{Path: path.Join(path.Dir(p.Path), a.Name), Data: data})
	}
	return file.Mission, copies, nil
}

// dropPassedDeadlines keeps a copy from being born overdue.
func dropPassedDeadlines(m *mission.Mission, now time.Time) {
	drop := func(deadline *time.Time) {
		if deadline.Before(now) {
			*deadline = time.Time{}
		}
	}
	drop(&m.Deadline)
	for i := range m.Subtasks {
		drop(&m.Subtasks[i].Deadline)
	}
}
