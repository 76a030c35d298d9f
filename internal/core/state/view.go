package state

import (
	"context"
	"os"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/workspace"
)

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
	// outlined is set when the missions may lack their subtasks.
	outlined bool
	// Idle is set only for a pass of the reconciler.
	Idle map[*workspace.Entry]bool
}

// Load reads an item's file again, with its text. It fails with ErrMoved if the file has changed since the view.
func (s *View) Load(it *Item) (*mission.File, error) {
	data := s.textOf(it)
	f, _ := workspace.ParseMission(it.Path, data, s.Config.Calendar)
	if f == nil {
		return nil, gitrepo.ErrMoved
	}
	f.DefaultLanguage(s.Config.Language)
	blob, err := s.Workspace.Hash(it.Path, data, it.Blob)
	if err == nil && blob != it.Blob {
		s.Workspace.Invalidate(it.Path)
		err = gitrepo.ErrMoved
	}
	return f, err
}

// BeingSaved reports whether a file may be invalid or missing only because an editor is halfway through saving it.
func (s *View) BeingSaved(it *Item) bool {
	if it == nil {
		return len(s.Deleted) > 0
	}
	return time.Since(it.Modified()) < 50*time.Millisecond ||
		slices.ContainsFunc(it.Findings, func(d document.Diagnostic) bool { return d.Code == codeChanging })
}

// Lookup returns the mission with an id, or nil if it is missing or invalid.
func (s *View) Lookup(id mission.ID) *mission.Mission {
	if it := s.ByID[id]; it != nil && !it.Invalid() {
		return it.Current
	}
	return nil
}

// Read reads the rules and every mission. It writes nothing to the work tree.
func (c *Store) Read(ctx context.Context) (*View, error) { return c.ReadScope(ctx, Scope{}) }

// MachineEnv is what a mission's state machine needs in order to act in someone's name now.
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

// TokenVariable holds the token for Gitea's API, and for git over HTTP to the same server.
const TokenVariable = "MISION_GITEA_TOKEN"

// RemoteNamed returns a git remote, with the token for the trusted Gitea server.
func (s *View) RemoteNamed(name string) gitrepo.Remote {
	return gitrepo.Remote{Name: name, Server: s.Trusted().Gitea.URL, Token: os.Getenv(TokenVariable)}
}
