package stale

import (
	"context"
	"iter"

	"control-mision/internal/gitrepo"
	"control-mision/internal/history"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

// A candidate is a version that an editor may have had.
type candidate struct {
	history.Version
	content mission.Content
	// current is set for the committed version, and buffer for a stale save as it was typed in this clone.
	current, buffer bool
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
	linear := true
	for c, err := range f.versions(ctx, save) {
		if err != nil {
			return nil, err
		}
		// The versions before one that lacks a stamp of the save lack it too. Those on another branch may not.
		if linear && len(matching.list) > 0 && !c.buffer && !c.mergesASave() && mission.LaterStamps(save.Saved.Mission, c.Mission) {
			break
		}
		linear = linear && !c.Merge
		if mission.SameStamps(save.Saved.Mission, c.Mission) {
			matching.add(c)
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
		c.content = c.Content()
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
		commits, oldest := f.recent(save)
		if oldest.Blob == save.CommittedBlob {
			return
		}
		first := true
		for v, err := range f.history.AllVersions(ctx, commits, save.Path) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&candidate{Version: v, current: first}, nil) {
				return
			}
			first = false
			typed := readBuffer(f.ws, v.Trailers[history.StaleSave])
			if typed == nil {
				continue
			}
			v.File, _ = workspace.ParseMission(save.Path, typed, f.calendar)
			if v.File != nil && !yield(&candidate{Version: v, buffer: true}, nil) {
				return
			}
		}
		if oldest.File != nil && !first {
			yield(&candidate{Version: oldest}, nil)
		}
	}
}

// recent returns the commits in which to look, and the version that the file had before them, if any.
// With the current stamps, a save needs only the commits that HEAD has lately been at: most files did not change
// in them, and cost no walk of the history. Older stamps prove that it is stale, and are looked for in all of it.
func (f *Finder) recent(save Save) (commits gitrepo.ID, oldest history.Version) {
	if len(f.moves) == 0 || !mission.SameStamps(save.Saved.Mission, save.Committed.Mission) {
		return f.head, oldest
	}
	start := f.moves[0].Old
	entry, err := f.ws.Find(start, save.Path)
	if err != nil { // the first move of a clone starts from no commit
		start = f.moves[0].New
		entry, err = f.ws.Find(start, save.Path)
	}
	if err != nil { // git has pruned it
		return f.head, oldest
	}
	oldest = history.Version{Commit: start, Blob: entry.ID}
	if entry.ID != save.CommittedBlob {
		oldest.File, _ = f.history.File(save.Path, entry.ID) // one that cannot be read is no candidate
	}
	return gitrepo.Since(start, f.head), oldest
}
