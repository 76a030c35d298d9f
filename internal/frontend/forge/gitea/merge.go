package gitea

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/mission"
)

func (c *client) OpenPull(branch string) (*forge.Pull, error) {
	list := func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return c.api.ListRepoPullRequests(c.owner, c.name,
			sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen})
	}
	for pull, err := range paginate(c, "list the pull requests", list) {
		if err != nil {
			return nil, err
		}
		if pull != nil && pull.Head != nil && pull.Base != nil && pull.Head.Name == branch && !toPull(pull).FromFork {
			return toPull(pull), nil
		}
	}
	return nil, nil
}

// maxChecking is how long Gitea is given to find out whether a pull request merges, which it does after each push.
const maxChecking = 20 * time.Second

// MergePull does not use the SDK's call, which drops the reason for a refusal.
func (c *client) MergePull(pull *forge.Pull, merge forge.Merge) (commit string, err error) {
	options, err := json.Marshal(sdk.MergePullRequestOption{
		Style: sdk.MergeStyle(merge.Method), Title: merge.Title, Message: merge.Body, HeadCommitId: merge.Tip,
	})
	if err != nil {
		return "", err
	}
	retry := backoff.New(100*time.Millisecond, time.Second)
	for start := time.Now(); ; {
		_, response, err := raw[struct{}](c, http.MethodPost, fmt.Sprintf("pulls/%d/merge", pull.Number), options)
		if err == nil {
			break
		}
		// Only its message tells that from a rule of the branch.
		isChecking := strings.Contains(err.Error(), "try again later") || strings.Contains(err.Error(), "out of date")
		if !isChecking {
			return "", c.explainMerge(pull, response, err)
		}
		if time.Since(start) > maxChecking {
			return "", forge.StillCheckingError{Refusal: c.explainMerge(pull, response, err)}
		}
		if err := backoff.Sleep(c.ctx, retry.Next()); err != nil {
			return "", err
		}
	}
	merged, response, err := c.api.GetPullRequest(c.owner, c.name, pull.Number)
	if err != nil {
		return "", c.explain("read a pull request", response, err)
	}
	return *cmp.Or(merged.MergedCommitID, new("")), nil
}

func (c *client) explainMerge(pull *forge.Pull, response *sdk.Response, err error) error {
	refusal, ok := errors.AsType[*httpError](err)
	if code := status(response); !ok || code != http.StatusMethodNotAllowed && code != http.StatusConflict {
		return c.explain(i18n.Textf("merge #%d", pull.Number), response, err)
	}
	var said struct{ Message string }
	_ = json.Unmarshal(refusal.body, &said) // with no message, the status is the reason
	return mission.Refuse(i18n.Textf("see what it needs at %s, and merge again", pull.URL),
		"Gitea does not let #%d be merged: %s", pull.Number, document.Shorten(cmp.Or(said.Message, refusal.status), 300))
}
