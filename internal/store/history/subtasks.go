package history

import (
	"cmp"
	"context"
	"slices"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// SubtaskChanges is what some commits did to the states of subtasks.
type SubtaskChanges struct {
	// List is oldest first, and under each mission's last id. The source of a change is its commit.
	List []metrics.Change
	// NewIDs maps the ids that missions had to their last ones, and Renames are the commits that changed one.
	NewIDs  map[mission.ID]mission.ID
	Renames []gitrepo.ID
	// Commits counts the commits that were read.
	Commits int
}

// SubtaskChanges reads a range of commits. It gives the changes that All gives, and parses fewer versions for it: a
// row of plain steps is taken from its trailers, and checked against the versions at its two ends. A file in which they
// disagree, as after an amended commit, is read again version by version.
func (h *History) SubtaskChanges(
	ctx context.Context,
	span gitrepo.ID,
	progress func(read int),
) (*SubtaskChanges, error) {
	distrusted := map[string]bool{}
	for {
		w := &subtaskWalk{
			SubtaskChanges: SubtaskChanges{NewIDs: map[mission.ID]mission.ID{}}, history: h,
			distrusted: distrusted, assumed: map[version]*mission.Mission{}, skipped: map[version]bool{},
			steps: map[gitrepo.ID]plainStep{},
		}
		if err := w.read(ctx, span, progress); err != nil {
			return nil, err
		}
		if len(w.disagreed) == 0 {
			slices.Reverse(w.List)
			return &w.SubtaskChanges, nil
		}
		for _, path := range w.disagreed {
			distrusted[path] = true
		}
	}
}

// A subtaskWalk goes through commits newest first.
type subtaskWalk struct {
	SubtaskChanges
	history *History
	// assumed has the versions that were made by undoing plain steps, until they are checked.
	assumed map[version]*mission.Mission
	// skipped has the versions that will be assumed when the walk gets there, and so are not parsed ahead.
	skipped map[version]bool
	// steps has the plain steps among the commits that have been read ahead.
	steps map[gitrepo.ID]plainStep
	// distrusted are the files whose trailers are not used, and disagreed those in which this walk found them wrong.
	distrusted map[string]bool
	disagreed  []string
}

// A plainStep is a commit whose trailers say that it only started or only completed one subtask.
type plainStep struct {
	mission.Transition
	before, after version
}

func (w *subtaskWalk) plainStep(rev gitrepo.Revision) (step plainStep, ok bool) {
	files := slices.DeleteFunc(slices.Clone(rev.Files), func(f gitrepo.FileChange) bool {
		_, isMission := workspace.MissionID(f.Path)
		return !isMission
	})
	if len(files) != 1 || len(rev.Parents) != 1 || w.distrusted[files[0].Path] {
		return step, false
	}
	t, file := ParseTrailers(rev.Message), files[0]
	step.Subtask, step.Event = mission.SubtaskID(t[Subtask]), mission.Event(t[Event])
	step.From, step.To = mission.State(t[From]), mission.State(t[To])
	step.before, step.after = version{file.Path, file.Before[0]}, version{file.Path, file.After}
	starts := step.From == mission.Pending && step.To == mission.InProgress
	completes := step.From == mission.InProgress && step.To == mission.Completed
	return step, (starts || completes) && step.Subtask != "" && t[Via] != ViaEditor && step.before.blob != "" &&
		step.after.blob != ""
}

// needs lists the versions that must be parsed for a commit.
func (w *subtaskWalk) needs(rev gitrepo.Revision) []gitrepo.FileChange {
	step, ok := w.plainStep(rev)
	if !ok {
		return rev.Files
	}
	w.steps[rev.ID] = step
	skip := w.skipped[step.after]
	delete(w.skipped, step.after)
	w.skipped[step.before] = true
	if skip {
		return nil
	}
	return []gitrepo.FileChange{{Path: step.after.path, After: step.after.blob}}
}

func (w *subtaskWalk) read(ctx context.Context, span gitrepo.ID, progress func(read int)) error {
	h := w.history
	log := h.repo.LogLong(ctx, span, workspace.MissionsDir)
	for rev, err := range h.readAhead(log, w.needs) {
		if err == nil {
			err = w.readCommit(ctx, rev)
		}
		if err != nil {
			return err
		}
		w.Commits++
		progress(w.Commits)
	}
	for v := range w.assumed { // the range ends before the commits that made these
		if err := w.check(v); err != nil {
			return err
		}
	}
	return nil
}

func (w *subtaskWalk) readCommit(ctx context.Context, rev gitrepo.Revision) error {
	if step, ok := w.steps[rev.ID]; ok {
		delete(w.steps, rev.ID)
		undone, err := w.undo(rev, step)
		if undone || err != nil {
			return err
		}
	}
	for _, file := range rev.Files {
		if err := w.check(version{file.Path, file.After}); err != nil {
			return err
		}
	}
	moves, err := w.history.missionChanges(ctx, rev, rev.Files)
	if err != nil {
		return err
	}
	emit(rev, moves, nil, func(e Entry, _ error) bool {
		w.add(e)
		return true
	})
	return nil
}

// undo adds a plain step, and assumes the version before it. It does neither if the version after it does not have its
// subtask as the trailers say.
func (w *subtaskWalk) undo(rev gitrepo.Revision, step plainStep) (undone bool, err error) {
	m := w.assumed[step.after]
	if m == nil {
		m, err = w.history.Mission(step.after.path, step.after.blob)
		if m == nil {
			return false, err
		}
		m = m.Clone()
	}
	sub := m.Subtask(step.Subtask)
	if sub == nil || sub.State != step.To {
		return false, nil
	}
	w.add(Entry{
		Commit: rev.ID, Time: rev.Time, Mission: m.ID, Subtask: step.Subtask, Event: step.Event, To: step.To, After: m,
	})
	sub.State = step.From
	delete(w.assumed, step.after)
	err = w.check(step.before) // another branch may have led to the same version
	w.assumed[step.before] = m
	return true, err
}

// check compares a version that was assumed with the real one.
func (w *subtaskWalk) check(v version) error {
	assumed := w.assumed[v]
	if assumed == nil {
		return nil
	}
	delete(w.assumed, v)
	actual, err := w.history.Mission(v.path, v.blob)
	if actual == nil || !slices.EqualFunc(actual.Subtasks, assumed.Subtasks, countAlike) {
		w.disagreed = append(w.disagreed, v.path)
	}
	return err
}

// countAlike reports whether the figures would take an assumed subtask for the actual one. A start may assign it and
// stamp it, so those count only once it has started.
func countAlike(actual, assumed mission.Subtask) bool {
	if actual.State == mission.Pending {
		assumed.Assignee, assumed.StartedAt = actual.Assignee, actual.StartedAt
	}
	return metrics.ChangeOf("", &actual) == metrics.ChangeOf("", &assumed)
}

func (w *subtaskWalk) add(e Entry) {
	id := cmp.Or(w.NewIDs[e.Mission], e.Mission)
	if e.Was != "" {
		w.NewIDs[e.Was] = id
		w.Renames = append(w.Renames, e.Commit)
	}
	if e.After == nil {
		return
	}
	for i := range e.After.Subtasks {
		sub := &e.After.Subtasks[i]
		if e.Event == mission.Create || e.Subtask == sub.ID && e.To != "" {
			change := metrics.ChangeOf(id, sub).Interned()
			change.Source, change.Time, change.Event = string(e.Commit), metrics.At(e.Time), e.Event
			w.List = append(w.List, change)
		}
	}
}
