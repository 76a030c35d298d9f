// Package coderepo is a mission's code repository, with the records of runs that are kept in it.
package coderepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// Repo is the repository that a mission's work goes to.
type Repo struct {
	// Repo is the local one or, for an address, a mirror of it.
	*gitrepo.Repo
	Name string
	// Upstream, if set, is where the mission's branch is fetched from and pushed to.
	Upstream *gitrepo.Remote
	Gitea    config.Slug
	// Protected are the files that a run may not change.
	Protected config.Patterns
	Setup     config.Setup
	Checks    config.Checks
	Merge     config.Merge

	local localdata.Dir
	base  string
	// own is the workspace's branch, if it is in this repository.
	own string
	// isWorkspace is set when the repository was opened at the workspace's own folder.
	isWorkspace bool
}

// Open opens a mission's repository. Close it after use.
func Open(s *state.View, m *mission.Mission) (code *Repo, err error) {
	trusted := s.Trusted()
	if len(trusted.Repos) != len(s.Config.Repos) {
		return nil, mission.Refuse(`run "mision trust"`, `the config's "repos" is not trusted yet`)
	}
	entry, err := RepoOf(trusted, m)
	if err != nil {
		return nil, err
	}
	code = &Repo{
		Name: entry.Name, Gitea: entry.Gitea, Protected: s.Config.Protected, Setup: *entry.Setup, Checks: entry.Checks,
		Merge: *entry.Merge, base: cmp.Or(m.Base, entry.Base), local: s.Store.Local,
	}
	address, upstream := entry.URL, "origin"
	if address == "" && entry.Name != "" {
		address = trusted.Gitea.URL + "/" + string(entry.Gitea) + ".git"
	}
	if strings.Contains(address, ":") && !filepath.IsAbs(address) {
		code.Repo, err = gitrepo.Mirror(filepath.Join(s.Workspace.PrivateDir(), "repos",
			fmt.Sprintf("%.8x", sha256.Sum256([]byte(address)))), address)
		code.Upstream = new(s.RemoteNamed(upstream))
		return code, err
	}
	if !filepath.IsAbs(address) {
		address = filepath.Join(s.Workspace.Root, address)
	}
	code.Repo, err = gitrepo.OpenAny(address)
	if err != nil {
		return nil, mission.Refuse(`mend its url under "repos" in control-mision/config.yaml`,
			"the repository %s is not at %s", entry.Name, address)
	}
	if code.Root == s.Workspace.Root || slices.Contains(s.Workspace.Siblings(), code.Root) {
		code.own, upstream = cmp.Or(s.Config.Branch, s.Head.Branch), s.Config.Remote
		code.isWorkspace = code.Root == s.Workspace.Root
	}
	if (s.Config.Remote != "" || code.Gitea != "") && code.RemoteURL(upstream) != "" {
		code.Upstream = new(s.RemoteNamed(upstream))
	}
	return code, nil
}

// RepoOf returns the entry of "repos" that a mission is about. That of the workspace's own repository has no name.
func RepoOf(c *config.Config, m *mission.Mission) (config.Repo, error) {
	repo, found := c.Repo(m.Repo)
	if !found {
		return repo, mission.Refuse(`add it to "repos" in control-mision/config.yaml, and run "mision trust"`,
			"there is no trusted repository %s", document.Quote(m.Repo))
	}
	return repo, nil
}

// Source describes the repository to package checkout.
func (code *Repo) Source() checkout.Source {
	source := checkout.Source{GitDir: code.CommonDir(), UserDir: code.userDir()}
	if code.Upstream != nil {
		source.Credentials = code.Upstream.Credentials()
	}
	return source
}

// TakeoverFolder returns the folder on this machine in which a person has unsaved work on a subtask, and the run for
// which it was lent. Both are empty if there is none.
func (code *Repo) TakeoverFolder(s *state.View, task mission.Ref) (dir, run string) {
	return workdir.Pool{Source: code.Source()}.LentFor(s.Workspace.Root, task.String())
}

// userDir is where the user has the code checked out. A workspace on a branch of its own is beside that.
func (code *Repo) userDir() string {
	if code.Bare() {
		return ""
	}
	if siblings := code.Siblings(); code.isWorkspace && len(siblings) > 0 && code.BaseName() != code.own {
		if _, err := os.Stat(siblings[0]); err == nil {
			return siblings[0]
		}
	}
	return code.Root
}

// Tip returns a branch's commit: the upstream's, unless the local branch contains that. Offline, the last fetched
// commit serves.
func (code *Repo) Tip(ctx context.Context, branch string, fetch bool) (gitrepo.ID, error) {
	local, err := code.Ref(gitrepo.BranchRef(branch))
	if err != nil || code.Upstream == nil {
		return local, err
	}
	tracking := gitrepo.TrackingRef(*code.Upstream, branch)
	var theirs gitrepo.ID
	var offline error
	if fetch {
		theirs, offline = code.Fetch(ctx, *code.Upstream, gitrepo.BranchRef(branch), tracking)
	}
	if !fetch || offline != nil {
		theirs, err = code.Ref(tracking)
		if err != nil || theirs+local == "" && branch == code.base {
			return "", cmp.Or(err, offline)
		}
	}
	if has, err := code.Contains(local, theirs); err != nil || has {
		return local, err
	}
	return theirs, nil
}

// Forbidden lists the changed files that a run may not change. The workspace's own rules are always among them.
func (code *Repo) Forbidden(from gitrepo.ID, changes []gitrepo.Difference) (files []string) {
	rules, _ := code.Find(from, config.Path) // with none, the repository is code alone
	for _, change := range changes {
		if code.Protected.Match(change.Path) || change.Path == config.Path ||
			rules.ID != "" && workspace.Contains(change.Path) {
			files = append(files, change.Path)
		}
	}
	return files
}

// Publish moves the mission's branch to a run's work, upstream first.
func (code *Repo) Publish(ctx context.Context, id mission.ID, work gitrepo.ID) error {
	if code.Upstream != nil {
		err := code.Push(ctx, id.Branch(), work)
		if failure, ok := errors.AsType[*fault.External](err); ok {
			failure.Hint = "the work is kept, and the subtask completes when the push succeeds"
		}
		if err != nil {
			return err
		}
	}
	err := code.Advance(id.Branch(), work)
	if errors.Is(err, gitrepo.ErrCheckedOut) {
		return &fault.External{
			Message: i18n.Textf("the branch %s is checked out, so work cannot be added to it", id.Branch()),
			Hint:    "switch to another branch there; the work is kept meanwhile",
		}
	}
	return err
}

// Push moves a branch of the upstream forward. It fails with gitrepo.ErrBehind if that has other commits.
func (code *Repo) Push(ctx context.Context, branch string, commit gitrepo.ID) error {
	err := code.Source().PushLargeFiles(ctx, code.Upstream.Name, commit)
	if err == nil {
		err = code.Repo.Push(ctx, *code.Upstream, commit, branch)
	}
	if err == nil || errors.Is(err, gitrepo.ErrBehind) {
		return err
	}
	return &fault.External{
		Message: i18n.Textf("cannot push %s: %s", branch, document.Shorten(err.Error(), 300)),
		Hint:    "check the network, git's credentials, and who may push to that branch",
	}
}

// Misconfigured says why no run could start on a subtask: it names a repository or a check that the config lacks.
func Misconfigured(c *config.Config, m *mission.Mission, sub *mission.Subtask) error {
	repo, err := RepoOf(c, m)
	if err != nil {
		return err
	}
	return sub.ValidateChecks(repo.Checks)
}
