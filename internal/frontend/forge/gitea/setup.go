package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/control"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Setup connects a workspace to Gitea. It can be run again.
type Setup struct {
	Store *state.Store
	As    string
	// Remote, Server and Repo default to the config's, and then to what the git remote says.
	Remote, Server string
	Repo           config.Slug
	// URL is where Gitea reaches the daemon. With none, there is no webhook.
	URL string
	// Listen is where to take the test delivery if no daemon is running.
	Listen       string
	RequireCheck bool
	// Progress is called after each step, with a sentence about it.
	Progress func(string)
}

// Connected describes the connection that a Setup made.
type Connected struct {
	Server  string
	Repo    config.Slug
	Remote  string
	Branch  string
	Account string
	Webhook string
	// Required is set when a pull request needs the status to be merged.
	Required bool
}

// Run carries out the setup. It checks the token first, so that a wrong one changes nothing.
func (s Setup) Run(ctx context.Context) (*Connected, error) {
	view, err := s.Store.Read(ctx)
	if err != nil {
		return nil, err
	}
	done, err := s.resolve(view)
	if err != nil {
		return nil, err
	}
	c, err := connect(ctx, done.Server, done.Repo)
	if err != nil {
		return nil, err
	}
	done.Account, err = c.checkToken()
	if err != nil {
		return nil, err
	}
	s.Progress(fmt.Sprintf("The token is %s's, and can write to %s.", done.Account, done.Repo))
	if _, err := txn.Configure(ctx, s.Store, state.As(s.As), "connect to Gitea",
		txn.Setting{Keys: []string{"remote"}, Value: done.Remote},
		txn.Setting{Keys: []string{"gitea", "url"}, Value: done.Server},
		txn.Setting{Keys: []string{"gitea", "repo"}, Value: string(done.Repo)}); err != nil {
		return nil, err
	}
	s.Progress("The config is written, and trusted on this machine.")
	if _, err := control.Sync(ctx, s.Store, control.SyncOptions{}); err != nil {
		return nil, err
	}
	s.Progress(fmt.Sprintf("The branch %s is in step with %s.", done.Branch, done.Remote))
	if err := s.createLabels(ctx, done.Server); err != nil {
		return nil, err
	}
	done.Required = s.RequireCheck
	if s.RequireCheck {
		if err := c.requireCheck(done.Branch); err != nil {
			return nil, err
		}
		s.Progress(fmt.Sprintf("Pull requests into %s need the status %s.", done.Branch, config.StatusContext))
	}
	if done.Webhook == "" {
		s.Progress(fmt.Sprintf("There is no webhook: the daemon polls every %s.", view.Config.Timeouts.Poll))
		return done, nil
	}
	return done, s.installWebhooks(ctx, c, done.Webhook)
}

// resolve fills in the defaults, and checks the result.
func (s Setup) resolve(view *state.View) (*Connected, error) {
	if reason := view.HeldError(); reason != nil {
		return nil, reason
	}
	done := &Connected{Remote: cmp.Or(s.Remote, view.Config.Remote, "origin"), Branch: view.Head.Branch}
	address := s.Store.Workspace.RemoteURL(done.Remote)
	if address == "" {
		return nil, mission.Refuse(i18n.Textf("create the repository in Gitea, and then: git remote add %s URL",
			done.Remote), "there is no git remote %s", document.Quote(done.Remote))
	}
	// An address that is not trusted came with a pull, and must not be sent the token unseen.
	server, slug := parseRemote(address)
	known := view.Trusted().Gitea
	done.Server = config.ServerURL(cmp.Or(s.Server, known.URL, server))
	done.Repo = cmp.Or(s.Repo, known.Repo, slug)
	if done.Server == "" || !done.Repo.Valid() {
		return nil, mission.Refuse("give both: --server https://git.example.com --repo owner/name",
			"cannot tell Gitea's address and the repository from the remote %s", done.Remote)
	}
	if s.URL == "" {
		return done, nil
	}
	done.Webhook = config.ServerURL(s.URL)
	if done.Webhook == "" {
		return nil, mission.Refuse("write it as http://this-machine:8000", "%s is not an address", document.Quote(s.URL))
	}
	done.Webhook = strings.TrimSuffix(done.Webhook, WebhookPath) + WebhookPath
	if os.Getenv(config.WebhookSecretVariable) == "" {
		return nil, mission.Refuse(
			i18n.Textf("export %s=$(openssl rand -hex 32), here and for the daemon", config.WebhookSecretVariable),
			"a webhook needs a secret, and %s is not set",
			config.WebhookSecretVariable,
		)
	}
	return done, nil
}

// parseRemote splits "https://host/owner/name.git". An SSH address gives only the repository.
func parseRemote(address string) (server string, slug config.Slug) {
	parts := strings.FieldsFunc(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), func(r rune) bool {
		return r == '/' || r == ':'
	})
	if len(parts) < 3 {
		return "", ""
	}
	slug = config.Slug(strings.Join(parts[len(parts)-2:], "/"))
	if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") {
		server = u.Scheme + "://" + u.Host + u.Path[:max(strings.LastIndex(u.Path, "/"+string(slug)), 0)]
	}
	return server, slug
}

func (c *client) checkToken() (account string, err error) {
	me, response, err := c.api.GetMyUserInfo()
	if err != nil {
		return "", c.explain("read the token's account", response, err)
	}
	if c.repo.Permissions == nil || !c.repo.Permissions.Push {
		return "", c.explainStatus("push", http.StatusForbidden, fmt.Errorf("%s has no write access", me.UserName))
	}
	// Gitea checks the scope before the request, so these empty writes show a missing one and change nothing.
	for _, path := range []string{"statuses/0", "issues/0/comments"} {
		_, response, err := raw[json.RawMessage](c, http.MethodPost, path, nil)
		if lacksScope(err) {
			return "", c.explain("write", response, err)
		}
	}
	return me.UserName, nil
}

// createLabels gives each repository the label that makes an issue a mission.
func (s Setup) createLabels(ctx context.Context, server string) error {
	view, err := s.Store.Read(ctx)
	if err != nil {
		return err
	}
	if len(view.Trusted().Repos) != len(view.Config.Repos) {
		s.Progress(
			`The code repositories are left out, as "repos" is not trusted yet: run "mision trust", and then this again.`,
		)
	}
	for _, slug := range forge.Repositories(view.Trusted()) {
		c, err := connect(ctx, server, slug)
		if err != nil {
			return err
		}
		if !c.repo.HasIssues || c.repo.ExternalTracker != nil {
			continue
		}
		if err := c.createLabel(view.Localize("Makes this issue a mission")); err != nil {
			return err
		}
		s.Progress(fmt.Sprintf("%s has the label %s, which makes an issue a mission.", slug, forge.Label))
	}
	return nil
}

func (c *client) createLabel(description string) error {
	labels, err := collect(paginate(c, "list the labels", func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return c.api.ListRepoLabels(c.owner, c.name, sdk.ListLabelsOptions{ListOptions: page})
	}))
	if err != nil || slices.ContainsFunc(labels, func(label *sdk.Label) bool { return forge.IsLabel(label.Name) }) {
		return err
	}
	_, response, err := c.api.CreateLabel(c.owner, c.name,
		sdk.CreateLabelOption{Name: forge.Label, Color: "#5b4fcf", Description: description})
	return c.explain("create a label", response, err)
}

// requireCheck makes pull requests into a branch need the status. It changes nothing about who may push.
func (c *client) requireCheck(branch string) error {
	rule, response, err := c.api.GetBranchProtection(c.owner, c.name, branch)
	switch {
	case status(response) == http.StatusNotFound:
		_, response, err = c.api.CreateBranchProtection(c.owner, c.name, sdk.CreateBranchProtectionOption{
			RuleName: branch, EnablePush: true, EnableStatusCheck: true, StatusCheckContexts: []string{config.StatusContext},
		})
	case err == nil && (!rule.EnableStatusCheck || !slices.Contains(rule.StatusCheckContexts, config.StatusContext)):
		contexts := slices.DeleteFunc(rule.StatusCheckContexts,
			func(name string) bool { return name == config.StatusContext })
		_, response, err = c.api.EditBranchProtection(c.owner, c.name, branch,
			sdk.EditBranchProtectionOption{
				EnableStatusCheck: new(true), StatusCheckContexts: append(contexts, config.StatusContext),
			})
	}
	if err == nil && rule != nil && rule.BlockOnOutdatedBranch {
		return mission.Refuse(`turn off "Block merge if pull request is outdated" for it`,
			"the daemon moves %s often, so its pull requests would always be outdated", branch)
	}
	return c.explain(i18n.Textf("protect the branch %s", branch), response, err)
}
