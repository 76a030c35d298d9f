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
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// Label is the one that makes an issue a mission.
const Label = "mision"

// IsLabel reports whether a name is Label, in either language.
func IsLabel(name string) bool {
	return document.Fold(name) == Label || document.Fold(name) == "mission"
}

func (r *repoPoll) issueSource(number int64, parts ...string) string {
	return r.source(append([]string{"issues", strconv.FormatInt(number, 10)}, parts...)...)
}

// missionOfIssue returns the mission that was made from an issue, or nil.
func (r *repoPoll) missionOfIssue(number int64) *mission.Mission {
	id, imported := r.applied[r.issueSource(number)]
	if !imported {
		return nil
	}
	return r.view.Lookup(id)
}

// importIssues makes a mission of each open issue that someone with write access has labelled.
func (r *repoPoll) importIssues(ctx context.Context) (err error) {
	for _, issue := range inOrder(r.issues) {
		isNew := issue.Open && markerOf(issue.Body) == "" && !r.isApplied(r.issueSource(issue.Number))
		if isNew && slices.ContainsFunc(issue.Labels, IsLabel) {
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
	values, _ := r.valuesOf(issue, requester == issue.Author)
	draft := command.Draft{
		Name: values[nameField], Body: values[textField], Priority: values[priorityField], Deadline: values[deadlineField],
		Workflow: values[workflowField], Owner: values[ownerField], Tags: values[tagsField], Repo: r.repoName(),
	}
	id := mission.ID(fmt.Sprintf("issue-%d", issue.Number))
	if !r.isWorkspace() {
		id = mission.ID(document.Slug(draft.Repo, 60)) + "-" + id
	}
	err = r.apply(ctx, command.Request{
		Verb: command.DoCreate, Caller: state.As(r.actor(requester)), Draft: draft.WithID(id),
		Event: &command.ExternalEvent{Source: r.issueSource(issue.Number), Time: issue.CreatedAt},
	})
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		text := r.newPage()
		text.line("This cannot become a mission: %s. Hint: %s", text.quote(refusal.Message), text.quote(refusal.Hint))
		return r.putComment(issue.Number, summaryMarker, text.String())
	}
	return err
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
	if r.unvouched[issue.Number].Equal(issue.UpdatedAt) && r.asOf.Sub(issue.UpdatedAt) > overlap {
		return User{}, nil
	}
	can, err := r.canWrite(issue.Author)
	if err != nil || can {
		return issue.Author, err
	}
	events, err := r.client.Events(issue.Number)
	if err != nil {
		return User{}, err
	}
	for _, event := range events {
		if event.Kind != Labelled || !IsLabel(event.Label) {
			continue
		}
		can, err := r.canWrite(event.By)
		if err != nil || can {
			return event.By, err
		}
	}
	r.unvouched[issue.Number] = issue.UpdatedAt
	return User{}, nil
}

// An issueField is a part of a mission that its issue gives. The order is stored in summaries, so only add to the end.
type issueField int

const (
	nameField issueField = iota
	textField
	priorityField
	workflowField
	deadlineField
	ownerField
	tagsField
	fieldCount
)

// issueValues has the value of each field, as a person would type it.
type issueValues [fieldCount]string

// fieldKeys has the mission's key for each field but the text.
var fieldKeys = issueValues{
	nameField: "nombre", priorityField: "prioridad", workflowField: "flujo", deadlineField: "deadline",
	ownerField: "responsable", tagsField: "etiquetas",
}

// valuesOf reads an issue. It leaves out, with a remark, the settings that cannot be used.
func (r *repoPoll) valuesOf(issue *Issue, byWriter bool) (values issueValues, remarks []i18n.Text) {
	values = settingsOf(issue.Body)
	for field := priorityField; field <= deadlineField; field++ {
		if remark := r.checkSetting(field, values[field], byWriter); remark != "" {
			values[field] = ""
			remarks = append(remarks, remark)
		}
	}
	values[nameField] = issue.Title
	values[textField] = strings.TrimSpace(issue.Body) + "\n\n" + issue.URL
	values[deadlineField] = cmp.Or(issue.Due, values[deadlineField])
	if issue.Assignee != (User{}) {
		values[ownerField] = r.actor(issue.Assignee)
	}
	var tags []string
	for _, name := range append(slices.Clone(issue.Labels), issue.Milestone) {
		if name != "" && !IsLabel(name) {
			tags = append(tags, strings.ReplaceAll(name, ",", ""))
		}
	}
	values[tagsField] = strings.Join(tags, ", ")
	return values, remarks
}

// settingsOf reads the lines such as "prioridad: alta" that are neither code nor quoted.
func settingsOf(body string) (values issueValues) {
	for _, line := range document.PlainLines(body) {
		key, value, found := strings.Cut(line, ":")
		for field := priorityField; found && field <= deadlineField; field++ {
			if mission.Keys.Lookup(strings.Trim(key, "*_ ")) == fieldKeys[field] && values[field] == "" {
				values[field] = strings.Trim(value, " \t*_`")
			}
		}
	}
	return values
}

// checkSetting says why a value cannot be used, or is empty.
func (r *repoPoll) checkSetting(field issueField, value string, byWriter bool) i18n.Text {
	key := i18n.Terms(fieldKeys[field]).In(r.view.Config.Language) // the error names it as it is given
	if err := new(mission.Mission).Set(key, value, r.view.Config.Calendar); err != nil {
		return i18n.Of(err)
	}
	if field != workflowField || value == "" {
		return ""
	}
	workflow := r.view.Workflow(value)
	if workflow == nil {
		return i18n.Textf("there is no workflow %s", document.Quote(value))
	}
	if workflow.AutoApproval && !byWriter {
		return i18n.Textf("the workflow %s approves its mission, and the issue's author has no write access",
			document.Quote(value))
	}
	return ""
}
