package control

import (
	"context"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/workspace"
)

// A Survey is the workspace at one moment, with each uncommitted edit judged.
// Every command starts from one. It is not safe for concurrent use.
type Survey struct {
	Head gitrepo.Head
	*workspace.Catalog
	Board *mission.Board
	// Items is ordered by path.
	Items []*Item
	// Store is where the view was read from.
	Store *Control

	ws      *workspace.Workspace
	history *history.History
	strays  document.Diagnostics
	// saves is made when the first edited file is met.
	saves *stale.Finder
	// gone are the missions that are only in the last commit.
	gone []*workspace.Entry
	byID map[mission.ID]*Item
	// untrustedApproval is set when the config says "approval: auto", and it is not in effect.
	untrustedApproval bool
	scan              *workspace.Scan
	// mail is read when it is first needed.
	mail []*mailbox
	// narrow is set when only one mission was read, with those that it depends on.
	narrow bool
	// still is set only for a pass of the reconciler.
	still map[*workspace.Entry]bool
}

// An Item is a mission file on disk.
type Item struct {
	*workspace.Entry
	// Current is the version in force: the file's or, if that is invalid, the last committed one. It may be nil.
	Current *mission.Mission
	// Findings are the file's own problems, and those of its edit.
	Findings document.Diagnostics

	// prev is the committed version of an edited file, and origin where it was if it has moved.
	prev   *mission.File
	origin *workspace.Entry
	stale  *staleSave
	// removed is what the edit takes out, though its editor may not have shown it. It undoes if it does nothing else.
	removed []missionmerge.Piece
	undoes  bool
}

// Invalid reports whether the mission is frozen until its file is mended.
func (it *Item) Invalid() bool { return it.Findings.Failed() }

func (it *Item) previous() *mission.Mission {
	if it.prev == nil {
		return nil
	}
	return it.prev.Mission
}

func (s *Survey) addMissions(ctx context.Context) error {
	scan, err := s.ws.Scan(s.Head.Commit, s.Config.Calendar)
	if err != nil {
		return err
	}
	return s.add(ctx, scan, scan.Entries)
}

// add takes some of a scan's entries, which are unpacked.
func (s *Survey) add(ctx context.Context, scan *workspace.Scan, entries []*workspace.Entry) error {
	s.scan, s.strays = scan, scan.Skipped
	s.Board.Reserve(len(entries))
	s.sortOut(entries)
	for _, it := range s.Items {
		if err := s.compare(ctx, it); err != nil {
			return err
		}
		if s.byID[it.ID()] == it {
			s.Board.Put(it.ID(), it.Current)
		}
	}
	s.judge()
	return nil
}

// sortOut gives each id to one file: a committed one before a new one.
func (s *Survey) sortOut(entries []*workspace.Entry) {
	s.byID = make(map[mission.ID]*Item, len(entries))
	items := make([]Item, 0, len(entries))
	s.Items = slices.Grow(s.Items, len(entries))
	for _, e := range entries {
		if e.Gone() {
			s.gone = append(s.gone, e)
			continue
		}
		items = append(items, Item{Entry: e, Current: e.Mission, Findings: e.Problems})
		it := &items[len(items)-1]
		s.Items = append(s.Items, it)
		if first := s.byID[e.ID()]; first == nil || first.Committed == "" && e.Committed != "" {
			s.byID[e.ID()] = it
		}
	}
	for i := 0; len(s.byID) < len(s.Items) && i < len(s.Items); i++ {
		it := s.Items[i]
		if first := s.byID[it.ID()]; first != it {
			it.Current = nil
			it.report(document.Diagnostics{duplicateID(it.ID(), first.Path)})
		}
	}
}

func (it *Item) report(problems document.Diagnostics) {
	it.Findings = slices.Concat(it.Findings, problems.In(it.Path))
	it.Findings.Sort()
}

// compare finds the committed version of a file that was edited or is invalid.
func (s *Survey) compare(ctx context.Context, it *Item) (err error) {
	if !it.Dirty() && it.Mission != nil || s.byID[it.ID()] != it {
		return nil
	}
	if it.Committed != "" {
		it.prev, err = s.history.LastValid(ctx, s.Head.Commit, it.Path, it.Committed)
	} else {
		err = s.findOrigin(ctx, it)
	}
	switch {
	case err != nil:
		return err
	case it.Mission == nil:
		it.freeze()
	case it.prev != nil && it.origin == nil:
		return s.judgeSave(ctx, it)
	}
	return nil
}

func (it *Item) freeze() {
	it.Current = it.previous()
	if it.origin != nil && it.Current != nil {
		it.Current = it.Current.Clone()
		it.Current.ID = it.ID()
	}
}

// findOrigin pairs a new file with a mission that went, if its folder was renamed or moved.
func (s *Survey) findOrigin(ctx context.Context, it *Item) error {
	// The surer signs come first, so that of two like missions each finds its own.
	i := slices.IndexFunc(s.gone, func(e *workspace.Entry) bool { return e.ID() == it.ID() || e.Committed == it.Blob })
	for n, e := range s.gone {
		if i >= 0 && n != i || i < 0 && it.Mission == nil {
			continue
		}
		f, err := s.history.LastValid(ctx, s.Head.Commit, e.Path, e.Committed)
		if err != nil {
			return err
		}
		if n == i || f != nil && mission.Same(f.Mission, it.Mission) {
			it.prev, it.origin, s.gone = f, e, slices.Delete(s.gone, n, n+1)
			break
		}
	}
	return nil
}

// judge checks each edit against the others' versions, and then takes the refused ones off the board.
func (s *Survey) judge() {
	var refused []*Item
	for _, it := range s.Items {
		if it.Dirty() && !it.Invalid() {
			it.report(s.check(it, it.previous()))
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

// check judges a mission against an earlier version, with places in the file on disk.
func (s *Survey) check(it *Item, prev *mission.Mission) document.Diagnostics {
	return s.locate(it, mission.Check(prev, it.Current, &s.Rules, s.Board))
}

func (s *Survey) locate(it *Item, findings []mission.Finding) document.Diagnostics {
	if len(findings) == 0 {
		return nil
	}
	// If the file was saved a moment ago the places may be off, until the next look.
	f, _ := workspace.ParseMission(it.Path, s.ws.ReadFile(it.Path).Data, s.Config.Calendar)
	return f.Locate(findings).In(it.Path)
}

// load reads an item's file again, with its text. It fails with ErrMoved if the file has changed since the survey.
func (s *Survey) load(it *Item) (*mission.File, error) {
	data := s.ws.ReadFile(it.Path).Data
	f, _ := workspace.ParseMission(it.Path, data, s.Config.Calendar)
	if f == nil {
		return nil, gitrepo.ErrMoved
	}
	blob, err := s.ws.Hash(it.Path, data, it.Blob)
	if err == nil && blob != it.Blob {
		s.ws.Invalidate(it.Path)
		err = gitrepo.ErrMoved
	}
	return f, err
}

// Errors lists what keeps files from being used. It is quick, unlike Diagnose.
func (s *Survey) Errors() document.Diagnostics {
	problems := append(s.Catalog.Problems().Errors(), s.missionErrors()...)
	problems.Sort()
	return problems
}

func (s *Survey) missionErrors() document.Diagnostics {
	problems := slices.Clone(s.strays)
	for _, it := range s.Items {
		problems = append(problems, it.Findings...)
	}
	return problems.Errors()
}

// Diagnose lists every error and warning in the workspace.
func (s *Survey) Diagnose() document.Diagnostics {
	problems := append(s.diagnoseRules(), s.mailProblems()...)
	problems.Sort()
	return problems
}

// diagnoseRules is Diagnose without the messages.
func (s *Survey) diagnoseRules() document.Diagnostics {
	problems := append(s.Catalog.Problems(), s.strays...)
	for _, it := range s.Items {
		problems = append(problems, it.Findings...)
		if !it.Dirty() && !it.Invalid() && !s.isStill(it) {
			problems = append(problems, s.check(it, it.Current)...)
		}
	}
	problems.Sort()
	return problems
}

// beingSaved reports whether a file may be invalid or missing only because an editor is halfway through saving it.
func (s *Survey) beingSaved(it *Item) bool {
	if it == nil {
		return len(s.gone) > 0
	}
	return time.Since(it.Modified()) < 50*time.Millisecond ||
		slices.ContainsFunc(it.Findings, func(d document.Diagnostic) bool { return d.Code == codeChanging })
}
