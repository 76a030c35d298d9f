package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// A Setup connects a workspace to Gitea. It can be run again.
type Setup struct {
	Control *control.Control
	As      string
	// Remote, Server and Repo default to the config's, and then to what the git remote says.
	Remote, Server string
	Repo           config.Slug
	// URL is where Gitea reaches the daemon. With none, there is no webhook.
	URL string
	// Listen is where to take the test delivery if no daemon is running.
	Listen       string
	RequireCheck bool
	// Progress is told of each step that is done.
	Progress func(string)
}

// Connected is what a Setup did.
type Connected struct {
	Server  string      `json:"url"`
	Repo    config.Slug `json:"repo"`
	Remote  string      `json:"remote"`
	Branch  string      `json:"branch"`
	Account string      `json:"account"`
	Webhook string      `json:"webhook,omitempty"`
	// Required is set when a pull request needs the status to be merged.
	Required bool `json:"required_check"`
}

// Run checks the token first, so that a mistake in it changes nothing.
func (s Setup) Run(ctx context.Context) (*Connected, error) {
	survey, err := s.Control.Survey(ctx)
	if err != nil {
		return nil, err
	}
	done, err := s.resolve(survey)
	if err != nil {
		return nil, err
	}
	c, err := newClient(ctx, done.Server, done.Repo)
	if err != nil {
		return nil, err
	}
	done.Account, err = c.checkToken(ctx)
	if err != nil {
		return nil, err
	}
	s.Progress(fmt.Sprintf("The token is %s's, and can write to %s.", done.Account, done.Repo))
	if _, err := s.Control.Configure(ctx, control.As(s.As), "connect to Gitea",
		control.Setting{Keys: []string{"remote"}, Value: done.Remote},
		control.Setting{Keys: []string{"gitea", "url"}, Value: done.Server},
		control.Setting{Keys: []string{"gitea", "repo"}, Value: string(done.Repo)}); err != nil {
		return nil, err
	}
	s.Progress("The config is written, and trusted on this machine.")
	if _, err := s.Control.Sync(ctx, control.SyncOptions{}); err != nil {
		return nil, err
	}
	s.Progress(fmt.Sprintf("The branch %s is in step with %s.", done.Branch, done.Remote))
	done.Required = s.RequireCheck
	if s.RequireCheck {
		if err := c.requireCheck(done.Branch); err != nil {
			return nil, err
		}
		s.Progress(fmt.Sprintf("Pull requests into %s need the status %s.", done.Branch, StatusContext))
	}
	if done.Webhook == "" {
		s.Progress(fmt.Sprintf("There is no webhook: the daemon polls every %s.", survey.Config.Timeouts.Poll))
		return done, nil
	}
	return done, s.webhooks(ctx, c, done.Webhook)
}

func (s Setup) resolve(survey *control.Survey) (*Connected, error) {
	if reason := survey.HeldError(); reason != nil {
		return nil, reason
	}
	done := &Connected{Remote: cmp.Or(s.Remote, survey.Config.Remote, "origin"), Branch: survey.Head.Branch}
	address := s.Control.Workspace().RemoteURL(done.Remote)
	if address == "" {
		return nil, mission.Refuse(fmt.Sprintf("create the repository in Gitea, and then: git remote add %s URL",
			done.Remote), "there is no git remote %s", document.Quote(done.Remote))
	}
	// An address that is not trusted came with a pull, and must not be sent the token unseen.
	server, slug := fromRemote(address)
	known := survey.Trusted().Gitea
	done.Server, done.Repo = config.ServerURL(cmp.Or(s.Server, known.URL, server)), cmp.Or(s.Repo, known.Repo, slug)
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
	if os.Getenv(SecretVariable) == "" {
		return nil, mission.Refuse(fmt.Sprintf("export %s=$(openssl rand -hex 32), here and for the daemon", SecretVariable),
			"a webhook needs a secret, and %s is not set", SecretVariable)
	}
	return done, nil
}

// fromRemote reads "https://host/owner/name.git". An SSH address gives only the repository.
func fromRemote(address string) (server string, slug config.Slug) {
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

func (c *client) checkToken(ctx context.Context) (account string, err error) {
	me, response, err := c.GetMyUserInfo()
	if err != nil {
		return "", c.explain("read the token's account", status(response), err)
	}
	repo, response, err := c.GetRepo(c.owner, c.name)
	if err != nil {
		return "", c.explain("read the repository", status(response), err)
	}
	if repo.Permissions == nil || !repo.Permissions.Push {
		return "", c.explain("push", http.StatusForbidden, fmt.Errorf("%s has no write access", me.UserName))
	}
	// Gitea checks the scope before the request, so these empty writes show a missing one and change nothing.
	for _, path := range []string{"statuses/0", "issues/0/comments"} {
		if _, response, err := raw[json.RawMessage](ctx, c, http.MethodPost, path); err != nil &&
			strings.Contains(err.Error(), "scope") {
			return "", c.explain("write", status(response), err)
		}
	}
	return me.UserName, nil
}

// requireCheck changes nothing about who may push.
func (c *client) requireCheck(branch string) error {
	rule, response, err := c.GetBranchProtection(c.owner, c.name, branch)
	switch yes := true; {
	case status(response) == http.StatusNotFound:
		_, response, err = c.CreateBranchProtection(c.owner, c.name, sdk.CreateBranchProtectionOption{
			RuleName: branch, EnablePush: true, EnableStatusCheck: true, StatusCheckContexts: []string{StatusContext},
		})
	case err == nil && (!rule.EnableStatusCheck || !slices.Contains(rule.StatusCheckContexts, StatusContext)):
		contexts := slices.DeleteFunc(rule.StatusCheckContexts, func(name string) bool { return name == StatusContext })
		_, response, err = c.EditBranchProtection(c.owner, c.name, branch,
			sdk.EditBranchProtectionOption{EnableStatusCheck: &yes, StatusCheckContexts: append(contexts, StatusContext)})
	}
	if err == nil && rule != nil && rule.BlockOnOutdatedBranch {
		return mission.Refuse(`turn off "Block merge if pull request is outdated" for it`,
			"the daemon moves %s often, so its pull requests would always be outdated", branch)
	}
	return c.explain("protect the branch "+branch, status(response), err)
}

func (s Setup) webhooks(ctx context.Context, own *client, address string) error {
	survey, err := s.Control.Survey(ctx)
	if err != nil {
		return err
	}
	var tested int64
	for _, slug := range slugs(survey.Trusted()) {
		c, err := newClient(ctx, own.server, slug)
		if err != nil {
			return err
		}
		id, err := c.replaceWebhook(address)
		if err != nil {
			return err
		}
		tested = cmp.Or(tested, id)
		s.Progress(fmt.Sprintf("%s has a webhook to %s.", slug, address))
	}
	if err := s.testDelivery(ctx, own, tested, address); err != nil {
		return err
	}
	s.Progress("A test delivery arrived, correctly signed.")
	return nil
}

// replaceWebhook does not edit the old one, as Gitea would ignore the secret.
func (c *client) replaceWebhook(address string) (int64, error) {
	old, err := all(c, "list the webhooks", func(page sdk.ListOptions) ([]*sdk.Hook, *sdk.Response, error) {
		return c.ListRepoHooks(c.owner, c.name, sdk.ListHooksOptions{ListOptions: page})
	})
	if err != nil {
		return 0, err
	}
	hook, response, err := c.CreateRepoHook(c.owner, c.name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true,
		Config: map[string]string{"url": address, "content_type": "json", "secret": os.Getenv(SecretVariable)},
		Events: []string{
			"push", "pull_request", "pull_request_sync", "pull_request_review", "pull_request_comment", "issues",
			"issue_label", "issue_comment",
		},
	})
	for _, other := range old {
		if err == nil && other.Config["url"] == address {
			response, err = c.DeleteRepoHook(c.owner, c.name, other.ID)
		}
	}
	if err != nil {
		return 0, c.explain("create the webhook", status(response), err)
	}
	return hook.ID, nil
}

// deliveryPatience is well above the few seconds that Gitea's queue takes.
const deliveryPatience = 12 * time.Second

func (s Setup) testDelivery(ctx context.Context, c *client, hook int64, address string) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryPatience)
	defer cancel()
	if s.Control.Workspace().Daemon() == nil {
		listen := cmp.Or(s.Listen, httpserver.DefaultAddress)
		if u, _ := url.Parse(address); s.Listen == "" && u.Port() != "" &&
			(u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
			listen = u.Host
		}
		server, err := httpserver.Listen(ctx, listen)
		if err != nil {
			return mission.Refuse("say where with --listen, as you will for \"mision serve\"",
				"cannot take the test delivery: %v", err)
		}
		server.Mux.Handle("POST "+WebhookPath, Webhook(s.Control, func() {}))
		stopped := make(chan error)
		go func() { stopped <- server.Serve(ctx) }()
		defer func() { cancel(); <-stopped }()
	}
	_ = os.Remove(verdictPath(s.Control)) // there may have been no delivery yet
	tick := time.Tick(50 * time.Millisecond)
	for ; ; <-tick {
		_, response, err := raw[json.RawMessage](ctx, c, http.MethodPost, fmt.Sprintf("hooks/%d/tests?ref=%s",
			hook, url.QueryEscape(s.branch())))
		if err == nil {
			break
		}
		// Gitea learns of a first push a moment after it has answered it.
		if !strings.Contains(err.Error(), "repository is empty") {
			return c.explain("test the webhook", status(response), err)
		}
	}
	for {
		switch outcome, _ := os.ReadFile(verdictPath(s.Control)); verdict(outcome) {
		case accepted:
			return nil
		case unsigned:
			return &control.SyncError{
				Message: "the test delivery arrived, and the daemon refused its signature",
				Hint:    "restart the daemon with the same " + SecretVariable,
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return &control.SyncError{
				Message: "the webhook was created, and its test delivery did not arrive at " + address,
				Hint: "Gitea refuses private and loopback addresses unless ALLOWED_HOST_LIST, under [webhook] in its app.ini, has them. " +
					"Also check that the daemon listens where Gitea can reach it (--listen). Polling works meanwhile",
			}
		}
	}
}

func (s Setup) branch() string {
	head, _ := s.Control.Workspace().Head() // with none, Gitea takes its default branch
	return head.Branch
}
