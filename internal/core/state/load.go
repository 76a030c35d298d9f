package state

import (
	"context"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A loader fills a view with missions, and judges their uncommitted edits.
type loader struct{ *View }

func (s loader) addMissions(ctx context.Context) error {
	scan, err := s.Workspace.Scan(s.Head.Commit, s.Config.Calendar)
	if err != nil {
		return err
	}
	return s.add(ctx, scan)
}

// addOutlines is addMissions without the subtasks and the board, unless there is an edit to judge, which needs both.
func (s loader) addOutlines(ctx context.Context) error {
	scan, err := s.Workspace.ScanOutlines(s.Head.Commit, s.Config.Calendar)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(scan.Entries, func(e *workspace.Entry) bool { return e.Dirty() || e.Mission == nil }) {
		s.Workspace.FillOutlines()
		return s.add(ctx, scan)
	}
	s.Strays, s.outlined = scan.Skipped, true
	s.index(scan.Entries)
	return nil
}

// add adds a scan's missions, and judges their edits.
func (s loader) add(ctx context.Context, scan *workspace.Scan) error {
	s.Scan, s.Strays = scan, scan.Skipped
	s.Board.Reserve(len(scan.Entries))
	s.index(scan.Entries)
	for _, it := range s.Items {
		if err := s.findPrevious(ctx, it); err != nil {
			return err
		}
		if s.ByID[it.ID()] == it {
			s.Board.Put(it.ID(), it.Current)
		}
	}
	s.findCopies()
	s.checkEdits(s.Items)
	return nil
}

// index makes an item of each entry. Where two files have one id, it goes to the committed one.
func (s loader) index(entries []*workspace.Entry) {
	s.ByID = make(map[mission.ID]*Item, len(entries))
	items := make([]Item, 0, len(entries))
	s.Items = slices.Grow(s.Items, len(entries))
	for _, e := range entries {
		if e.Gone() {
			s.Deleted = append(s.Deleted, e)
			continue
		}
		items = append(items, Item{Entry: e, Current: e.Mission, Findings: e.Problems})
		it := &items[len(items)-1]
		s.Items = append(s.Items, it)
		if first := s.ByID[e.ID()]; first == nil || first.Committed == "" && e.Committed != "" {
			s.ByID[e.ID()] = it
		}
	}
	for i := 0; len(s.ByID) < len(s.Items) && i < len(s.Items); i++ {
		it := s.Items[i]
		if first := s.ByID[it.ID()]; first != it {
			it.Current = nil
			it.report(document.Diagnostics{DuplicateID(it.ID(), first.Path)})
		}
	}
}

// findPrevious finds the committed version of a file that was edited or is invalid.
func (s loader) findPrevious(ctx context.Context, it *Item) (err error) {
	if !it.Dirty() && it.Mission != nil || s.ByID[it.ID()] != it {
		return nil
	}
	if it.Committed != "" {
		it.Previous, err = s.History.LastValid(ctx, s.Head.Commit, it.Path, it.Committed)
	} else {
		err = s.findOrigin(ctx, it)
	}
	switch {
	case err != nil:
		return err
	case it.Mission == nil:
		it.freeze()
	case it.Previous != nil && it.Origin == nil && it.mayBeStale():
		return s.judgeSave(ctx, it)
	}
	return nil
}

// findOrigin pairs a new file with a mission that went, if its folder was renamed or moved.
func (s loader) findOrigin(ctx context.Context, it *Item) error {
	// The surer signs come first, so that of two like missions each finds its own.
	i := slices.IndexFunc(s.Deleted, func(e *workspace.Entry) bool { return e.ID() == it.ID() || e.Committed == it.Blob })
	for n, e := range s.Deleted {
		if i >= 0 && n != i || i < 0 && it.Mission == nil {
			continue
		}
		f, err := s.History.LastValid(ctx, s.Head.Commit, e.Path, e.Committed)
		if err != nil {
			return err
		}
		if n == i || f != nil && mission.Same(f.Mission, it.Mission) {
			it.Previous, it.Origin, s.Deleted = f, e, slices.Delete(s.Deleted, n, n+1)
			break
		}
	}
	return nil
}

// checkEdits checks each edit against the others' versions, and then takes the refused ones off the board.
func (s loader) checkEdits(items []*Item) {
	var refused []*Item
	for _, it := range items {
		if it.Dirty() && !it.Invalid() {
			it.report(s.check(it, it.PreviousMission()))
			if it.Invalid() {
				refused = append(refused, it)
			}
		}
	}
	for _, it := range refused {
		it.freeze()
		s.Board.Put(it.ID(), it.Current)
	}
}
