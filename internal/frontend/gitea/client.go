// Package gitea is the door through which pull requests, issues, comments and
// pushes reach the core. It polls: a webhook only makes it look sooner, so
// dropped, repeated and reordered deliveries all end in the same state.
package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
)

// A client speaks to one repository, for as long as a context lasts.
type client struct {
	*sdk.Client
	http        *http.Client
	server      string
	slug        config.Slug
	owner, name string
	// writers remembers who has write access. A client is short-lived, so access that is revoked soon stops counting.
	writers map[string]bool
}

func newClient(ctx context.Context, server string, slug config.Slug) (*client, error) {
	token := os.Getenv(control.TokenVariable)
	if token == "" {
		return nil, &control.SyncError{
			Message: control.TokenVariable + " is not set",
			Hint: fmt.Sprintf("make a token at %s/user/settings/applications with the scopes %s, and export it",
				server, scopes),
		}
	}
	c := &client{http: &http.Client{Timeout: 30 * time.Second}, server: server, slug: slug, writers: map[string]bool{}}
	c.owner, c.name = slug.Parts()
	var err error
	c.Client, err = sdk.NewClient(server, sdk.SetToken(token), sdk.SetContext(ctx), sdk.SetHTTPClient(c.http),
		sdk.SetGiteaVersion(""))
	return c, err
}

const scopes = "write:repository, write:issue and read:user"

func status(response *sdk.Response) int {
	if response == nil || response.Response == nil {
		return 0
	}
	return response.StatusCode
}

// explain gives a failed call its remedy.
func (c *client) explain(doing string, code int, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	hint := "check that Gitea is up, and its address in control-mision/config.yaml"
	switch {
	case strings.Contains(err.Error(), "scope"):
		hint = "the token lacks a scope: make one with " + scopes
	case code == http.StatusUnauthorized:
		hint = "the token in " + control.TokenVariable + " is not valid there: make a new one"
	case code == http.StatusForbidden:
		hint = fmt.Sprintf(
			"the token's account needs more rights on %s: write access, and admin to create a webhook or protect a branch",
			c.slug)
	case code == http.StatusNotFound:
		hint = fmt.Sprintf("check that %s exists, and that the token's account can see it", c.slug)
	}
	return &control.SyncError{
		Message: fmt.Sprintf("Gitea: cannot %s in %s: %s", doing, c.slug, document.Shorten(err.Error(), 300)), Hint: hint,
	}
}

// pageSize is the most that Gitea gives by default. A server may give fewer, so only an empty page ends a list.
const pageSize = 50

// each visits the items of every page, until visit returns false. The SDK does not page by itself.
func each[T any](
	c *client, doing string, list func(sdk.ListOptions) ([]T, *sdk.Response, error), visit func(T) bool,
) error {
	for page, seen := 1, 0; ; page++ {
		items, response, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return c.explain(doing, status(response), err)
		}
		for _, item := range items {
			if !visit(item) {
				return nil
			}
		}
		var total int
		_, uncounted := fmt.Sscan(response.Header.Get("X-Total-Count"), &total)
		seen += len(items)
		if len(items) == 0 || uncounted == nil && seen >= total && len(items) < pageSize {
			return nil
		}
	}
}

func all[T any](
	c *client, doing string, list func(sdk.ListOptions) ([]T, *sdk.Response, error),
) (items []T, err error) {
	err = each(c, doing, list, func(item T) bool {
		items = append(items, item)
		return true
	})
	return items, err
}

// raw makes a call that the SDK lacks, or decodes wrongly.
func raw[T any](ctx context.Context, c *client, method, path string) (value T, response *sdk.Response, err error) {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("%s/api/v1/repos/%s/%s", c.server, c.slug, path),
		nil)
	if err != nil {
		return value, nil, err
	}
	request.Header.Set("Authorization", "token "+os.Getenv(control.TokenVariable))
	answer, err := c.http.Do(request)
	if err != nil {
		return value, nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, 16<<20))
	switch {
	case err == nil && answer.StatusCode/100 != 2:
		err = fmt.Errorf("%s: %s", answer.Status, body)
	case err == nil && len(body) > 0:
		err = json.Unmarshal(body, &value)
	}
	return value, &sdk.Response{Response: answer}, err
}
