package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"control-mision/internal/core/command"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/review"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A Poller polls the workspace's repository and its code repositories. It is not safe for concurrent use.
type Poller struct {
	// Wake, if set, asks for another poll. Commands that run checks are then carried out in the background.
	Wake func()

	core    *state.Store
	connect Connect
	// caches has a cache for each repository's URL.
	caches map[string]*cache
	// settled is what the last poll worked from, if that left nothing to be done.
	settled *settled
	// background has a *slowCommand for each such command that is not answered yet, by its source.
	background sync.Map
}

// NewPoller makes a poller, which does nothing until the config names a server that this machine trusts.
func NewPoller(core *state.Store, connect Connect) *Poller {
	return &Poller{core: core, connect: connect, caches: map[string]*cache{}}
}

// Poll acts on all that is new, calls sync if there is then something to push, and tells people where things stand. It
// returns the commits that it made. A failure in one repository does not stop the others.
func (p *Poller) Poll(ctx context.Context, sync func() error) (commits []txn.Commit, err error) {
	view, err := p.core.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	trusted := view.Trusted()
	if trusted.Gitea.URL == "" || view.HeldError() != nil {
		return nil, nil //nolint:nilerr // the daemon has logged why it commits nothing
	}
	round := &poll{Poller: p, config: trusted}
	err = round.run(ctx, view.Head, sync)
	round.settle(err)
	if ctx.Err() == nil {
		p.core.Local.NoteTrouble(localdata.TroubleGitea, err)
	}
	return round.commits, err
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

// A poll is one round over all the repositories.
type poll struct {
	*Poller
	config *config.Config
	view   *state.View
	// applied maps the source of each event that has been applied to its mission.
	applied map[string]mission.ID
	commits []txn.Commit
	// repos are those that could be read.
	repos []*repoPoll
	// remoteMoved is set when the poll has had the forge merge into the workspace's branch.
	remoteMoved bool
	// pushed is set if the remote has all that the view shows. If not, pushErr may say why.
	pushed  bool
	pushErr error
	// endTurn is set while this clone has its turn to write notices.
	endTurn func()

	// These are worked out from the view when they are first needed.
	lastStatus *status.Status
	homes      map[mission.ID]home
	links      map[mission.Ref]*Pull
}

// A repoPoll is the part of a poll that is about one repository.
type repoPoll struct {
	*poll
	*cache
	client Client
	slug   config.Slug
	// writers remembers who has write access. It lasts for one poll, so access that is revoked soon stops counting.
	writers map[User]bool
	// reviewsRead has the pull requests whose reviews this poll has read.
	reviewsRead map[int64]bool
	// followed has what this poll has taken in of each mission's issue.
	followed map[int64]seen
}

// A step is one job of a poll in a repository.
type step func(*repoPoll, context.Context) error

var (
	listening = []step{
		(*repoPoll).importIssues, (*repoPoll).followIssues, (*repoPoll).followPulls, (*repoPoll).followBranches,
		(*repoPoll).followPushes, (*repoPoll).runCommands, (*repoPoll).takeAnswers,
	}
	announcing = []step{
		(*repoPoll).validatePulls, (*repoPoll).answerLinks, (*repoPoll).answerCommands, (*repoPoll).answerMisplacedCommands,
		(*repoPoll).summarizeIssues, (*repoPoll).offerBranches, unlessQuiet((*repoPoll).notify), (*repoPoll).markCommits,
		unlessQuiet((*repoPoll).updateBoard),
	}
)

func (p *poll) run(ctx context.Context, head gitrepo.Head, sync func() error) (err error) {
	defer func() {
		if p.endTurn != nil {
			p.endTurn()
		}
	}()
	for _, slug := range Repositories(p.config) {
		r, openErr := p.open(ctx, slug)
		err = cmp.Or(err, openErr)
		if openErr == nil {
			p.repos = append(p.repos, r)
		}
	}
	if len(p.repos) == 0 {
		return err
	}
	if p.beginsQuiet(head) && err == nil {
		p.view, p.applied = p.settled.view, p.settled.applied
	} else if err := p.reload(ctx, nil); err != nil {
		return err
	}
	err = cmp.Or(err, p.inEveryRepo(ctx, listening))
	if pushErr := p.push(ctx, sync); pushErr != nil {
		return cmp.Or(err, pushErr)
	}
	return cmp.Or(err, p.inEveryRepo(ctx, announcing))
}

func (p *poll) open(ctx context.Context, slug config.Slug) (*repoPoll, error) {
	client, err := p.connect(ctx, p.config.Gitea.URL, slug)
	if err != nil {
		return nil, err
	}
	url := p.config.Gitea.URL + "/" + string(slug)
	if p.caches[url] == nil {
		p.caches[url] = newCache()
	}
	r := &repoPoll{
		poll: p, cache: p.caches[url], client: client, slug: slug,
		writers: map[User]bool{}, reviewsRead: map[int64]bool{}, followed: map[int64]seen{},
	}
	return r, r.refresh(client)
}

func (p *poll) inEveryRepo(ctx context.Context, steps []step) (err error) {
	for _, r := range p.repos {
		for _, step := range steps {
			err = cmp.Or(err, step(r, ctx))
		}
	}
	return err
}

// repo returns the poll of a repository, or nil if that could not be read.
func (p *poll) repo(slug config.Slug) *repoPoll {
	for _, r := range p.repos {
		if strings.EqualFold(string(r.slug), string(slug)) {
			return r
		}
	}
	return nil
}

// push has the workspace's commits pushed, and finds out whether what it would announce is on the remote. The caller
// reports a sync that fails.
func (p *poll) push(ctx context.Context, sync func() error) (err error) {
	p.pushed, err = p.isPushed()
	if err != nil || p.pushed && !p.remoteMoved {
		return err
	}
	p.pushErr = sync()
	if err := p.reload(ctx, nil); err != nil {
		return err
	}
	p.pushed, err = p.isPushed()
	return err
}

// isPushed is false too while an edit waits for its commit, which will bring on another poll.
func (p *poll) isPushed() (bool, error) {
	tip, err := review.RemoteTip(p.view)
	if err != nil || tip == "" {
		return false, err
	}
	if slices.ContainsFunc(p.view.Items, func(it *state.Item) bool { return it.Dirty() && !it.Invalid() }) {
		return false, nil
	}
	return p.view.Workspace.Contains(tip, p.view.Head.Commit)
}

// reload keeps the commits that the core has just made, and reads the workspace again.
func (p *poll) reload(ctx context.Context, commits []txn.Commit) (err error) {
	p.commits = append(p.commits, commits...)
	p.applied, err = p.core.Sources(ctx)
	if err != nil {
		return err
	}
	view, err := p.core.Read(ctx)
	if err != nil {
		return err
	}
	p.view = view
	p.lastStatus, p.homes, p.links = nil, nil, nil
	return nil
}

func (p *poll) isApplied(source string) bool {
	_, ok := p.applied[source]
	return ok
}

func (p *poll) taskExists(task mission.Ref) bool {
	return p.view.Lookup(task.Mission).Subtask(task.Subtask) != nil
}

// isWorkspace reports whether the repository is the workspace's own, and not only one with code.
func (r *repoPoll) isWorkspace() bool { return r.slug == r.config.Gitea.Repo }

// source names an event of this repository. The names are in the git history, so they must never change.
func (r *repoPoll) source(parts ...string) string {
	return "gitea/" + strings.ToLower(string(r.slug)) + "/" + strings.Join(parts, "/")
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
func (p *poll) apply(ctx context.Context, request command.Request) error {
	result, err := command.Do(ctx, p.core, request)
	if errors.Is(err, command.ErrNotYet) {
		return nil
	}
	if err != nil {
		return err
	}
	return p.reload(ctx, result.Commits)
}
