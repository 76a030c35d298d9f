// Package gitsync fetches, merges and pushes the workspace's branch. A claim is pushed before it counts.
package gitsync

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Result is what a sync did.
type Result struct {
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

// Add adds the commits that a poller made, and the sync that followed them.
func (s *Result) Add(made []txn.Commit, next *Result) {
	s.Pulled += next.Pulled
	s.Pushed += next.Pushed
	s.Commit = next.Commit
	s.Conflicts = append(s.Conflicts, next.Conflicts...)
	s.Reports = slices.Concat(s.Reports, []*reconcile.Report{{Commits: made}}, next.Reports)
}

// Waiting tells of the timers that the sync's last pass left waiting for a fetch. It is nil if there are none.
func (s *Result) Waiting() *state.Alert {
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

func (remote Remote) String() string { return remote.Name + "/" + remote.Branch }

// syncedRef is the remote's tip when we were last in step with it. Unlike the tracking ref, a person's fetch does not move it.
func (remote Remote) syncedRef() string {
	return "refs/mision/synced/" + remote.Name + "/" + remote.Branch
}

// OpenRemote returns the workspace's remote. The config can only name one that this clone has, so a pushed config
// cannot point at an address.
func OpenRemote(s *state.View) (Remote, error) {
	name := cmp.Or(s.Config.Remote, "origin")
	if s.Workspace.RemoteURL(name) == "" {
		return Remote{}, &fault.External{Message: i18n.Textf("this clone has no git remote %s", document.Quote(name)),
			Hint: i18n.Textf("add it: git remote add %s URL", name)}
	}
	return Remote{s.RemoteNamed(name), s.Head.Branch}, nil
}

// Fetch returns the remote's tip, unless the remote has dropped commits that we had from it and still have.
func Fetch(ctx context.Context, c *state.Store, remote Remote, acceptRewrite bool) (gitrepo.ID, error) {
	tracking := gitrepo.TrackingRef(remote.Remote, remote.Branch)
	last, err := c.Workspace.Ref(remote.syncedRef())
	if err == nil && last == "" {
		last, err = c.Workspace.Ref(tracking)
		if err == nil {
			err = c.Workspace.SetRef(remote.syncedRef(), last)
		}
	}
	if err != nil {
		return "", err
	}
	tip, err := c.Workspace.Fetch(ctx, remote.Remote, gitrepo.BranchRef(remote.Branch), tracking)
	if err != nil {
		return "", unreachable(remote, err)
	}
	if whole, err := c.Workspace.Contains(tip, last); err != nil || whole || acceptRewrite {
		return tip, err
	}
	if kept, err := c.Workspace.Contains("HEAD", last); err != nil || !kept {
		return tip, err
	}
	return "", &fault.External{
		Message: i18n.Textf("the history of %s was rewritten or deleted: it no longer has %s", remote, last.Short()),
		Hint: i18n.Textf(
			`to keep both histories: "mision sync --accept-rewrite"; to take the remote's: "git branch before-rewrite && git reset --keep %s"`,
			remote,
		),
	}
}

func unreachable(remote Remote, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &fault.External{
		Message: i18n.Textf("cannot reach %s: %s", remote.Name, document.Shorten(err.Error(), 300)),
		Hint: i18n.Textf(
			`work goes on, and is pushed later; check the network and the credentials with "git fetch %s"`,
			remote.Name,
		),
	}
}

// Push pushes a commit to the remote, whose tip it was built on. It fails with gitrepo.ErrBehind if another clone
// pushed first.
func Push(ctx context.Context, c *state.Store, remote Remote, tip, commit gitrepo.ID) error {
	if err := checkPushable(ctx, c, remote, gitrepo.Since(tip, commit)); err != nil {
		return err
	}
	err := c.Workspace.Push(ctx, remote.Remote, commit, remote.Branch)
	if refusal, ok := errors.AsType[*gitrepo.RefusedError](err); ok {
		hint := i18n.Text("mend what it names, and the commits are pushed; nothing is lost meanwhile")
		if strings.Contains(strings.ToLower(refusal.Reason), "protected") {
			hint = i18n.Textf(
				`put this account on the push allow list of the branch %s, or give the missions a branch of their own with "mision init --branch"`,
				remote.Branch,
			)
		}
		return &fault.External{
			Message: i18n.Textf("%s refused the push: %s", remote.Name, document.Shorten(refusal.Reason, 600)),
			Hint:    hint,
		}
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		return err
	} else if err != nil {
		return unreachable(remote, err)
	}
	return c.Workspace.SetRef(remote.syncedRef(), commit)
}

// checkPushable refuses commits that change files outside the workspace, which are a person's own to publish.
func checkPushable(ctx context.Context, c *state.Store, remote Remote, commits gitrepo.ID) error {
	for rev, err := range c.Workspace.Log(ctx, commits) {
		if err != nil {
			return err
		}
		for _, file := range rev.Files {
			byInit := file.Path == ".gitignore" && history.ParseTrailers(rev.Message)[history.Event] == string(mission.Create)
			if !workspace.Contains(file.Path) && !byInit {
				return &fault.External{
					Message: i18n.Textf("nothing is pushed, as the commit %s changes %s, which is outside the workspace's folders",
						rev.ID.Short(), document.Quote(file.Path)),
					Hint: i18n.Textf("push it yourself when it is ready: git push %s %s", remote.Name, remote.Branch),
				}
			}
		}
	}
	return nil
}

// MaxRaces bounds how often a push is tried again because another clone pushed first.
const MaxRaces = 10
