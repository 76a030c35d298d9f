package mission

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"control-mision/internal/base/document"
)

// What keeps work on thousands of missions quick.

// Reserve makes room on the board for some more missions.
func (b *Board) Reserve(n int) {
	missions := make(map[ID]*Mission, len(b.missions)+n)
	maps.Copy(missions, b.missions)
	b.missions = missions
}

// Weighed reports whether a rule has asked for the assignees' load, which depends on every mission.
func (b *Board) Weighed() bool { return b.load != nil }

// Others lists the other missions that a mission or its subtasks depend on. One may come several times.
func (m *Mission) Others() (ids []ID) {
	for _, id := range m.DependsOn {
		ids = append(ids, ParseRef(string(id)).Mission)
	}
	for i := range m.Subtasks {
		for _, entry := range m.Subtasks[i].DependsOn {
			if id := m.Dependency(entry).Mission; id != m.ID {
				ids = append(ids, id)
			}
		}
	}
	return slices.DeleteFunc(ids, func(id ID) bool { return id == m.ID })
}

// Mentions reports whether the mission has all of some folded words.
func (m *Mission) Mentions(words []string) bool {
	var room [64]string
	return document.HasFolded(m.texts(room[:0]), words)
}

// A Rank is what orders missions for work: open ones first, then by priority, deadline and age.
type Rank struct {
	urgency, deadline, age int64
	ID                     ID
}

// Compare is negative if the mission comes before the other.
func (r Rank) Compare(other Rank) int {
	switch {
	case r.urgency != other.urgency:
		return cmp.Compare(r.urgency, other.urgency)
	case r.deadline != other.deadline:
		return cmp.Compare(r.deadline, other.deadline)
	case r.age != other.age:
		return cmp.Compare(r.age, other.age)
	}
	return cmp.Compare(r.ID, other.ID)
}

// RankOf takes times to the second, as files have them.
func RankOf(m *Mission) Rank {
	seconds := func(t time.Time) int64 {
		if t.IsZero() {
			return math.MaxInt64
		}
		return t.Unix()
	}
	urgency := -int64(m.Priority.Rank())
	if !m.State.Open() {
		urgency += math.MaxInt8
	}
	return Rank{urgency, seconds(m.Deadline), seconds(m.CreatedAt), m.ID}
}

// IsCanonical reports whether Canonical would only make a copy.
func (r *Rules) IsCanonical(m *Mission) bool {
	same := func(name string) bool {
		if name == "" {
			return true
		}
		canonical, _ := r.Member(name)
		return canonical == name
	}
	for i := range m.Subtasks {
		if !same(m.Subtasks[i].Assignee) {
			return false
		}
	}
	if m.Workflow != "" {
		if t := r.Workflow(m.Workflow); t != nil && t.Name != m.Workflow {
			return false
		}
	}
	return m.Subtasks != nil && same(m.Owner)
}
