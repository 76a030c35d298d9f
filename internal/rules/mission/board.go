package mission

import (
	"iter"
	"maps"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// A Board is all the missions of a workspace, for the rules that look beyond one.
// It is not safe for concurrent use.
type Board struct {
	// Now is the time at which readiness is judged.
	Now time.Time

	missions map[ID]*Mission
	// origin is the board that this one was cloned from, for as long as the two have the same ids and names.
	origin *Board
	// These are caches, filled on first use.
	subtasks map[*Mission]map[SubtaskID]*Subtask
	cycles   *components
	byWords  map[string]ID
	load     agent.Load
}

// NewBoard makes an empty board.
func NewBoard() *Board {
	return &Board{missions: map[ID]*Mission{}, subtasks: map[*Mission]map[SubtaskID]*Subtask{}}
}

// Missions yields the board's missions, in no order.
func (b *Board) Missions() iter.Seq[*Mission] { return maps.Values(b.missions) }

// Clone returns a board with the same missions, which can be changed apart from this one. It shares a cache with this
// one, so only one goroutine may use the two.
func (b *Board) Clone() *Board {
	clone := NewBoard()
	clone.Now = b.Now
	clone.missions = maps.Clone(b.missions)
	clone.origin = b
	return clone
}

// Reader returns a board with the same missions and caches of its own, for another goroutine. Neither of the two may
// be changed afterwards.
func (b *Board) Reader() *Board {
	reader := NewBoard()
	reader.Now = b.Now
	reader.missions = b.missions
	return reader
}

// Put adds a mission or replaces its version. If m is nil, it removes the mission.
func (b *Board) Put(id ID, m *Mission) {
	if old := b.missions[id]; old == nil || m == nil || old.Name != m.Name {
		b.origin = nil
	}
	delete(b.subtasks, b.missions[id])
	b.missions[id] = m
	b.cycles = nil
	b.byWords = nil
	if m == nil {
		delete(b.missions, id)
	}
}

// find returns the status of the mission or subtask that a reference names, or nil. A reference into m is read from m,
// which may be newer than the board's version.
func (b *Board) find(m *Mission, ref Ref) *Status {
	if ref.Mission != m.ID {
		m = b.missions[ref.Mission]
	}
	if m == nil {
		return nil
	}
	if ref.Subtask == "" {
		return &m.Status
	}
	if s := b.subtask(m, ref.Subtask); s != nil {
		return &s.Status
	}
	return nil
}

// subtask finds a subtask, through a cached index if the mission is large.
func (b *Board) subtask(m *Mission, id SubtaskID) *Subtask {
	if len(m.Subtasks) < 16 || b.missions[m.ID] != m {
		return m.Subtask(id)
	}
	if b.subtasks[m] == nil {
		b.subtasks[m] = m.SubtasksByID()
	}
	return b.subtasks[m][id]
}

// Load counts each assignee's open subtasks. It always returns the same map, which callers update as they assign work.
func (b *Board) Load(r *Rules) agent.Load {
	if b.load == nil {
		b.load = agent.Load{}
		for _, m := range b.missions {
			for i := range m.Subtasks {
				if s := &m.Subtasks[i]; s.State.Open() && m.State.Open() {
					name, _ := r.Member(s.Assignee)
					b.load[name]++
				}
			}
		}
	}
	return b.load
}

// An Obstacle is one reason why a mission or a subtask cannot go ahead.
type Obstacle struct {
	Code   string    `json:"code"`
	Reason i18n.Text `json:"reason"`
	Hint   i18n.Text `json:"hint"`
}

// Obstacles lists what keeps a pending subtask from being ready. If s is nil, it lists what holds up the whole mission.
func (b *Board) Obstacles(m *Mission, s *Subtask) []Obstacle { return b.obstacles(m, s, true) }

// UnusualObstacles is Obstacles without the wait for another subtask of the same mission, which is the normal course.
func (b *Board) UnusualObstacles(m *Mission, s *Subtask) []Obstacle { return b.obstacles(m, s, false) }

func (b *Board) obstacles(m *Mission, s *Subtask, withSiblings bool) []Obstacle {
	var found []Obstacle
	switch {
	case m.Draft:
		found = append(found,
			obstacle("draft", "the mission is a draft", i18n.Textf("finish it: mision set %s borrador false", m.ID)))
	case m.Repeat != "" && m.State.Open():
		found = append(found,
			obstacle("recurring", "the mission is a template, and only the missions that it yields are worked on",
				i18n.Textf("list them: mision search %s", m.ID)))
	case m.State == Pending:
		found = append(found,
			obstacle("not-approved", "the mission is not approved", i18n.Textf("approve it: mision approve %s", m.ID)))
	case m.State == Cancelled:
		found = append(found,
			obstacle("cancelled", "the mission is cancelled", i18n.Textf("reopen it: mision reopen %s", m.ID)))
	case m.Block != "" && m.Active():
		found = append(
			found,
			obstacle(
				"paused",
				i18n.Textf("the mission is paused: %s", m.Block),
				i18n.Textf("unblock it: mision unblock %s", m.ID),
			),
		)
	}
	found = append(found, b.dependencyObstacles(m, s, withSiblings)...)
	if s != nil && s.awaitsConfirmation() {
		found = append(found, obstacle("unconfirmed", "it is destructive, and nobody has confirmed it",
			i18n.Textf("confirm it: mision task confirm %s", Ref{m.ID, s.ID})))
	}
	if s != nil && s.RetryAt.After(b.Now) {
		found = append(found, obstacle(codeBackoff, i18n.Textf("attempt %d failed, and the next waits until %s: %s",
			s.Attempt, s.RetryAt.Format(time.RFC3339), document.Shorten(s.LastFailure, 200)),
			i18n.Textf("wait, or take it as a person: mision task start %s", Ref{m.ID, s.ID})))
	}
	return found
}

const codeBackoff = "backoff"

// dependencies lists the dependencies of a mission and, unless s is nil, those of its subtask.
func (b *Board) dependencies(m *Mission, s *Subtask) (refs []Ref) {
	for _, id := range m.DependsOn {
		refs = append(refs, b.Resolve(m, ParseRef(string(id))))
	}
	for i := 0; s != nil && i < len(s.DependsOn); i++ {
		refs = append(refs, b.Resolve(m, m.Dependency(s.DependsOn[i])))
	}
	return refs
}

// unmerged reports whether a reference is to a whole mission whose work is not yet in the base branch, which is where
// the missions that depend on it start from.
func (b *Board) unmerged(ref Ref) bool {
	m := b.missions[ref.Mission]
	return ref.Subtask == "" && m != nil && m.AwaitsMerge()
}

// satisfied reports whether a dependency is satisfied. A cancelled one is only if it is a subtask of the same mission.
func (b *Board) satisfied(m *Mission, ref Ref) bool {
	status := b.find(m, ref)
	return status != nil && !b.unmerged(ref) &&
		(status.State == Completed || status.State == Cancelled && ref.Mission == m.ID)
}

// dependencyObstacles returns an obstacle for each dependency that is not satisfied.
func (b *Board) dependencyObstacles(m *Mission, s *Subtask, withSiblings bool) (found []Obstacle) {
	for _, ref := range b.dependencies(m, s) {
		status := b.find(m, ref)
		switch {
		case b.satisfied(m, ref):
		case status == nil && b.namesakes(ref) != "":
			found = append(found, obstacle("unknown-dependency", i18n.Textf("the dependency %s is ambiguous: it fits %s",
				document.Quote(ref.String()), b.namesakes(ref)), nameByID))
		case status == nil:
			found = append(found, obstacle("unknown-dependency", i18n.Textf("it depends on %s, which does not exist", ref),
				"restore it, or remove it from depende_de"))
		case b.unmerged(ref):
			found = append(found, obstacle("awaiting-merge", i18n.Textf("it waits for the merge of %s", ref.Mission.Branch()),
				i18n.Textf(`see it with "mision diff %s", and then: mision merge %[1]s`, ref)))
		case status.State == Cancelled:
			found = append(found, obstacle("cancelled-dependency", i18n.Textf("it depends on %s, which is cancelled", ref),
				"reopen that, or remove it from depende_de"))
		case s != nil && b.onCycle(Ref{m.ID, s.ID}, ref), s == nil && b.onCycle(Ref{Mission: m.ID}, ref):
			found = append(found, obstacle("cycle", i18n.Textf("it depends on %s, in a cycle", ref),
				"remove one of the cycle's entries from depende_de"))
		case withSiblings || ref.Mission != m.ID:
			found = append(found, Obstacle{
				Code: "dependency", Reason: i18n.Textf("it waits for %s, which is %s", ref, status.State),
				Hint: i18n.Textf("see: mision why %s", ref),
			})
		}
	}
	return found
}

// Ready reports whether a subtask can start.
func (b *Board) Ready(m *Mission, s *Subtask) bool {
	return s.State == Pending && m.Active() && !m.Draft && m.Block == "" && !s.awaitsConfirmation() &&
		!s.RetryAt.After(b.Now) &&
		!slices.ContainsFunc(b.dependencies(m, s), func(ref Ref) bool { return !b.satisfied(m, ref) })
}

// Reserve makes room for n more missions, so that the board does not grow one by one.
func (b *Board) Reserve(n int) {
	missions := make(map[ID]*Mission, len(b.missions)+n)
	maps.Copy(missions, b.missions)
	b.missions = missions
}

// LoadWasRead reports whether a rule has called Load, whose result depends on every mission.
func (b *Board) LoadWasRead() bool { return b.load != nil }

func obstacle(code string, reason, hint i18n.Text) Obstacle {
	return Obstacle{Code: code, Reason: reason, Hint: hint}
}
