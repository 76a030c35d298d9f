package gitea

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func isOurLabel(label *sdk.Label) bool {
	return label != nil && (document.Fold(label.Name) == "mision" || document.Fold(label.Name) == "mission")
}

func (v *visit) issueSource(number int64) string {
	return v.source("issues", strconv.FormatInt(number, 10))
}

// receiveIssues makes a mission of each open issue that someone with write access has labelled.
func (v *visit) receiveIssues(ctx context.Context) (err error) {
	for _, issue := range inOrder(v.issues) {
		if issue.State == sdk.StateOpen && slices.ContainsFunc(issue.Labels, isOurLabel) &&
			!v.acted(v.issueSource(issue.Index)) {
			err = cmp.Or(err, v.receive(ctx, issue))
		}
	}
	return err
}

func (v *visit) receive(ctx context.Context, issue *sdk.Issue) error {
	by, err := v.sponsor(ctx, issue)
	if err != nil || by == nil {
		return err
	}
	id := mission.ID(fmt.Sprintf("issue-%d", issue.Index))
	if !v.own {
		id = mission.ID(document.Slug(v.repo, 60)) + "-" + id
	}
	draft := draftOf(issue)
	draft.Repo = v.repo
	result, err := v.control.Do(ctx, control.Errand{
		Verb: control.DoCreate, Caller: control.As(v.actor(by)), Draft: draft.WithID(id),
		Event: &control.ExternalEvent{Source: v.issueSource(issue.Index), Time: issue.Created},
	})
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		return v.say(issue.Index, "mission", fmt.Sprintf("This cannot become a mission: %s. Hint: %s",
			code(refusal.Message), code(refusal.Hint)))
	}
	if err := v.took(ctx, result, err); err != nil || len(result.Made) == 0 {
		return err
	}
	text := fmt.Sprintf("This is now the mission %s.", code(string(id)))
	if m := v.survey.Lookup(id); m != nil && m.State == mission.Pending {
		text += " To approve it, comment `/mision approve`."
	}
	for _, remark := range result.Remarks {
		text += "\n\nLeft out: " + code(remark)
	}
	return v.say(issue.Index, "mission", text)
}

// sponsor is the author or, for a stranger's issue, whoever with write access labelled it. A template can label one with no such person.
func (v *visit) sponsor(ctx context.Context, issue *sdk.Issue) (*sdk.User, error) {
	if can, err := v.canWrite(issue.Poster); err != nil || can {
		return issue.Poster, err
	}
	if v.unlabelled[issue.Index].Equal(issue.Updated) && v.seen.Sub(issue.Updated) > overlap {
		return nil, nil
	}
	type event struct {
		User  *sdk.User  `json:"user"`
		Label *sdk.Label `json:"label"`
		Body  string     `json:"body"`
	}
	events, err := all(v.client, "read an issue's timeline", func(page sdk.ListOptions) ([]event, *sdk.Response, error) {
		return raw[[]event](ctx, v.client, http.MethodGet, fmt.Sprintf("issues/%d/timeline?page=%d&limit=%d",
			issue.Index, page.Page, page.PageSize))
	})
	for _, e := range events {
		const added = "1"
		if can, err := v.writerIf(isOurLabel(e.Label) && e.Body == added, e.User); err != nil || can {
			return e.User, err
		}
	}
	if err == nil {
		v.unlabelled[issue.Index] = issue.Updated
	}
	return nil, err
}

// draftOf takes the lines that set a key out of the text.
func draftOf(issue *sdk.Issue) control.Draft {
	draft := control.Draft{Name: issue.Title}
	values := map[string]*string{"prioridad": &draft.Priority, "deadline": &draft.Deadline, "flujo": &draft.Workflow}
	for line := range strings.Lines(issue.Body) {
		key, value, found := strings.Cut(line, ":")
		if into := values[mission.Keys.Lookup(key)]; found && into != nil && *into == "" {
			*into = strings.Trim(value, " \t\r\n*`")
		} else {
			draft.Body += line
		}
	}
	draft.Body = strings.TrimSpace(draft.Body) + "\n\n" + issue.HTMLURL
	return draft
}

// closeIssues closes an issue when its mission completes, once: one that a person reopens stays open.
func (v *visit) closeIssues(context.Context) error {
	for _, issue := range inOrder(v.issues) {
		m := v.survey.Lookup(v.sources[v.issueSource(issue.Index)])
		if issue.State != sdk.StateOpen || m == nil || m.State != mission.Completed {
			continue
		}
		if done, err := v.ours(issue.Index, "completed"); err != nil {
			return err
		} else if done != nil {
			continue
		}
		closed := sdk.StateClosed
		if _, response, err := v.EditIssue(v.owner, v.name, issue.Index, sdk.EditIssueOption{State: &closed}); err != nil {
			return v.explain("close an issue", status(response), err)
		}
		issue.State = closed
		if err := v.say(issue.Index, "completed", fmt.Sprintf("The mission %s is completed.",
			code(string(m.ID)))); err != nil {
			return err
		}
	}
	return nil
}

// mention tells a person with an account of each escalation to them, once: on the mission's issue, or else in a new one.
func (v *visit) mention(ctx context.Context) error {
	if !v.own || !slices.ContainsFunc(v.survey.Items, func(it *control.Item) bool {
		return it.Current != nil && it.Current.Active()
	}) {
		return nil
	}
	st, err := v.control.Status(ctx)
	if err != nil {
		return err
	}
	for _, alert := range st.Alerts {
		if alert.Kind == "escalated" {
			err = cmp.Or(err, v.mentionOne(alert))
		}
	}
	return err
}

func (v *visit) mentionOne(alert control.Alert) error {
	marker := fmt.Sprintf("alert %.8x", sha256.Sum256([]byte(alert.Message)))
	var thread int64
	for _, issue := range inOrder(v.issues) {
		if markerOf(issue.Body) == marker {
			return nil
		}
		if v.sources[v.issueSource(issue.Index)] == alert.Mission {
			thread = issue.Index
		}
	}
	person, _ := v.config.Person(alert.For)
	account := person.Gitea
	if account == "" && thread != 0 && v.issues[thread].Poster != nil {
		account = v.issues[thread].Poster.UserName
	}
	if !config.Slug(account + "/x").Valid() {
		return nil
	}
	task := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
	text := fmt.Sprintf("@%s, this needs you: %s\n\nTo answer here: %s",
		account, code(alert.Message), code("/mision unblock "+task.String()+" YOUR ANSWER"))
	if thread != 0 {
		return v.say(thread, marker, text)
	}
	issue, response, err := v.CreateIssue(v.owner, v.name,
		sdk.CreateIssueOption{Title: task.String() + " needs an answer", Body: marked(marker, text)})
	if err == nil {
		v.issues[issue.Index] = issue
	}
	return v.explain("open an issue", status(response), err)
}
