package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/base/parallel"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/mission"
)

// A Mission is a mission as every front end shows it.
type Mission struct {
	*mission.Mission
	Path string `json:"path"`
	// Invalid is set when the file has errors, and this is its last committed version.
	Invalid     bool                 `json:"invalid,omitempty"`
	Diagnostics document.Diagnostics `json:"diagnostics,omitempty"`
}

// A Detail is a mission with its markdown.
type Detail struct {
	Mission
	Body string `json:"body"`
}

// NewDetail adds a mission's markdown to it.
func NewDetail(m Mission) Detail { return Detail{m, strings.ReplaceAll(m.Body, "\r\n", "\n")} }

// A Task is a subtask with what it takes from its mission.
type Task struct {
	Mission mission.ID `json:"mision"`
	mission.Subtask
	Priority mission.Priority `json:"prioridad"`
	Deadline time.Time        `json:"deadline,omitzero"`
}

// Ref is the name by which commands take the task.
func (t *Task) Ref() mission.Ref { return mission.Ref{Mission: t.Mission, Subtask: t.ID} }

// NewTask makes a task of a mission's subtask.
func NewTask(m *mission.Mission, s *mission.Subtask) *Task {
	return &Task{m.ID, *s, m.Priority, cmp.Or(s.Deadline, m.Deadline)}
}

// NewMission returns a mission as it is shown, with the system names of its agents.
func (s *View) NewMission(file string, m *mission.Mission) Mission {
	return Mission{Mission: s.Canonical(m), Path: file}
}

// MissionOf returns an item's mission as it is shown, with its errors if it is invalid.
func (s *View) MissionOf(it *Item) Mission {
	v := Mission{Mission: it.Current, Path: it.Path}
	if !s.IsCanonical(it.Current) {
		v = s.NewMission(it.Path, it.Current)
	}
	v.Invalid = it.Invalid()
	if v.Invalid {
		v.Diagnostics = it.Findings.Errors()
	}
	return v
}

// InOrder lists the missions that pass a test, in the order of work.
func (s *View) InOrder(keep func(*Item) bool) []*Item {
	return inOrder(s.Items, func(it *Item) bool { return it.Current != nil && keep(it) })
}

func inOrder(items []*Item, keep func(*Item) bool) []*Item {
	type ranked struct {
		mission.Rank
		item *Item
	}
	kept := make([]ranked, 0, len(items))
	for _, it := range items {
		if keep(it) {
			kept = append(kept, ranked{mission.RankOf(it.Current), it})
		}
	}
	slices.SortFunc(kept, func(a, b ranked) int { return a.Compare(b.Rank) })
	ordered := make([]*Item, len(kept))
	for i := range kept {
		ordered[i] = kept[i].item
	}
	return ordered
}

// MissionsWhere lists the missions that pass a test as they are shown, in the order of work.
func (s *View) MissionsWhere(keep func(*Item) bool) []Mission { return s.missionsOf(s.InOrder(keep)) }

func (s *View) missionsOf(items []*Item) []Mission {
	views := make([]Mission, len(items))
	parallel.For(len(items), func(i int) { views[i] = s.MissionOf(items[i]) })
	return views
}

// Mission finds a mission by its id, or by a prefix that only it has.
func (s *View) Mission(id string) (*Item, error) {
	if it := s.ByID[mission.ID(strings.TrimSuffix(id, "/"))]; it != nil {
		return it, nil
	}
	if ref := mission.ParseRef(id); ref.Subtask != "" && s.ByID[ref.Mission] != nil {
		return nil, mission.Refuse(i18n.Textf(`name the mission, %s, or use "mision task"`, ref.Mission), "%s is a subtask",
			document.Quote(id))
	}
	var ids []string
	for _, it := range s.Items {
		if s.ByID[it.ID()] == it {
			ids = append(ids, string(it.ID()))
		}
	}
	found, err := MatchName("the|mission", id, ids, `"mision list" shows them all`)
	return s.ByID[mission.ID(found)], err
}

// MatchName finds the one name that is, or starts with, what was typed, in any case.
func MatchName(what i18n.Text, typed string, names []string, hint i18n.Text) (string, error) {
	var starting []string
	folded := document.Fold(typed)
	for _, name := range names {
		if name == typed {
			return name, nil
		}
		if folded != "" && strings.HasPrefix(document.Fold(name), folded) {
			starting = append(starting, name)
		}
	}
	if whole := slices.DeleteFunc(slices.Clone(starting), func(name string) bool {
		return document.Fold(name) != folded
	}); len(whole) > 0 {
		starting = whole
	}
	switch len(starting) {
	case 1:
		return starting[0], nil
	case 0:
		if near := document.Nearest(typed, names); near != "" {
			hint = i18n.Textf("did you mean %q?", near)
		}
		return "", mission.Refuse(hint, "there is no %s %s", what, document.Quote(typed))
	}
	return "", mission.Refuse("type more of it", "%s is ambiguous: it starts %s",
		document.Quote(typed), document.Shorten(strings.Join(starting, ", "), 300))
}

// FindSubtask finds a subtask by its id, by a prefix that no other has, or else by its name or its number in the plan.
func FindSubtask(m *mission.Mission, typed mission.SubtaskID) (*mission.Subtask, error) {
	var ids []string
	for i := range m.Subtasks {
		ids = append(ids, string(m.Subtasks[i].ID))
	}
	hint := i18n.Textf(
		"those of %s are: %s",
		m.ID,
		cmp.Or(i18n.Raw(document.Shorten(strings.Join(ids, ", "), 300)), "none yet"),
	)
	if typed == "" {
		return nil, mission.Refuse(hint, "name a subtask, as %s/SUB", m.ID)
	}
	id, err := MatchName("the|subtask", string(typed), ids, hint)
	if err == nil {
		return m.Subtask(mission.SubtaskID(id)), nil
	}
	if sub := m.SubtaskCalled(string(typed)); sub != nil {
		return sub, nil
	}
	return nil, err
}

// ReadableMission finds a mission as Mission does, and refuses one that has never been valid.
func (s *View) ReadableMission(id string) (*Item, error) {
	it, err := s.Mission(id)
	if err == nil && it.Current == nil {
		return nil, &fault.Invalid{
			Message:     i18n.Textf("%s has never been valid", it.ID()),
			Diagnostics: it.Findings.Errors(),
		}
	}
	return it, err
}

// Show returns a mission as it is now.
func (s *View) Show(id string) (Detail, error) {
	it, err := s.ReadableMission(id)
	if err != nil {
		return Detail{}, err
	}
	return NewDetail(s.MissionOf(it)), nil
}

// Version names all that a mission shows. It changes when any of that does.
func (m Mission) Version() string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(Detail{m, m.Body}) // a mission is plain data, and a hash takes any write
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}
