package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// TokenVariable holds the token for Gitea's API, and for git over HTTP to the same server.
const TokenVariable = "MISION_GITEA_TOKEN"

// A SyncError says why the workspace is out of step with its remote. Nothing was lost.
type SyncError struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *SyncError) Error() string { return e.Message }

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
	Reports []*Report `json:"-"`
}

// Add counts in the commits that a door made, and the sync that followed them.
func (s *Synced) Add(made []Made, next *Synced) {
	s.Pulled, s.Pushed, s.Commit, s.Conflicts = s.Pulled+next.Pulled, s.Pushed+next.Pushed, next.Commit,
		append(s.Conflicts, next.Conflicts...)
	s.Reports = slices.Concat(s.Reports, []*Report{{Made: made}}, next.Reports)
}

// Waiting tells of the timers that the sync's last pass left waiting for a fetch. It is nil if there are none.
func (s *Synced) Waiting() *Alert {
	for _, report := range slices.Backward(s.Reports) {
		if report.Config != nil {
			return report.Waiting
		}
	}
	return nil
}

// SyncOptions are for one sync.
type SyncOptions struct {
	// Patience is the daemon's. With none, pending edits are committed first.
	Patience *Patience
	// AcceptRewrite merges a remote whose history was rewritten, which brings back to it what it dropped.
	AcceptRewrite bool
}

// A link is the workspace's branch on its remote.
type link struct {
	gitrepo.Remote
	branch string
}

func (l link) String() string { return l.Name + "/" + l.branch }

// syncedRef is the remote's tip when we were last in step with it. Unlike the tracking ref, a person's fetch does not move it.
func (l link) syncedRef() string { return "refs/mision/synced/" + l.Name + "/" + l.branch }

func (s *Survey) remote(name string) gitrepo.Remote {
	return gitrepo.Remote{Name: name, Server: s.Trusted().Gitea.URL, Token: os.Getenv(TokenVariable)}
}

// link names only a remote that this clone has: a pushed config cannot point it at an address.
func (c *Control) link(s *Survey) (link, error) {
	name := cmp.Or(s.Config.Remote, "origin")
	if c.ws.RemoteURL(name) == "" {
		return link{}, &SyncError{fmt.Sprintf("this clone has no git remote %s", document.Quote(name)),
			fmt.Sprintf("add it: git remote add %s URL", name)}
	}
	return link{s.remote(name), s.Head.Branch}, nil
}

// maxRaces bounds how often a push is tried again because another clone pushed first.
const maxRaces = 10

// Sync fetches, merges, reconciles and pushes. It never forces or rebases.
func (c *Control) Sync(ctx context.Context, opts SyncOptions) (*Synced, error) {
	done := &Synced{Conflicts: []string{}}
	s, err := c.Survey(ctx)
	if err != nil {
		return done, err
	}
	if reason := s.held(); reason != nil {
		return done, reason
	}
	c.ws.Refresh()
	l, err := c.link(s)
	done.Remote, done.Branch = l.Name, l.branch
	for try := 0; err == nil; try++ {
		err = c.syncOnce(ctx, l, opts, done)
		if !errors.Is(err, gitrepo.ErrBehind) || try == maxRaces {
			break
		}
		err = nil
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		err = &gitrepo.BusyError{Message: "other clones keep pushing first", Hint: "try again"}
	}
	if ctx.Err() == nil && (s.Config.Remote != "" || l.Name != "") {
		c.NoteTrouble(TroubleSync, err)
	}
	return done, err
}

func (c *Control) syncOnce(ctx context.Context, l link, opts SyncOptions, done *Synced) error {
	reconcile := func(patience *Patience) error {
		report, err := c.reconcileWith(ctx, passOptions{patience: patience})
		done.Reports = append(done.Reports, report)
		return err
	}
	if opts.Patience == nil {
		if err := reconcile(nil); err != nil {
			return err
		}
	}
	asked := c.Now()
	tip, err := c.fetch(ctx, l, opts.AcceptRewrite)
	if err != nil {
		return err
	}
	pulled := done.Pulled
	if err := bringIn(ctx, c, l, tip, done); err != nil {
		return err
	}
	c.noteFetched(asked)
	completed, err := c.completeByCommits(ctx)
	done.Reports = append(done.Reports, &Report{Made: completed})
	if err == nil && (done.Pulled > pulled || c.TimersHeld.Load()) {
		err = reconcile(opts.Patience)
	}
	if err != nil {
		return err
	}
	head, err := c.ws.Head()
	done.Commit = tip
	if err != nil || head.Branch != l.branch || head.Commit == tip {
		return err
	}
	ahead, err := c.ws.Count(gitrepo.Since(tip, head.Commit))
	if err == nil {
		err = c.push(ctx, l, tip, head.Commit)
	}
	if err == nil {
		done.Pushed, done.Commit = done.Pushed+ahead, head.Commit
	}
	return err
}

// fetch returns the remote's tip, unless the remote has dropped commits that we had from it and still have.
func (c *Control) fetch(ctx context.Context, l link, acceptRewrite bool) (gitrepo.ID, error) {
	tracking := gitrepo.TrackingRef(l.Remote, l.branch)
	last, err := c.ws.Ref(l.syncedRef())
	if err == nil && last == "" {
		last, err = c.ws.Ref(tracking)
		if err == nil {
			err = c.ws.SetRef(l.syncedRef(), last)
		}
	}
	if err != nil {
		return "", err
	}
	tip, err := c.ws.Fetch(ctx, l.Remote, gitrepo.BranchRef(l.branch), tracking)
	if err != nil {
		return "", unreachable(l, err)
	}
	if whole, err := c.ws.Contains(tip, last); err != nil || whole || acceptRewrite {
		return tip, err
	}
	if kept, err := c.ws.Contains("HEAD", last); err != nil || !kept {
		return tip, err
	}
	return "", &SyncError{
		fmt.Sprintf("the history of %s was rewritten or deleted: it no longer has %s", l, last.Short()),
		fmt.Sprintf(
			`to keep both histories: "mision sync --accept-rewrite"; to take the remote's: "git branch before-rewrite && git reset --keep %s"`,
			l,
		),
	}
}

func unreachable(l link, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &SyncError{
		fmt.Sprintf("cannot reach %s: %s", l.Name, document.Shorten(err.Error(), 300)),
		fmt.Sprintf(`work goes on, and is pushed later; check the network and the credentials with "git fetch %s"`, l.Name),
	}
}

func (c *Control) push(ctx context.Context, l link, tip, commit gitrepo.ID) error {
	if err := c.checkPushable(ctx, l, gitrepo.Since(tip, commit)); err != nil {
		return err
	}
	err := c.ws.Push(ctx, l.Remote, commit, l.branch)
	if refusal, ok := errors.AsType[*gitrepo.RefusedError](err); ok {
		hint := "mend what it names, and the commits are pushed; nothing is lost meanwhile"
		if strings.Contains(strings.ToLower(refusal.Reason), "protected") {
			hint = fmt.Sprintf(
				`put this account on the push allow list of the branch %s, or give the missions a branch of their own with "mision init --branch"`,
				l.branch,
			)
		}
		return &SyncError{fmt.Sprintf("%s refused the push: %s", l.Name, document.Shorten(refusal.Reason, 600)), hint}
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		return err
	} else if err != nil {
		return unreachable(l, err)
	}
	return c.ws.SetRef(l.syncedRef(), commit)
}

func inWorkspace(file string) bool { return workspace.Contains(file) }

// checkPushable keeps us from publishing a person's other work.
func (c *Control) checkPushable(ctx context.Context, l link, commits gitrepo.ID) error {
	for rev, err := range c.ws.Log(ctx, commits) {
		if err != nil {
			return err
		}
		for _, file := range rev.Files {
			byInit := file.Path == ".gitignore" && history.ParseTrailers(rev.Message)[history.Event] == string(mission.Create)
			if !inWorkspace(file.Path) && !byInit {
				return &SyncError{
					fmt.Sprintf("nothing is pushed, as the commit %s changes %s, which is outside the workspace's folders",
						rev.ID.Short(), document.Quote(file.Path)),
					fmt.Sprintf("push it yourself when it is ready: git push %s %s", l.Name, l.branch),
				}
			}
		}
	}
	return nil
}
