// Package treemerge merges two clones' commits of a workspace. Missions merge by meaning, and their files follow
// them when their folder moves. Where the two sides truly conflict the remote wins, as others may have acted on
// it, and the local side is kept in a note or in a file beside it.
package treemerge

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// Input is what to merge.
type Input struct {
	Repo     *gitrepo.Repo
	History  *history.History
	Calendar document.Calendar
	// Base is the commit at which Local and Remote parted.
	Base, Local, Remote gitrepo.ID
	// RemoteName is how notes speak of the remote's branch, as in "origin/main".
	RemoteName string
	// Coordinator is the agent in whose name the rules commit.
	Coordinator string
}

// A Result is the merge, as changes to the local commit.
type Result struct {
	Changes []gitrepo.Change
	// Notes are the paths of the conflict notes among the changes.
	Notes []string
	// Conflicts has each file that a note is about and, for a mission, the fields that both sides changed.
	Conflicts map[string][]missionmerge.Conflict
}

// An OutsideError means that both sides changed a file that is not the workspace's, which a person must merge.
type OutsideError struct{ Path string }

func (e *OutsideError) Error() string { return "both sides changed " + e.Path }

type merger struct {
	Input
	local, remote *side
	// files has the outcome for each path that the merge touches. A change with no content removes the file.
	files     map[string]gitrepo.Change
	notes     []string
	conflicts map[string][]missionmerge.Conflict
	// renamed has, for each folder of messages, the local ones that had to take another name.
	renamed map[string]renamedMessages
}

// Merge works out the merge. It writes nothing.
func Merge(ctx context.Context, in Input) (*Result, error) {
	m := &merger{Input: in, files: map[string]gitrepo.Change{}, renamed: map[string]renamedMessages{}}
	m.conflicts = map[string][]missionmerge.Conflict{}
	var err error
	m.local, err = m.readSide(in.Local)
	if err != nil {
		return nil, err
	}
	m.remote, err = m.readSide(in.Remote)
	if err != nil {
		return nil, err
	}
	if err := m.matchNewMissions(ctx); err != nil {
		return nil, err
	}
	pairs, err := m.pairFiles()
	if err != nil {
		return nil, err
	}
	// Every file leaves its place before any takes a new one, as one may move to where another was.
	for _, p := range pairs {
		m.put(p.local.path, gitrepo.Entry{})
	}
	for _, p := range pairs {
		if err := m.mergeFile(ctx, p); err != nil {
			return nil, err
		}
	}
	if err := m.rethread(pairs); err != nil {
		return nil, err
	}
	result := &Result{Notes: m.notes, Conflicts: m.conflicts}
	for _, file := range slices.Sorted(maps.Keys(m.files)) {
		result.Changes = append(result.Changes, m.files[file])
	}
	return result, nil
}

func (m *merger) put(file string, e gitrepo.Entry) {
	m.files[file] = gitrepo.Change{Path: file, Entry: e}
}

func (m *merger) write(file string, data []byte) {
	m.files[file] = gitrepo.Change{Path: file, Data: data}
}

func (m *merger) note(file, what, other string) {
	sides := fmt.Sprintf("The two sides are the commits %s (this clone) and %s (%s).",
		m.Local.Short(), m.Remote.Short(), m.RemoteName)
	note := workspace.ConflictNote{File: file, What: what, Sides: sides, Other: other}.Change()
	m.files[note.Path] = note
	m.notes = append(m.notes, note.Path)
	if _, known := m.conflicts[file]; !known {
		m.conflicts[file] = nil
	}
}

// version is nil for one that is missing or cannot be read, which is then not merged by meaning.
func (m *merger) version(file string, e gitrepo.Entry) *mission.File {
	if !e.IsFile() {
		return nil
	}
	f, _ := m.History.File(file, e.ID)
	return f
}

func sameID(a, b string) bool { return path.Base(path.Dir(a)) == path.Base(path.Dir(b)) }
