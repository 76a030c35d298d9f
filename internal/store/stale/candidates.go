package stale

import (
	"cmp"
	"context"
	"iter"

	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A candidate is a version that an editor may have had.
type candidate struct {
	history.Version
	content missionmerge.Content
	// current is set for the committed version, and buffer for a stale save as it was typed in this clone.
	current, buffer bool
	// logged is set for one that comes from a log in which every merge is listed.
	logged bool
}

// The search ends after this many candidates, or this much text.
const (
	maxCandidates = 200
	maxText       = 4 << 20
)

// candidates lists the recent versions that have a save's stamps, newest first.
// If none has, the stamps were typed and say nothing, and it lists the recent versions whatever their stamps.
func (f *Finder) candidates(ctx context.Context, save Save) ([]*candidate, error) {
	var matching, others candidateList
	linear, reached := true, false
	for c, err := range f.versions(ctx, save) {
		if err != nil {
			return nil, err
		}
		// Once the history has reached the save's stamps, the versions before one that lacks any of them lack it too.
		// Those on another branch may not.
		isOlder := c.logged && !c.mergesASave() && mission.LaterStamps(save.Saved.Mission, c.Mission)
		if isOlder && linear && reached {
			break
		}
		linear = linear && !c.Merge
		if mission.SameStamps(save.Saved.Mission, c.Mission) {
			matching.add(c)
			reached = reached || !c.buffer
		} else {
			others.add(c)
		}
		if matching.isFull() {
			break
		}
	}
	if len(matching.list) == 0 {
		matching = others
	}
	for _, c := range matching.list {
		c.content = missionmerge.ContentOf(c.File)
	}
	return matching.list, nil
}

func (c *candidate) mergesASave() bool { return c.Trailers[history.StaleSave] != "" }

type candidateList struct {
	list []*candidate
	text int
}

func (l *candidateList) isFull() bool { return len(l.list) >= maxCandidates || l.text >= maxText }

func (l *candidateList) add(c *candidate) {
	if !l.isFull() {
		l.list = append(l.list, c)
		l.text += len(c.Data)
	}
}

// versions yields the committed version and those before it, on every branch that was merged. After one that
// was merged from a stale save comes that save as it was typed, if this clone has it.
func (f *Finder) versions(ctx context.Context, save Save) iter.Seq2[*candidate, error] {
	return func(yield func(*candidate, error) bool) {
		start, oldest := f.searchStart(save)
		if oldest.Blob == save.CommittedBlob {
			return
		}
		current := &candidate{Version: history.Version{File: save.Committed, Commit: f.head}, current: true}
		for _, c := range append([]*candidate{current}, f.rebased(save.Path)...) {
			if !yield(c, nil) {
				return
			}
		}
		versions, logged := f.since(ctx, start, save.Path)
		for v, err := range versions {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&candidate{Version: v, logged: logged}, nil) {
				return
			}
			typed := readBuffer(f.ws, v.Trailers[history.StaleSave])
			if typed == nil {
				continue
			}
			v.File, _ = workspace.ParseMission(save.Path, typed, f.calendar)
			if v.File != nil && !yield(&candidate{Version: v, buffer: true}, nil) {
				return
			}
		}
		if oldest.File != nil {
			yield(&candidate{Version: oldest}, nil)
		}
	}
}

// searchStart returns the commit after which to look, if any, and the version that the file had in it.
// With the current stamps, a save needs only the commits that HEAD has lately been at: most files did not change
// in them, and cost no walk of the history. Older stamps prove that it is stale, and are looked for in all of it.
func (f *Finder) searchStart(save Save) (start gitrepo.ID, oldest history.Version) {
	if len(f.reflog) == 0 || !mission.SameStamps(save.Saved.Mission, save.Committed.Mission) {
		return "", oldest
	}
	start = cmp.Or(f.reflog[0].Old, f.reflog[0].New)
	entry, err := f.ws.Find(start, save.Path)
	if err != nil { // git has pruned it
		return "", oldest
	}
	oldest = history.Version{Commit: start, Blob: entry.ID}
	if entry.ID != save.CommittedBlob {
		oldest.File, _ = f.history.File(save.Path, entry.ID) // one that cannot be read is no candidate
	}
	return start, oldest
}

// manyWalks is how many files get a log each before one log of all missions is the quicker way.
const manyWalks = 16

// since yields a file's versions after a commit, and reports whether every merge that bears on it is among them.
func (f *Finder) since(ctx context.Context, start gitrepo.ID, file string) (iter.Seq2[history.Version, error], bool) {
	f.walks++
	if f.walks <= manyWalks {
		return f.history.AllVersions(ctx, start, f.head, file), true
	}
	if f.indexes[start] == nil {
		f.indexes[start] = f.history.NewVersionIndex(gitrepo.Since(start, f.head), workspace.MissionsDir)
	}
	return f.indexes[start].Versions(ctx, file), false
}

// maxRebases is how many of the last rebases are looked behind.
const maxRebases = 5

// rebased lists the versions that the file had just before recent rebases, which have left them out of the history.
func (f *Finder) rebased(file string) (list []*candidate) {
	commits := f.reflog.Rebased()
	for _, commit := range commits[:min(len(commits), maxRebases)] {
		entry, _ := f.ws.Find(commit, file) // git may have pruned it
		if version, _ := f.history.File(file, entry.ID); version != nil {
			list = append(list, &candidate{Version: history.Version{File: version, Commit: commit}})
		}
	}
	return list
}
