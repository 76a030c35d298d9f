package control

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
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Code is the repository that a mission's work goes to.
type Code struct {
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

	base string
	// own is the workspace's branch, if it is in this repository.
	own string
	// isWorkspace is set when the repository was opened at the workspace's own folder.
	isWorkspace bool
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

// Code opens a mission's repository. Close it after use.
func (s *Survey) Code(m *mission.Mission) (code *Code, err error) {
	trusted := s.Trusted()
	if len(trusted.Repos) != len(s.Config.Repos) {
		return nil, mission.Refuse(`run "mision trust"`, `the config's "repos" is not trusted yet`)
	}
	entry, err := RepoOf(trusted, m)
	if err != nil {
		return nil, err
	}
	code = &Code{
		Name: entry.Name, Gitea: entry.Gitea, base: entry.Base, Protected: s.Config.Protected, Setup: *entry.Setup,
		Checks: entry.Checks,
	}
	address, upstream := entry.URL, "origin"
	if address == "" && entry.Name != "" {
		address = trusted.Gitea.URL + "/" + string(entry.Gitea) + ".git"
	}
	if strings.Contains(address, ":") && !filepath.IsAbs(address) {
		code.Repo, err = gitrepo.Mirror(filepath.Join(s.ws.PrivateDir(), "repos",
			fmt.Sprintf("%.8x", sha256.Sum256([]byte(address)))), address)
		code.Upstream = new(s.remote(upstream))
		return code, err
	}
	if !filepath.IsAbs(address) {
		address = filepath.Join(s.ws.Root, address)
	}
	code.Repo, err = gitrepo.OpenAny(address)
	if err != nil {
		return nil, mission.Refuse(`mend its url under "repos" in control-mision/config.yaml`,
			"the repository %s is not at %s", entry.Name, address)
	}
	if code.Root == s.ws.Root || slices.Contains(s.ws.Siblings(), code.Root) {
		code.own, upstream = s.Head.Branch, s.Config.Remote
		code.isWorkspace = code.Root == s.ws.Root
	}
	if (s.Config.Remote != "" || code.Gitea != "") && code.RemoteURL(upstream) != "" {
		code.Upstream = new(s.remote(upstream))
	}
	return code, nil
}

// Source is the repository as checkouts are made from it.
func (code *Code) Source() checkout.Source {
	source := checkout.Source{GitDir: code.CommonDir(), UserDir: code.userDir()}
	if code.Upstream != nil {
		source.Credentials = code.Upstream.Credentials()
	}
	return source
}

// userDir is where the user has the code checked out. A workspace on a branch of its own is beside that.
func (code *Code) userDir() string {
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

// BaseName is the branch that work starts from. It is empty where only the remote can say.
func (code *Code) BaseName() string {
	if code.Bare() && code.Upstream != nil {
		return code.base
	}
	return cmp.Or(code.base, code.DefaultBranch(code.own), code.own)
}

// SuggestBase names the base, unless the config does. A worker's clone may have no branch but the workspace's to guess from.
func (code *Code) SuggestBase(branch string) {
	if code.base == "" && !strings.Contains(branch, "..") && !strings.ContainsAny(branch, ":*?[\\^~ \n") {
		code.base = branch
	}
}

// Base returns the branch that work starts from, and its tip. With fetch, that is the upstream's if it is ahead.
func (code *Code) Base(ctx context.Context, fetch bool) (branch string, tip gitrepo.ID, err error) {
	if code.base == "" && code.Bare() && code.Upstream != nil {
		code.base, err = code.RemoteHead(ctx, *code.Upstream)
		if err != nil {
			return "", "", err
		}
	}
	code.base = cmp.Or(code.base, code.DefaultBranch(code.own), code.own)
	tip, err = code.Tip(ctx, code.base, fetch)
	if err == nil && tip == "" {
		err = mission.Refuse(`give it a first commit, or name its "base" under "repos"`,
			"the repository %s has no branch %s", code.Root, document.Quote(code.base))
	}
	return code.base, tip, err
}

// Tip is a branch's commit: the upstream's, unless the local one has all of that. Offline, the last sight of it serves.
func (code *Code) Tip(ctx context.Context, branch string, fetch bool) (gitrepo.ID, error) {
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
func (code *Code) Forbidden(from gitrepo.ID, changes []gitrepo.Difference) (files []string) {
	rules, _ := code.Find(from, config.Path) // with none, the repository is code alone
	for _, change := range changes {
		if code.Protected.Match(change.Path) || change.Path == config.Path || rules.ID != "" && inWorkspace(change.Path) {
			files = append(files, change.Path)
		}
	}
	return files
}

// Publish moves the mission's branch to a run's work, upstream first.
func (code *Code) Publish(ctx context.Context, id mission.ID, work gitrepo.ID) error {
	if code.Upstream != nil {
		err := code.Source().PushLargeFiles(ctx, code.Upstream.Name, work)
		if err == nil {
			err = code.Push(ctx, *code.Upstream, work, id.Branch())
		}
		if errors.Is(err, gitrepo.ErrBehind) {
			return err
		} else if err != nil {
			return &SyncError{fmt.Sprintf("cannot push %s: %s", id.Branch(), document.Shorten(err.Error(), 300)),
				"the work is kept, and the subtask completes when the push succeeds"}
		}
	}
	err := code.Advance(id.Branch(), work)
	if err != nil && strings.Contains(err.Error(), "checked out") {
		return &SyncError{fmt.Sprintf("the branch %s is checked out, so work cannot be added to it", id.Branch()),
			"switch to another branch there; the work is kept meanwhile"}
	}
	return err
}

// A WorkDiff is what a mission's branch changes.
type WorkDiff struct {
	Repo   string     `json:"repo"`
	Branch string     `json:"branch"`
	Base   string     `json:"base"`
	Commit gitrepo.ID `json:"commit"`
	Files  []string   `json:"files"`
	Diff   string     `json:"diff"`
	// Unverified are the subtasks on whose work no check ran.
	Unverified []mission.SubtaskID `json:"unverified,omitempty"`
	// ChangedTests are the existing tests, and the files that define a check, which it edits or deletes.
	ChangedTests []string `json:"changed_tests,omitempty"`
}

// Diff shows the work of a mission that is not in its base branch.
func (s *Survey) Diff(ctx context.Context, id string) (*WorkDiff, error) {
	it, err := s.readable(id)
	if err != nil {
		return nil, err
	}
	code, err := s.Code(it.Current)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	d := &WorkDiff{Repo: code.Root, Branch: it.ID().Branch(), Unverified: it.Current.UnverifiedWork()}
	var base gitrepo.ID
	d.Base, base, err = code.Base(ctx, true)
	if err != nil {
		return nil, err
	}
	d.Commit, err = code.Tip(ctx, d.Branch, true)
	if err == nil && d.Commit == "" {
		hint := fmt.Sprintf(`"mision why %s" says what it waits for`, it.ID())
		for _, sub := range it.Current.Subtasks {
			if r, _ := code.Record(sub.Run); r != nil && r.Work != "" { // one that cannot be read is not offered
				hint = fmt.Sprintf("the unproved work of %s is saved: git diff %s...%s^", sub.ID, base.Short(), RunRef(sub.Run))
			}
		}
		err = mission.Refuse(hint, "%s has no work yet: there is no branch %s", it.ID(), d.Branch)
	}
	if err != nil {
		return nil, err
	}
	d.ChangedTests, err = code.ChangedTests(base, d.Commit)
	if err != nil {
		return nil, err
	}
	names, err := code.Patch(ctx, base, d.Commit, "--name-only", "-z")
	d.Files = append([]string{}, strings.FieldsFunc(names, func(r rune) bool { return r == 0 })...)
	if err == nil {
		d.Diff, err = code.Patch(ctx, base, d.Commit)
	}
	return d, err
}

// ChangedTests lists the existing tests, and the files that define a check, which some work changes from its base.
func (code *Code) ChangedTests(base, work gitrepo.ID) ([]string, error) {
	fork, err := code.MergeBase(base, work)
	if err != nil || fork == "" {
		return nil, err
	}
	return proof.ChangedTests(code.Repo, fork, work, code.Checks)
}

// NoticeMerges records the missions whose work has reached its base branch, by a merge, a squash or a rebase.
func (c *Control) NoticeMerges(ctx context.Context, s *Survey, fetch bool) (made []Made, err error) {
	tips := map[string]gitrepo.ID{}
	for _, it := range s.Items {
		if it.Invalid() || !it.Current.AwaitsMerge() {
			continue
		}
		// A repository that cannot be read now is looked at again on the next pass, and "why" says what is wrong with it.
		if base, merged := c.merged(ctx, s, it.Current, tips, fetch); merged {
			out, err := c.Do(ctx, Errand{Caller: As(s.Coordinator()), Target: string(it.ID()), Rule: func(call *Call) error {
				call.Merged(fmt.Sprintf("%s is in %s.", it.ID().Branch(), base))
				return nil
			}})
			if err != nil {
				return made, err
			}
			made = append(made, out.Made...)
		}
	}
	return made, nil
}

func (c *Control) merged(
	ctx context.Context, s *Survey, m *mission.Mission, tips map[string]gitrepo.ID, fetch bool,
) (base string, merged bool) {
	if _, seen := c.Unmerged.Load(string(tips[m.Repo]) + m.Work); seen {
		return "", false
	}
	code, err := s.Code(m)
	if err != nil {
		return "", false
	}
	defer code.Close()
	if !fetch && code.Bare() && code.Upstream != nil {
		return "", false
	}
	base, tip, err := code.Base(ctx, fetch && tips[m.Repo] == "")
	tips[m.Repo] = tip
	if _, seen := c.Unmerged.Load(string(tip) + m.Work); seen || err != nil {
		return "", false
	}
	work, err := code.Resolve(m.Work)
	if err != nil && fetch {
		work, err = code.Tip(ctx, m.ID.Branch(), true)
	}
	if err == nil && work != "" {
		merged, err = code.HasMerged(ctx, tip, work)
		if err == nil && !merged {
			c.Unmerged.Store(string(tip)+m.Work, true)
		}
	}
	return base, merged
}
