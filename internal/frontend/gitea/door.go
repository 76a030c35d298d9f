package gitea

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Door watches the workspace's repository and its code repositories. It is not safe for concurrent use.
type Door struct {
	control *control.Control
	mirrors map[string]*mirror
}

// New makes a door that does nothing until the config has a trusted Gitea.
func New(c *control.Control) *Door { return &Door{c, map[string]*mirror{}} }

// A visit is one look at one repository.
type visit struct {
	*client
	*mirror
	control *control.Control
	survey  *control.Survey
	config  *config.Config
	// repo is its name in the config's "repos", and own is set for the workspace's.
	repo    string
	own     bool
	sources map[string]mission.ID
	made    []control.Made
}

// Poll acts on all that is new, and returns the commits that it made. One repository's failure does not stop the others.
func (d *Door) Poll(ctx context.Context) (made []control.Made, err error) {
	s, err := d.control.Survey(ctx)
	if err != nil {
		return nil, err
	}
	trusted := s.Trusted()
	if trusted.Gitea.URL == "" || s.HeldError() != nil {
		return nil, nil //nolint:nilerr // the daemon has said why it is held
	}
	for _, slug := range slugs(trusted) {
		v := &visit{control: d.control, survey: s, config: trusted, own: slug == trusted.Gitea.Repo}
		if i := slices.IndexFunc(trusted.Repos, func(r config.Repo) bool { return r.Gitea == slug }); i >= 0 {
			v.repo = trusted.Repos[i].Name
		}
		key := trusted.Gitea.URL + "/" + string(slug)
		if d.mirrors[key] == nil {
			d.mirrors[key] = newMirror()
		}
		v.mirror = d.mirrors[key]
		err = cmp.Or(err, v.run(ctx, slug))
		s, made = v.survey, append(made, v.made...)
	}
	if ctx.Err() == nil {
		d.control.NoteTrouble(control.TroubleGitea, err)
	}
	return made, err
}

func slugs(c *config.Config) []config.Slug {
	list := []config.Slug{c.Gitea.Repo}
	for _, repo := range c.Repos {
		if repo.Gitea != "" && !slices.Contains(list, repo.Gitea) {
			list = append(list, repo.Gitea)
		}
	}
	return list
}

func (v *visit) run(ctx context.Context, slug config.Slug) (err error) {
	v.client, err = newClient(ctx, v.config.Gitea.URL, slug)
	if err != nil {
		return err
	}
	if err := v.refresh(v.client); err != nil {
		return err
	}
	v.sources, err = v.control.Sources(ctx)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		v.reviewPulls, v.receiveIssues, v.followPulls, v.offerBranches, v.followPushes, v.obeyComments,
		v.closeIssues, v.mention,
	} {
		err = cmp.Or(err, step(ctx))
	}
	return err
}

// source names a fact of this repository.
func (v *visit) source(parts ...string) string {
	return "gitea/" + strings.ToLower(string(v.slug)) + "/" + strings.Join(parts, "/")
}

func (v *visit) acted(source string) bool {
	_, ok := v.sources[source]
	return ok
}

// actor is how the workspace knows an account. One that shares an agent's name is not that agent.
func (v *visit) actor(user *sdk.User) string {
	if i := slices.IndexFunc(v.config.People, func(p config.Person) bool {
		return strings.EqualFold(p.Gitea, user.UserName)
	}); i >= 0 {
		return v.config.People[i].Name
	}
	if v.survey.Agents.Named(user.UserName) != nil {
		return user.UserName + " (Gitea)"
	}
	return user.UserName
}

// took notes what the core did, and looks at the workspace again.
func (v *visit) took(ctx context.Context, result *control.Receipt, failure error) (err error) {
	if failure != nil {
		return failure
	}
	v.made = append(v.made, result.Made...)
	v.sources, err = v.control.Sources(ctx)
	if err != nil {
		return err
	}
	s, err := v.control.Survey(ctx)
	if err == nil {
		v.survey = s
	}
	return err
}

func (v *visit) exists(task mission.Ref) bool {
	return v.survey.Lookup(task.Mission).Subtask(task.Subtask) != nil
}

// observe passes on a fact by someone with write access. One about a subtask that is not there yet waits for a later poll.
func (v *visit) observe(ctx context.Context, by *sdk.User, fact control.Errand) error {
	if !v.exists(mission.ParseRef(fact.Target)) {
		return nil
	}
	return v.observeMission(ctx, by, fact)
}

func (v *visit) observeMission(ctx context.Context, by *sdk.User, fact control.Errand) error {
	if v.acted(fact.Event.Source) {
		return nil
	}
	if can, err := v.canWrite(by); err != nil || !can {
		return err
	}
	fact.Caller = control.As(v.actor(by))
	result, err := v.control.Do(ctx, fact)
	if errors.Is(err, control.ErrNotYet) {
		return nil
	}
	return v.took(ctx, result, err)
}
