package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Poller polls the workspace's repository and its code repositories. It is not safe for concurrent use.
type Poller struct {
	core    *state.Store
	connect Connect
	// caches has a cache for each repository's URL.
	caches map[string]*cache
}

// NewPoller makes a poller, which does nothing until the config names a server that this machine trusts.
func NewPoller(core *state.Store, connect Connect) *Poller {
	return &Poller{core, connect, map[string]*cache{}}
}

// Poll acts on all that is new, and returns the commits that it made. A failure in one repository does not stop the
// others.
func (p *Poller) Poll(ctx context.Context) (commits []txn.Commit, err error) {
	view, err := p.core.Read(ctx)
	if err != nil {
		return nil, err
	}
	trusted := view.Trusted()
	if trusted.Gitea.URL == "" || view.HeldError() != nil {
		return nil, nil //nolint:nilerr // the daemon has logged why it commits nothing
	}
	for _, slug := range Repositories(trusted) {
		url := trusted.Gitea.URL + "/" + string(slug)
		if p.caches[url] == nil {
			p.caches[url] = newCache()
		}
		r := &repoPoll{
			cache: p.caches[url], core: p.core, view: view, config: trusted, slug: slug, writers: map[User]bool{},
		}
		err = cmp.Or(err, r.run(ctx, p.connect))
		view = r.view
		commits = append(commits, r.commits...)
	}
	if ctx.Err() == nil {
		p.core.Local.NoteTrouble(localdata.TroubleGitea, err)
	}
	return commits, err
}

// Repositories lists the repositories that a config names, the workspace's first.
func Repositories(c *config.Config) []config.Slug {
	slugs := []config.Slug{c.Gitea.Repo}
	for _, repo := range c.Repos {
		if repo.Gitea != "" && !slices.Contains(slugs, repo.Gitea) {
			slugs = append(slugs, repo.Gitea)
		}
	}
	return slugs
}

// A repoPoll is one poll of one repository.
type repoPoll struct {
	*cache
	client Client
	core   *state.Store
	view   *state.View
	config *config.Config
	slug   config.Slug
	// applied maps the source of each event that has been applied to its mission.
	applied map[string]mission.ID
	// writers remembers who has write access. It lasts for one poll, so access that is revoked soon stops counting.
	writers map[User]bool
	commits []txn.Commit
}

func (r *repoPoll) run(ctx context.Context, connect Connect) (err error) {
	r.client, err = connect(ctx, r.config.Gitea.URL, r.slug)
	if err != nil {
		return err
	}
	if err := r.refresh(r.client); err != nil {
		return err
	}
	r.applied, err = r.core.Sources(ctx)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		r.validatePulls, r.importIssues, r.followPulls, r.followBranches, r.followPushes, r.runCommands,
		r.closeIssues, r.notifyEscalations,
	} {
		err = cmp.Or(err, step(ctx))
	}
	return err
}

// isWorkspace reports whether the repository is the workspace's own, and not only one with code.
func (r *repoPoll) isWorkspace() bool { return r.slug == r.config.Gitea.Repo }

// source names an event of this repository. The names are in the git history, so they must never change.
func (r *repoPoll) source(parts ...string) string {
	return "gitea/" + strings.ToLower(string(r.slug)) + "/" + strings.Join(parts, "/")
}

func (r *repoPoll) isApplied(source string) bool {
	_, ok := r.applied[source]
	return ok
}

// canWrite reports whether a user has write access. Only what such users do has an effect on missions.
func (r *repoPoll) canWrite(user User) (bool, error) {
	if can, ok := r.writers[user]; ok {
		return can, nil
	}
	can, err := r.client.CanWrite(user)
	if err == nil {
		r.writers[user] = can
	}
	return can, err
}

// actor is the name of an account in the workspace. An account that shares an agent's name is not that agent.
func (r *repoPoll) actor(user User) string {
	for _, person := range r.config.People {
		if strings.EqualFold(person.Gitea, user.Name) {
			return person.Name
		}
	}
	if r.view.Agents.Named(user.Name) != nil {
		return user.Name + " (Gitea)"
	}
	return user.Name
}

// reload keeps the commits that the core has just made, and reads the workspace again.
func (r *repoPoll) reload(ctx context.Context, commits []txn.Commit) (err error) {
	r.commits = append(r.commits, commits...)
	r.applied, err = r.core.Sources(ctx)
	if err != nil {
		return err
	}
	view, err := r.core.Read(ctx)
	if err != nil {
		return err
	}
	r.view = view
	return nil
}

func (r *repoPoll) taskExists(task mission.Ref) bool {
	return r.view.Lookup(task.Mission).Subtask(task.Subtask) != nil
}

// applyAs applies an event in a user's name, if it is new and the user has write access.
func (r *repoPoll) applyAs(ctx context.Context, user User, request command.Request) error {
	if r.isApplied(request.Event.Source) {
		return nil
	}
	can, err := r.canWrite(user)
	if err != nil || !can {
		return err
	}
	request.Caller = state.As(r.actor(user))
	return r.apply(ctx, request)
}

// apply gives an event to the core. One whose target is not there yet is left for a later poll.
func (r *repoPoll) apply(ctx context.Context, request command.Request) error {
	result, err := command.Do(ctx, r.core, request)
	if errors.Is(err, command.ErrNotYet) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.reload(ctx, result.Commits)
}
