package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// The markers of the comments on a mission's issue.
const (
	missionMarker   = "mission"
	completedMarker = "completed"
)

func isMissionLabel(label string) bool {
	return document.Fold(label) == "mision" || document.Fold(label) == "mission"
}

func (r *repoPoll) issueSource(number int64) string {
	return r.source("issues", strconv.FormatInt(number, 10))
}

// missionOfIssue returns the id of the mission that was made from an issue, or "".
func (r *repoPoll) missionOfIssue(number int64) mission.ID { return r.applied[r.issueSource(number)] }

// importIssues makes a mission of each open issue that someone with write access has labelled.
func (r *repoPoll) importIssues(ctx context.Context) (err error) {
	for _, issue := range inOrder(r.issues) {
		if issue.Open && slices.ContainsFunc(issue.Labels, isMissionLabel) && !r.isApplied(r.issueSource(issue.Number)) {
			err = cmp.Or(err, r.importIssue(ctx, issue))
		}
	}
	return err
}

func (r *repoPoll) importIssue(ctx context.Context, issue *Issue) error {
	requester, err := r.requester(issue)
	if err != nil || requester == (User{}) {
		return err
	}
	draft := draftOf(issue)
	draft.Repo = r.repoName()
	id := mission.ID(fmt.Sprintf("issue-%d", issue.Number))
	if !r.isWorkspace() {
		id = mission.ID(document.Slug(draft.Repo, 60)) + "-" + id
	}
	result, err := command.Do(ctx, r.core, command.Request{
		Verb: command.DoCreate, Caller: state.As(r.actor(requester)), Draft: draft.WithID(id),
		Event: &command.ExternalEvent{Source: r.issueSource(issue.Number), Time: issue.CreatedAt},
	})
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		return r.putComment(issue.Number, missionMarker,
			r.view.Localize("This cannot become a mission: %s. Hint: %s", r.quote(refusal.Message), r.quote(refusal.Hint)))
	}
	if err != nil {
		return err
	}
	if err := r.reload(ctx, result.Commits); err != nil || len(result.Commits) == 0 {
		return err
	}
	text := r.view.Localize("This is now the mission %s.", code(string(id)))
	if m := r.view.Lookup(id); m != nil && m.State == mission.Pending {
		text += " " + r.view.Localize("To approve it, comment `/mision approve`.")
	}
	for _, remark := range result.Remarks {
		text += "\n\n" + r.view.Localize("Left out: %s", r.quote(remark))
	}
	return r.putComment(issue.Number, missionMarker, text)
}

// repoName is the repository's name under the config's "repos", or "".
func (r *repoPoll) repoName() string {
	for _, repo := range r.config.Repos {
		if repo.Gitea == r.slug {
			return repo.Name
		}
	}
	return ""
}

// requester returns the user with write access who wrote an issue, or else labelled it. There may be none, since an
// issue template can add the label to anyone's issue.
func (r *repoPoll) requester(issue *Issue) (User, error) {
	can, err := r.canWrite(issue.Author)
	if err != nil || can {
		return issue.Author, err
	}
	if r.unvouched[issue.Number].Equal(issue.UpdatedAt) && r.asOf.Sub(issue.UpdatedAt) > overlap {
		return User{}, nil
	}
	additions, err := r.client.LabelsAdded(issue.Number)
	if err != nil {
		return User{}, err
	}
	for _, added := range additions {
		if !isMissionLabel(added.Label) {
			continue
		}
		can, err := r.canWrite(added.By)
		if err != nil || can {
			return added.By, err
		}
	}
	r.unvouched[issue.Number] = issue.UpdatedAt
	return User{}, nil
}

// draftOf makes a draft of an issue. A line such as "prioridad: alta" sets that key, and is left out of the body.
func draftOf(issue *Issue) command.Draft {
	draft := command.Draft{Name: issue.Title}
	fields := map[string]*string{"prioridad": &draft.Priority, "deadline": &draft.Deadline, "flujo": &draft.Workflow}
	for line := range strings.Lines(issue.Body) {
		key, value, found := strings.Cut(line, ":")
		if field := fields[mission.Keys.Lookup(key)]; found && field != nil && *field == "" {
			*field = strings.Trim(value, " \t\r\n*`")
		} else {
			draft.Body += line
		}
	}
	draft.Body = strings.TrimSpace(draft.Body) + "\n\n" + issue.URL
	return draft
}

// closeIssues closes an issue when its mission completes. It does so once, so an issue that is reopened stays open.
func (r *repoPoll) closeIssues(context.Context) error {
	for _, issue := range inOrder(r.issues) {
		m := r.view.Lookup(r.missionOfIssue(issue.Number))
		if !issue.Open || m == nil || m.State != mission.Completed {
			continue
		}
		closing, err := r.findMarked(issue.Number, completedMarker)
		if err != nil {
			return err
		}
		if closing != nil {
			continue
		}
		if err := r.client.CloseIssue(issue.Number); err != nil {
			return err
		}
		issue.Open = false
		text := r.view.Localize("The mission %s is completed.", code(string(m.ID)))
		if err := r.putComment(issue.Number, completedMarker, text); err != nil {
			return err
		}
	}
	return nil
}
