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
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

func (s Setup) installWebhooks(ctx context.Context, own *client, address string) error {
	view, err := s.Store.Read(ctx)
	if err != nil {
		return err
	}
	var tested int64
	for _, slug := range forge.Repositories(view.Trusted()) {
		c, err := connect(ctx, own.server, slug)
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
	if err := s.testDelivery(ctx, own.server, own.slug, tested, address); err != nil {
		return err
	}
	s.Progress("A test delivery arrived, correctly signed.")
	return nil
}

func (c *client) webhooks() ([]*sdk.Hook, error) {
	return collect(paginate(c, "list the webhooks", func(page sdk.ListOptions) ([]*sdk.Hook, *sdk.Response, error) {
		return c.api.ListRepoHooks(c.owner, c.name, sdk.ListHooksOptions{ListOptions: page})
	}))
}

// replaceWebhook creates the webhook and deletes any older one to the same address. Editing that one would not do, as
// Gitea ignores the secret in an edit.
func (c *client) replaceWebhook(address string) (int64, error) {
	old, err := c.webhooks()
	if err != nil {
		return 0, err
	}
	hook, response, err := c.api.CreateRepoHook(c.owner, c.name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true,
		Config: map[string]string{"url": address, "content_type": "json", "secret": os.Getenv(config.WebhookSecretVariable)},
		Events: []string{
			"push", "pull_request", "pull_request_sync", "pull_request_review", "pull_request_comment", "issues",
			"issue_label", "issue_assign", "issue_milestone", "issue_comment", "status",
		},
	})
	for _, other := range old {
		if err == nil && other.Config["url"] == address {
			response, err = c.api.DeleteRepoHook(c.owner, c.name, other.ID)
		}
	}
	if err != nil {
		return 0, c.explain("create the webhook", response, err)
	}
	return hook.ID, nil
}

// deliveryTimeout is well above the few seconds that Gitea's queue takes.
const deliveryTimeout = 12 * time.Second

// testDelivery has Gitea send a test delivery, and waits for it. If no daemon is running, it listens for it itself.
func (s Setup) testDelivery(ctx context.Context, server string, slug config.Slug, hook int64, address string) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	c, err := newClient(ctx, server, slug)
	if err != nil {
		return err
	}
	if s.Store.Workspace.Daemon() == nil {
		listen := cmp.Or(s.Listen, httpserver.DefaultAddress)
		if u, _ := url.Parse(address); s.Listen == "" && u.Port() != "" &&
			(u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
			listen = u.Host
		}
		listener, err := httpserver.Listen(ctx, listen)
		if err != nil {
			return mission.Refuse("say where with --listen, as you will for \"mision serve\"",
				"cannot take the test delivery: %v", err)
		}
		listener.Mux.Handle("POST "+WebhookPath, Webhook(s.Store, func() {}))
		stopped := make(chan error)
		go func() { stopped <- listener.Serve(ctx) }()
		defer func() { cancel(); <-stopped }()
	}
	_ = os.Remove(verdictPath(s.Store)) // there may have been no delivery yet
	head, _ := s.Store.Workspace.Head() // with none, Gitea takes its default branch
	tick := time.Tick(50 * time.Millisecond)
	for ; ; <-tick {
		_, response, err := raw[json.RawMessage](c, http.MethodPost, fmt.Sprintf("hooks/%d/tests?ref=%s",
			hook, url.QueryEscape(head.Branch)), nil)
		if err == nil {
			break
		}
		// Gitea learns of a first push a moment after it has answered it.
		if !strings.Contains(err.Error(), "repository is empty") {
			return c.explain("test the webhook", response, err)
		}
	}
	for {
		outcome, _ := os.ReadFile(verdictPath(s.Store)) // it is missing until a delivery arrives
		switch verdict(outcome) {
		case accepted:
			return nil
		case refused:
			return &fault.External{
				Message: "the test delivery arrived, and the daemon refused its signature",
				Hint:    "restart the daemon with the same " + config.WebhookSecretVariable,
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return &fault.External{
				Message: i18n.Textf("the webhook was created, and its test delivery did not arrive at %s", address),
				Hint: "Gitea refuses private and loopback addresses unless ALLOWED_HOST_LIST, under [webhook] in its app.ini, has them. " +
					"Also check that the daemon listens where Gitea can reach it (--listen). Polling works meanwhile",
			}
		}
	}
}
