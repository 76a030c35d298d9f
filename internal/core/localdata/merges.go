package localdata

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"control-mision/internal/core/fault"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// GuessedBase is the branch that was first taken for the base of a repository whose config names none.
func (d Dir) GuessedBase(repository string) Note[string] {
	return Note[string]{d.Path("bases", fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(repository))))}
}

// A MergeFailure is why a mission's work was left out of a merge.
type MergeFailure struct {
	fault.External
	// Work is the mission's at that time. The failure says nothing of later work.
	Work string `json:"work"`
	// Base is set for a conflict or a failed check, which will come again until the base moves from that commit.
	Base gitrepo.ID `json:"base,omitempty"`
	At   time.Time  `json:"at"`
}

// MergeFailure is the last failure to merge a mission on this machine, unless a success has followed.
func (d Dir) MergeFailure(id mission.ID) Note[MergeFailure] {
	return Note[MergeFailure]{d.Path("unmerged", string(id)+".json")}
}

// Landing lasts from just before a merge moves the base until it has recorded that. Whoever sees the work in the base
// meanwhile leaves the record to it, since only it knows who merged and which checks passed.
func (d Dir) Landing(id mission.ID) Activity { return Activity{d.Path("landing", string(id))} }

// MergeLog is the log of the last merge or update of a mission on this machine. It is kept, and removed, as a run's is.
func (d Dir) MergeLog(id mission.ID) string {
	return RunLog(filepath.Join(d.RunsDir(), "merge-"+string(id)))
}

// A Memo keeps between processes the answers that git has given about commits, which never change.
type Memo[V any] struct {
	note        Note[map[string]V]
	known, used map[string]V
	changed     bool
}

// OpenMemo reads the memo of a name.
func OpenMemo[V any](d Dir, name string) *Memo[V] {
	m := &Memo[V]{note: Note[map[string]V]{d.Path("memos", name+".json")}, used: map[string]V{}}
	m.known, _ = m.note.Read()
	if m.known == nil {
		m.known = map[string]V{}
	}
	return m
}

// Get returns an answer, and whether it is known.
func (m *Memo[V]) Get(key string) (V, bool) {
	value, ok := m.known[key]
	if ok {
		m.used[key] = value
	}
	return value, ok
}

// Put adds an answer.
func (m *Memo[V]) Put(key string, value V) {
	m.known[key] = value
	m.used[key] = value
	m.changed = true
}

// maxUnused is how many answers a memo keeps that its last user did not need.
const maxUnused = 2000

// Save writes the memo, if it has new answers.
func (m *Memo[V]) Save() {
	switch {
	case !m.changed:
	case len(m.known)-len(m.used) > maxUnused:
		m.note.Write(m.used)
	default:
		m.note.Write(m.known)
	}
}
