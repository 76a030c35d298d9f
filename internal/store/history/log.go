package history

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// An Entry is one thing that happened to a mission. A commit may hold several.
type Entry struct {
	Commit  gitrepo.ID        `json:"commit"`
	Time    time.Time         `json:"time"`
	Mission mission.ID        `json:"mission"`
	Subtask mission.SubtaskID `json:"subtask"`
	Event   mission.Event     `json:"event"`
	From    mission.State     `json:"from"`
	To      mission.State     `json:"to"`
	Actor   string            `json:"actor"`
	Subject string            `json:"subject"`

	// Body is the commit's reason, and After the mission's version, where the commit changed its file.
	Body  string           `json:"-"`
	After *mission.Mission `json:"-"`
	// Was is the id that the mission had before this commit, if it had another.
	Was mission.ID `json:"-"`
	// Author is set when the commit has no Actor trailer, and Actor is only its author's name.
	Author *gitrepo.Identity `json:"-"`
}

// A missionChange is what one commit did to one mission.
type missionChange struct {
	path, oldPath string
	// before has a version for each parent. One that is missing or invalid is nil.
	before []*mission.Mission
	after  *mission.Mission
	// existed and exists tell a missing version from an invalid one.
	existed, exists bool
}

// All yields every mission's entries, newest first. They come from the files'
// versions, so hand commits and squashes have theirs; trailers only annotate them.
func (h *History) All(ctx context.Context, from gitrepo.ID) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		log := h.repo.Log(ctx, from, workspace.MissionsDir, workspace.CommonMessagesDir)
		for rev, err := range h.readAhead(log, func(rev gitrepo.Revision) []gitrepo.FileChange { return rev.Files }) {
			var moves []missionChange
			if err == nil {
				moves, err = h.missionChanges(ctx, rev, rev.Files)
			}
			if !emit(rev, moves, err, yield) {
				return
			}
		}
	}
}

// Of yields the entries of the mission whose file is or was at a path, across its renames. It leaves out the
// commits whose trailers name one of the skipped events, and does not read their versions.
func (h *History) Of(
	ctx context.Context, from gitrepo.ID, path string, skipped ...mission.Event,
) iter.Seq2[Entry, error] {
	skip := func(rev gitrepo.Revision) bool {
		return len(skipped) > 0 && slices.Contains(skipped, mission.Event(ParseTrailers(rev.Message)[Event]))
	}
	return func(yield func(Entry, error) bool) {
		h.follow(ctx, from, "", path, skip, func(rev gitrepo.Revision, moves []missionChange, err error) bool {
			return emit(rev, moves, err, yield)
		})
	}
}

// Paths lists where a mission's file is and has been.
func (h *History) Paths(ctx context.Context, from gitrepo.ID, path string) (paths []string, err error) {
	paths = []string{path}
	skipAll := func(gitrepo.Revision) bool { return true }
	h.follow(ctx, from, "", path, skipAll, func(_ gitrepo.Revision, moves []missionChange, failure error) bool {
		err = failure
		if len(moves) > 0 && moves[0].oldPath != "" {
			paths = append(paths, moves[0].oldPath)
		}
		return err == nil
	})
	return paths, err
}

// follow does not use "git log --follow", which takes a new mission for a copy of any that looks like it.
// A commit that adds the file is never skipped, as it may be a rename.
func (h *History) follow(
	ctx context.Context, from, child gitrepo.ID, path string, skip func(gitrepo.Revision) bool,
	visit func(gitrepo.Revision, []missionChange, error) bool,
) {
	// git's commit-graph speeds up the log of one path only, so this asks for the folder, and leaves out the rest of it.
	messages := workspace.MessagesDirOf(path) + "/"
	for rev, err := range h.folderLog(ctx, from, child, path[:strings.LastIndexByte(path, '/')]) {
		rev.Files = slices.DeleteFunc(rev.Files, func(f gitrepo.FileChange) bool {
			return f.Path != path && !strings.HasPrefix(f.Path, messages)
		})
		adds := func(f gitrepo.FileChange) bool { return f.Path == path && f.Before[0] == "" }
		if err == nil && !slices.ContainsFunc(rev.Files, adds) && skip(rev) {
			continue
		}
		var moves []missionChange
		if err == nil {
			moves, err = h.missionChangesAt(ctx, rev, path)
		}
		if !visit(rev, moves, err) {
			return
		}
		if len(moves) > 0 && moves[0].oldPath != "" && moves[0].path == path {
			h.follow(ctx, rev.Parents[0], rev.ID, moves[0].oldPath, skip, visit)
			return
		}
	}
}

// missionChangesAt looks at the whole commit when it adds or removes the file, as that may be half of a rename.
func (h *History) missionChangesAt(ctx context.Context, rev gitrepo.Revision, path string) ([]missionChange, error) {
	files := slices.DeleteFunc(slices.Clone(rev.Files), func(f gitrepo.FileChange) bool { return f.Path != path })
	if len(files) == 1 && len(rev.Parents) == 1 && (files[0].Before[0] == "" || files[0].After == "") {
		diff := h.repo.Diff
		if files[0].Before[0] == "" { // an import adds thousands
			diff = h.repo.DiffWithoutAdded
		}
		changes, err := diff(rev.Parents[0], rev.ID, workspace.MissionsDir)
		if err != nil {
			return nil, err
		}
		// An archive moves thousands, and keeps their ids.
		id, _ := workspace.MissionID(path)
		other := func(c gitrepo.Difference) bool {
			found, _ := workspace.MissionID(c.Path)
			return found != id || c.Path == path
		}
		if same := slices.DeleteFunc(slices.Clone(changes), other); len(same) > 0 {
			changes = same
		}
		for _, change := range changes {
			if added := files[0].Before[0] == ""; added && change.After.ID == "" || !added && change.Before.ID == "" {
				files = append(files,
					gitrepo.FileChange{Path: change.Path, Before: []gitrepo.ID{change.Before.ID}, After: change.After.ID})
			}
		}
	}
	moves, err := h.missionChanges(ctx, rev, files)
	return slices.DeleteFunc(moves, func(m missionChange) bool { return m.path != path && m.oldPath != path }), err
}

func (h *History) missionChanges(
	ctx context.Context, rev gitrepo.Revision, files []gitrepo.FileChange,
) (moves []missionChange, err error) {
	for _, file := range files {
		if _, ok := workspace.MissionID(file.Path); !ok {
			continue
		}
		m := missionChange{path: file.Path, exists: file.After != ""}
		m.after, err = h.Mission(file.Path, file.After)
		if err != nil {
			return nil, err
		}
		for i, blob := range file.Before {
			var before *mission.Mission
			if blob != "" && i < len(rev.Parents) {
				before, err = h.lastValidMission(ctx, rev.Parents[i], file.Path, blob)
				if err != nil {
					return nil, err
				}
				m.existed = true
			}
			m.before = append(m.before, before)
		}
		moves = append(moves, m)
	}
	return pairRenames(moves, ParseTrailers(rev.Message)[RenamedFrom]), nil
}

func pairRenames(moves []missionChange, renamedFrom string) []missionChange {
	var gone []int
	for i, m := range moves {
		if !m.exists && m.before[0] != nil {
			gone = append(gone, i)
		}
	}
	for i := range moves {
		m := &moves[i]
		if m.existed || m.after == nil {
			continue
		}
		n := slices.IndexFunc(gone, func(j int) bool {
			return moves[j].path == renamedFrom || moves[j].before[0].ID == m.after.ID
		})
		if n < 0 {
			n = slices.IndexFunc(gone, func(j int) bool { return mission.Same(moves[j].before[0], m.after) })
		}
		if n >= 0 {
			old := &moves[gone[n]]
			m.oldPath, m.before, m.existed, old.path = old.path, old.before, true, ""
			gone = slices.Delete(gone, n, n+1)
		}
	}
	return slices.DeleteFunc(moves, func(m missionChange) bool { return m.path == "" })
}

// transitions are, for a merge, only those that no side had made.
func (m missionChange) transitions() []mission.Transition {
	if m.exists && m.after == nil {
		return nil
	}
	found := mission.Transitions(m.before[0], m.after)
	for _, other := range m.before[1:] {
		also := mission.Transitions(other, m.after)
		found = slices.DeleteFunc(found, func(t mission.Transition) bool {
			return !slices.ContainsFunc(also, func(u mission.Transition) bool { return u.Subtask == t.Subtask })
		})
	}
	return found
}

func emit(rev gitrepo.Revision, moves []missionChange, err error, yield func(Entry, error) bool) bool {
	if err != nil {
		yield(Entry{}, err)
		return false
	}
	trailers := ParseTrailers(rev.Message)
	subject, _, _ := strings.Cut(rev.Message, "\n")
	base := Entry{
		Commit: rev.ID, Time: rev.Time, Actor: rev.Author.Name, Subject: subject, Body: body(rev.Message),
		Author: &rev.Author,
	}
	if len(moves) == 0 && len(rev.Parents) < 2 {
		return emitMessages(rev, base, trailers, yield)
	}
	for _, m := range moves {
		id, _ := workspace.MissionID(m.path)
		told := mission.Transition{Event: mission.Edit}
		ours := trailers[Mission] == string(id) && trailers[Event] != "" ||
			trailers[Event] == string(mission.Archive) && m.oldPath != ""
		if ours {
			told = mission.Transition{Subtask: mission.SubtaskID(trailers[Subtask]), Event: mission.Event(trailers[Event])}
		}
		found := m.transitions()
		if len(found) == 0 && len(rev.Parents) < 2 || told.Event == mission.Decompose && len(found) > 0 {
			found = append([]mission.Transition{told}, found...)
		}
		for _, t := range slices.Backward(found) {
			e := base
			e.Mission = id
			e.Subtask = t.Subtask
			e.Event = t.Event
			e.From = t.From
			e.To = t.To
			e.After = m.after
			if was, _ := workspace.MissionID(m.oldPath); was != id {
				e.Was = was
			}
			// A squash carries the trailers of its last commit only, and they may be of another step.
			annotated := ours && (trailers[Via] == ViaEditor ||
				t.To == mission.State(trailers[To]) && t.Subtask == told.Subtask || trailers[To] == "")
			if annotated && trailers[Actor] != "" {
				e.Actor, e.Author = trailers[Actor], nil
			}
			if annotated && t.Subtask == told.Subtask && string(t.From) == trailers[From] && string(t.To) == trailers[To] {
				e.Event = cmp.Or(told.Event, e.Event)
			}
			if !yield(e, nil) {
				return false
			}
		}
	}
	return true
}

// emitMessages gives an entry for each folder of messages that a commit changed. The mission's own file did not change.
func emitMessages(rev gitrepo.Revision, e Entry, trailers Trailers, yield func(Entry, error) bool) bool {
	told := map[mission.ID]bool{}
	for _, file := range rev.Files {
		id, ok := workspace.MessageOwner(file.Path)
		if !ok || told[id] {
			continue
		}
		e := e
		e.Mission, e.Event, told[id] = id, mission.Message, true
		if trailers[Mission] == string(id) && trailers[Event] != "" {
			e.Subtask, e.Event = mission.SubtaskID(trailers[Subtask]), mission.Event(trailers[Event])
			if trailers[Actor] != "" {
				e.Actor, e.Author = trailers[Actor], nil
			}
		}
		if !yield(e, nil) {
			return false
		}
	}
	return true
}

// body is a message without its subject and our trailers.
func body(message string) string {
	_, text, _ := strings.Cut(strings.TrimSpace(message), "\n")
	if ParseTrailers(message)[Event] != "" {
		text = text[:max(strings.LastIndex(text, "\n\n"), 0)]
	}
	return strings.TrimSpace(text)
}

// Locate finds where the file of a mission that no longer exists last was. The path is empty if it never did.
func (h *History) Locate(ctx context.Context, from gitrepo.ID, id mission.ID) (string, error) {
	for rev, err := range h.repo.Log(ctx, from, workspace.MissionsDir) {
		if err != nil {
			return "", err
		}
		for _, file := range rev.Files {
			if found, _ := workspace.MissionID(file.Path); found == id {
				return file.Path, nil
			}
		}
	}
	return "", nil
}
