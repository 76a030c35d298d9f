// Package gitea implements forge.Client with Gitea's API. It also has the webhook's handler, and the setup that
// connects a workspace to a server.
package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

const scopes = "write:repository, write:issue and read:user"

// A client calls the API for one repository. As in the SDK, one context covers all its calls.
type client struct {
	ctx           context.Context
	api           *sdk.Client
	http          *http.Client
	server, token string
	slug          config.Slug
	owner, name   string
	// repo is set by Connect, and connectedAt is the server's time then, or zero if that is not known.
	repo        *sdk.Repository
	connectedAt time.Time
}

// Connect is the forge.Connect for Gitea. It takes the token from the environment.
func Connect(ctx context.Context, server string, slug config.Slug) (forge.Client, error) {
	return connect(ctx, server, slug)
}

func connect(ctx context.Context, server string, slug config.Slug) (*client, error) {
	c, err := newClient(ctx, server, slug)
	if err != nil {
		return nil, err
	}
	repo, response, err := c.api.GetRepo(c.owner, c.name)
	if err != nil {
		return nil, c.explain("read the repository", response, err)
	}
	c.repo = repo
	c.connectedAt, _ = http.ParseTime(response.Header.Get("Date")) // with no date, the next poll reads everything
	// Gitea redirects from a repository's old name, and a redirect turns a POST into a GET.
	if current := config.Slug(repo.FullName); current.Valid() {
		c.slug = current
		c.owner, c.name = current.Parts()
	}
	return c, nil
}

func newClient(ctx context.Context, server string, slug config.Slug) (*client, error) {
	token := os.Getenv(state.TokenVariable)
	if token == "" {
		return nil, &fault.External{
			Message: state.TokenVariable + " is not set",
			Hint: i18n.Textf("make a token at %s/user/settings/applications with the scopes %s, and export it",
				server, i18n.Text(scopes)),
		}
	}
	c := &client{ctx: ctx, http: &http.Client{Timeout: 30 * time.Second}, server: server, token: token, slug: slug}
	c.owner, c.name = slug.Parts()
	var err error
	c.api, err = sdk.NewClient(server, sdk.SetToken(token), sdk.SetContext(ctx), sdk.SetHTTPClient(c.http),
		sdk.SetGiteaVersion(""))
	return c, err
}

// status is a response's status code, or 0 if there was no response.
func status(response *sdk.Response) int {
	if response == nil || response.Response == nil {
		return 0
	}
	return response.StatusCode
}

// lacksScope reports whether Gitea refused a call for the token's scopes, which only its message tells.
func lacksScope(err error) bool { return err != nil && strings.Contains(err.Error(), "scope") }

// explain adds to a call's error what was being done, and a hint. It returns nil for a nil error.
func (c *client) explain(doing i18n.Text, response *sdk.Response, err error) error {
	return c.explainStatus(doing, status(response), err)
}

func (c *client) explainStatus(doing i18n.Text, code int, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	hint := i18n.Text("check that Gitea is up, and its address in control-mision/config.yaml")
	switch {
	case lacksScope(err):
		hint = "the token lacks a scope: make one with " + scopes
	case code == http.StatusUnauthorized:
		hint = "the token in " + state.TokenVariable + " is not valid there: make a new one"
	case code == http.StatusForbidden:
		hint = i18n.Textf(
			"the token's account needs more rights on %s: write access, and admin to create a webhook or protect a branch",
			c.slug)
	case code == http.StatusNotFound:
		hint = i18n.Textf("check that %s exists, and that the token's account can see it", c.slug)
	}
	return &fault.External{
		Message: i18n.Textf("Gitea: cannot %s in %s: %s", doing, c.slug, document.Shorten(err.Error(), 300)), Hint: hint,
	}
}

// pageSize is the most that Gitea gives by default. A server may give fewer, so a short page alone does not end
// a list.
const pageSize = 50

// paginate yields the items of every page of a list, which the SDK does not do.
func paginate[T any](
	c *client, doing i18n.Text, list func(sdk.ListOptions) ([]T, *sdk.Response, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := 0
		for page := 1; ; page++ {
			items, response, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
			if err != nil {
				yield(*new(T), c.explain(doing, response, err))
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			seen += len(items)
			total, err := strconv.Atoi(response.Header.Get("X-Total-Count"))
			if len(items) == 0 || err == nil && seen >= total && len(items) < pageSize {
				return
			}
		}
	}
}

// collect returns a sequence's items up to its first error.
func collect[T any](sequence iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range sequence {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

// raw makes a call that the SDK lacks, or decodes wrongly. The path is relative to the repository's.
func raw[T any](c *client, method, path string, content []byte) (value T, _ *sdk.Response, _ error) {
	url := fmt.Sprintf("%s/api/v1/repos/%s/%s", c.server, c.slug, path)
	request, err := http.NewRequestWithContext(c.ctx, method, url, bytes.NewReader(content))
	if err != nil {
		return value, nil, err
	}
	request.Header.Set("Authorization", "token "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return value, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	switch {
	case err == nil && response.StatusCode/100 != 2:
		err = &httpError{response.Status, body}
	case err == nil && len(body) > 0:
		err = json.Unmarshal(body, &value)
	}
	return value, &sdk.Response{Response: response}, err
}

// An httpError is an answer whose status is not one of success.
type httpError struct {
	status string
	body   []byte
}

func (e *httpError) Error() string { return fmt.Sprintf("%s: %s", e.status, e.body) }
