package state

import (
	"context"
	"fmt"
	"os"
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

// An Item is a mission file on disk.
type Item struct {
	*workspace.Entry
	// Current is the version in force: the file's or, if that is invalid, the last committed one. It may be nil.
	Current *mission.Mission
	// Findings are the file's own problems, and those of its edit.
	Findings document.Diagnostics

	// Previous is the committed version of an edited file, and origin where it was if it has moved.
	Previous *mission.File
	Origin   *workspace.Entry
	Stale    *staleSave
	// removed is what the edit takes out, though its editor may not have shown it. It undoes if it does nothing else.
	removed []missionmerge.Piece
	Undoes  bool
}

// Invalid reports whether the mission is frozen until its file is mended.
func (it *Item) Invalid() bool { return it.Findings.Failed() }

func (it *Item) PreviousMission() *mission.Mission {
	if it.Previous == nil {
		return nil
	}
	return it.Previous.Mission
}

func (s *View) addMissions(ctx context.Context) error {
	scan, err := s.Workspace.Scan(s.Head.Commit, s.Config.Calendar)
	if err != nil {
		return err
	}
	return s.add(ctx, scan, scan.Entries)
}

// add takes some of a scan's entries, which are unpacked.
func (s *View) add(ctx context.Context, scan *workspace.Scan, entries []*workspace.Entry) error {
	s.Scan, s.Strays = scan, scan.Skipped
	s.Board.Reserve(len(entries))
	s.index(entries)
	for _, it := range s.Items {
		if err := s.compare(ctx, it); err != nil {
			return err
		}
		if s.ByID[it.ID()] == it {
			s.Board.Put(it.ID(), it.Current)
		}
	}
	s.judge()
	return nil
}

// index gives each id to one file: a committed one before a new one.
func (s *View) index(entries []*workspace.Entry) {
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

func (it *Item) report(problems document.Diagnostics) {
	it.Findings = slices.Concat(it.Findings, problems.In(it.Path))
	it.Findings.Sort()
}

// compare finds the committed version of a file that was edited or is invalid.
func (s *View) compare(ctx context.Context, it *Item) (err error) {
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
	case it.Previous != nil && it.Origin == nil:
		return s.judgeSave(ctx, it)
	}
	return nil
}

func (it *Item) freeze() {
	it.Current = it.PreviousMission()
	if it.Origin != nil && it.Current != nil {
		it.Current = it.Current.Clone()
		it.Current.ID = it.ID()
	}
}

// findOrigin pairs a new file with a mission that went, if its folder was renamed or moved.
func (s *View) findOrigin(ctx context.Context, it *Item) error {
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

// judge checks each edit against the others' versions, and then takes the refused ones off the board.
func (s *View) judge() {
	var refused []*Item
	for _, it := range s.Items {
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

// check judges a mission against an earlier version, with places in the file on disk.
func (s *View) check(it *Item, prev *mission.Mission) document.Diagnostics {
	return s.Locate(it, mission.Check(prev, it.Current, &s.Rules, s.Board))
}

func (s *View) Locate(it *Item, findings []mission.Finding) document.Diagnostics {
	if len(findings) == 0 {
		return nil
	}
	// If the file was saved a moment ago the places may be off, until the next look.
	f, _ := workspace.ParseMission(it.Path, s.Workspace.ReadFile(it.Path).Data, s.Config.Calendar)
	return f.Locate(findings).In(it.Path)
}

// Load reads an item's file again, with its text. It fails with ErrMoved if the file has changed since the survey.
func (s *View) Load(it *Item) (*mission.File, error) {
	data := s.Workspace.ReadFile(it.Path).Data
	f, _ := workspace.ParseMission(it.Path, data, s.Config.Calendar)
	if f == nil {
		return nil, gitrepo.ErrMoved
	}
	blob, err := s.Workspace.Hash(it.Path, data, it.Blob)
	if err == nil && blob != it.Blob {
		s.Workspace.Invalidate(it.Path)
		err = gitrepo.ErrMoved
	}
	return f, err
}

// Errors lists what keeps files from being used. It is quick, unlike Diagnose.
func (s *View) Errors() document.Diagnostics {
	problems := append(s.Catalog.Problems().Errors(), s.MissionErrors()...)
	problems.Sort()
	return problems
}

func (s *View) MissionErrors() document.Diagnostics {
	problems := slices.Clone(s.Strays)
	for _, it := range s.Items {
		problems = append(problems, it.Findings...)
	}
	return problems.Errors()
}

// Diagnose lists every error and warning in the workspace.
func (s *View) Diagnose() document.Diagnostics {
	problems := append(s.DiagnoseRules(), s.MailProblems()...)
	problems.Sort()
	return problems
}

// DiagnoseRules is Diagnose without the messages.
func (s *View) DiagnoseRules() document.Diagnostics {
	problems := append(s.Catalog.Problems(), s.Strays...)
	for _, it := range s.Items {
		problems = append(problems, it.Findings...)
		if !it.Dirty() && !it.Invalid() && !s.IsIdle(it) {
			problems = append(problems, s.check(it, it.Current)...)
		}
	}
	problems.Sort()
	return problems
}

// BeingSaved reports whether a file may be invalid or missing only because an editor is halfway through saving it.
func (s *View) BeingSaved(it *Item) bool {
	if it == nil {
		return len(s.Deleted) > 0
	}
	return time.Since(it.Modified()) < 50*time.Millisecond ||
		slices.ContainsFunc(it.Findings, func(d document.Diagnostic) bool { return d.Code == codeChanging })
}

// Lookup finds a mission by its whole id. It is nil if there is none that can be acted on.
func (s *View) Lookup(id mission.ID) *mission.Mission {
	if it := s.ByID[id]; it != nil && !it.Invalid() {
		return it.Current
	}
	return nil
}

// Read reads the rules and every mission. It writes nothing to the work tree.
func (c *Store) Read(ctx context.Context) (*View, error) { return c.ReadScope(ctx, Scope{}) }

func (s *View) MachineEnv(actor string) mission.Env {
	env := mission.Env{Rules: s.Planning(), Board: s.Board, Now: s.Store.Now(), Actor: actor}
	if s.Config.Remote != "" {
		env.SyncedUntil = new(s.TimerHorizon(env.Now))
	}
	return env
}

// PreviousVersion returns the version from which a mission came to be as it is. For a
// committed one, that matters only if it is ambiguous, which the rules never leave it.
func (s *View) PreviousVersion(
	ctx context.Context, it *Item, arrived map[string]*mission.Mission,
) (*mission.Mission, error) {
	if it.Dirty() {
		return it.PreviousMission(), nil
	}
	if !it.Current.NeedsPreviousVersion() {
		return it.Current, nil
	}
	if then := arrived[it.Path]; then != nil && then.State == mission.Pending && len(it.Current.Subtasks) == 0 {
		return then, nil
	}
	if prev, ok := s.Store.before[it.Blob]; ok {
		return prev, nil
	}
	prev, err := s.History.Before(ctx, s.Head.Commit, it.Path, it.Current)
	// A mission left with no subtasks stays ambiguous. Any other version may come again with another past.
	if prev != nil && len(mission.Advance(prev, it.Current, s.MachineEnv(""))) == 0 {
		s.Store.before[it.Blob] = prev
	}
	return prev, err
}

// Creator is who made a mission that does not say so: the author of its first commit, or else git's user.
func (s *View) Creator(ctx context.Context, it *Item) (string, error) {
	if it.Current.CreatedBy != "" || it.Current.Draft {
		return it.Current.CreatedBy, nil
	}
	who, _ := s.Workspace.User()
	if it.Committed != "" {
		for rev, err := range s.Workspace.Log(ctx, s.Head.Commit, it.Path) {
			if err != nil {
				return "", err
			}
			who = rev.Author
			if len(rev.Files) > 0 && rev.Files[0].Before[0] == "" {
				break
			}
		}
	}
	return s.NameOf(who), nil
}

func DuplicateID(id mission.ID, other string) document.Diagnostic {
	return document.Top.Error("duplicate-id", fmt.Sprintf("duplicate mission id %s: %s has it too",
		document.Quote(string(id)), other),
		"rename one of the folders, or delete one of the files")
}

// A View is the workspace at one moment, with each uncommitted edit judged.
// Every command starts from one. It is not safe for concurrent use.
type View struct {
	Head gitrepo.Head
	*workspace.Catalog
	Board *mission.Board
	// Items is ordered by path.
	Items []*Item
	// Store is where the view was read from.
	Store *Store

	Workspace *workspace.Workspace
	History   *history.History
	Strays    document.Diagnostics
	// saves is made when the first edited file is met.
	saves *stale.Finder
	// Deleted are the missions that are only in the last commit.
	Deleted []*workspace.Entry
	ByID    map[mission.ID]*Item
	// UntrustedApproval is set when the config says "approval: auto", and it is not in effect.
	UntrustedApproval bool
	Scan              *workspace.Scan
	// Mail is read when it is first needed.
	Mail []*Mailbox
	// Partial is set when only one mission was read, with those that it depends on.
	Partial bool
	// Idle is set only for a pass of the reconciler.
	Idle map[*workspace.Entry]bool
}

// TokenVariable holds the token for Gitea's API, and for git over HTTP to the same server.
const TokenVariable = "MISION_GITEA_TOKEN"

func (s *View) RemoteNamed(name string) gitrepo.Remote {
	return gitrepo.Remote{Name: name, Server: s.Trusted().Gitea.URL, Token: os.Getenv(TokenVariable)}
}
