// Package gitsync fetches, merges and pushes the workspace's branch. A claim is pushed before it counts.
package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Synced is what a sync did.
type Synced struct {
	Remote string `json:"remote"`
	Branch string `json:"branch"`
	// Pulled and Pushed count commits.
	Pulled int `json:"pulled"`
	Pushed int `json:"pushed"`
	// Commit is the one that both now have.
	Commit gitrepo.ID `json:"commit"`
	// Conflicts are the notes that merges wrote.
	Conflicts []string `json:"conflicts"`
	// Reports are those of the passes that it made.
	Reports []*reconcile.Report `json:"-"`
}

// Add counts in the commits that a door made, and the sync that followed them.
func (s *Synced) Add(made []txn.Commit, next *Synced) {
	s.Pulled, s.Pushed, s.Commit, s.Conflicts = s.Pulled+next.Pulled, s.Pushed+next.Pushed, next.Commit,
		append(s.Conflicts, next.Conflicts...)
	s.Reports = slices.Concat(s.Reports, []*reconcile.Report{{Commits: made}}, next.Reports)
}

// Waiting tells of the timers that the sync's last pass left waiting for a fetch. It is nil if there are none.
func (s *Synced) Waiting() *state.Alert {
	for _, report := range slices.Backward(s.Reports) {
		if report.Config != nil {
			return report.Waiting
		}
	}
	return nil
}

// A Remote is the workspace's branch on its remote.
type Remote struct {
	gitrepo.Remote
	Branch string
}

func (l Remote) String() string { return l.Name + "/" + l.Branch }

// syncedRef is the remote's tip when we were last in step with it. Unlike the tracking ref, a person's fetch does not move it.
func (l Remote) syncedRef() string { return "refs/mision/synced/" + l.Name + "/" + l.Branch }

// OpenRemote names only a remote that this clone has: a pushed config cannot point it at an address.
func OpenRemote(s *state.View) (Remote, error) {
	name := cmp.Or(s.Config.Remote, "origin")
	if s.Store.Workspace.RemoteURL(name) == "" {
		return Remote{}, &fault.External{Message: fmt.Sprintf("this clone has no git remote %s", document.Quote(name)),
			Hint: fmt.Sprintf("add it: git remote add %s URL", name)}
	}
	return Remote{s.RemoteNamed(name), s.Head.Branch}, nil
}

// Fetch returns the remote's tip, unless the remote has dropped commits that we had from it and still have.
func Fetch(ctx context.Context, c *state.Store, l Remote, acceptRewrite bool) (gitrepo.ID, error) {
	tracking := gitrepo.TrackingRef(l.Remote, l.Branch)
	last, err := c.Workspace.Ref(l.syncedRef())
	if err == nil && last == "" {
		last, err = c.Workspace.Ref(tracking)
		if err == nil {
			err = c.Workspace.SetRef(l.syncedRef(), last)
		}
	}
	if err != nil {
		return "", err
	}
	tip, err := c.Workspace.Fetch(ctx, l.Remote, gitrepo.BranchRef(l.Branch), tracking)
	if err != nil {
		return "", unreachable(l, err)
	}
	if whole, err := c.Workspace.Contains(tip, last); err != nil || whole || acceptRewrite {
		return tip, err
	}
	if kept, err := c.Workspace.Contains("HEAD", last); err != nil || !kept {
		return tip, err
	}
	return "", &fault.External{
		Message: fmt.Sprintf("the history of %s was rewritten or deleted: it no longer has %s", l, last.Short()),
		Hint: fmt.Sprintf(
			`to keep both histories: "mision sync --accept-rewrite"; to take the remote's: "git branch before-rewrite && git reset --keep %s"`,
			l,
		),
	}
}

func unreachable(l Remote, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &fault.External{
		Message: fmt.Sprintf("cannot reach %s: %s", l.Name, document.Shorten(err.Error(), 300)),
		Hint: fmt.Sprintf(
			`work goes on, and is pushed later; check the network and the credentials with "git fetch %s"`,
			l.Name,
		),
	}
}

func Push(ctx context.Context, c *state.Store, l Remote, tip, commit gitrepo.ID) error {
	if err := checkPushable(ctx, c, l, gitrepo.Since(tip, commit)); err != nil {
		return err
	}
	err := c.Workspace.Push(ctx, l.Remote, commit, l.Branch)
	if refusal, ok := errors.AsType[*gitrepo.RefusedError](err); ok {
		hint := "mend what it names, and the commits are pushed; nothing is lost meanwhile"
		if strings.Contains(strings.ToLower(refusal.Reason), "protected") {
			hint = fmt.Sprintf(
				`put this account on the push allow list of the branch %s, or give the missions a branch of their own with "mision init --branch"`,
				l.Branch,
			)
		}
		return &fault.External{
			Message: fmt.Sprintf("%s refused the push: %s", l.Name, document.Shorten(refusal.Reason, 600)),
			Hint:    hint,
		}
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		return err
	} else if err != nil {
		return unreachable(l, err)
	}
	return c.Workspace.SetRef(l.syncedRef(), commit)
}

// checkPushable keeps us from publishing a person's other work.
func checkPushable(ctx context.Context, c *state.Store, l Remote, commits gitrepo.ID) error {
	for rev, err := range c.Workspace.Log(ctx, commits) {
		if err != nil {
			return err
		}
		for _, file := range rev.Files {
			byInit := file.Path == ".gitignore" && history.ParseTrailers(rev.Message)[history.Event] == string(mission.Create)
			if !state.InWorkspace(file.Path) && !byInit {
				return &fault.External{
					Message: fmt.Sprintf("nothing is pushed, as the commit %s changes %s, which is outside the workspace's folders",
						rev.ID.Short(), document.Quote(file.Path)),
					Hint: fmt.Sprintf("push it yourself when it is ready: git push %s %s", l.Name, l.Branch),
				}
			}
		}
	}
	return nil
}

// MaxRaces bounds how often a push is tried again because another clone pushed first.
const MaxRaces = 10
