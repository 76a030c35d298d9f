package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// seen is how an issue and its mission stood when they were last brought into step. It tells which of the two has changed
// since. It is kept as a second marker of the issue's summary, where every clone finds it and it costs no commit.
type seen struct {
	// digests has one for each of the issue's values.
	digests                issueValues
	issueOpen, missionOpen bool
}

func (s seen) marker() string {
	return fmt.Sprintf("seen %t %t %s", s.issueOpen, s.missionOpen, strings.Join(s.digests[:], " "))
}

func parseSeen(marker string) (s seen, ok bool) {
	words := strings.Fields(marker)
	if len(words) < 3 || words[0] != "seen" {
		return s, false
	}
	s.issueOpen, s.missionOpen = words[1] == "true", words[2] == "true"
	copy(s.digests[:], words[3:])
	return s, true
}

// digestsOf does not depend on the config, so that a change to that is not taken for an edit of the issue.
func digestsOf(issue *Issue) (digests issueValues) {
	values := settingsOf(issue.Body)
	values[nameField], values[textField] = issue.Title, strings.TrimSpace(issue.Body)
	values[deadlineField] = cmp.Or(issue.Due, values[deadlineField])
	values[ownerField] = issue.Assignee.Name
	values[tagsField] = fmt.Sprint(slices.Sorted(slices.Values(issue.Labels)), issue.Milestone)
	for field, value := range values {
		digests[field] = digest(value)[:8]
	}
	return digests
}

// lastSeen takes an issue that has no record yet as it is now.
func (r *repoPoll) lastSeen(issue *Issue) (seen, error) {
	if s, ok := r.followed[issue.Number]; ok {
		return s, nil
	}
	summary, err := r.findMarked(issue.Number, summaryMarker)
	if err != nil {
		return seen{}, err
	}
	if summary != nil {
		_, rest := cutMarker(summary.Body)
		if s, ok := parseSeen(markerOf(rest)); ok {
			return s, nil
		}
	}
	closing, err := r.findMarked(issue.Number, completedMarker)
	return seen{digestsOf(issue), issue.Open, closing == nil && issue.Open}, err
}

// followIssues applies to each mission what has been done to its issue.
func (r *repoPoll) followIssues(ctx context.Context) (err error) {
	for _, issue := range inOrder(r.issues) {
		if m := r.missionOfIssue(issue.Number); m != nil && !r.view.ByID[m.ID].Invalid() {
			err = cmp.Or(err, r.followIssue(ctx, issue))
		}
	}
	return err
}

func (r *repoPoll) followIssue(ctx context.Context, issue *Issue) error {
	last, err := r.lastSeen(issue)
	if err != nil {
		return err
	}
	defer func() { r.followed[issue.Number] = last }()
	if issue.Open != last.issueOpen {
		if err := r.followState(ctx, issue); err != nil {
			return err
		}
		last.issueOpen = issue.Open
	}
	now := digestsOf(issue)
	if now == last.digests {
		return nil
	}
	byWriter, err := r.canWrite(issue.Author)
	if err != nil {
		return err
	}
	// Whoever is approving it may not have seen this edit, so their command comes first.
	if waiting, err := r.hasWaitingCommand(issue.Number); !byWriter && (waiting || err != nil) {
		return err
	}
	if err := r.followEdit(ctx, issue, last.digests, byWriter); err != nil {
		return err
	}
	last.digests = now
	return nil
}

// followState cancels the mission of an issue that was closed, and reopens that of one that was reopened.
func (r *repoPoll) followState(ctx context.Context, issue *Issue) error {
	m := r.missionOfIssue(issue.Number)
	kind, request := Closed, command.Request{Verb: command.DoCancel, Text: r.view.Localize("%s was closed.", issue.URL)}
	applies := m.State.Open()
	if issue.Open {
		kind, request = Reopened, command.Request{Verb: command.DoReopen}
		applies = m.State == mission.Cancelled
	}
	if !applies {
		return nil
	}
	events, err := r.client.Events(issue.Number)
	if err != nil {
		return err
	}
	var last Event
	for _, event := range events {
		if event.Kind == kind {
			last = event
		}
	}
	id := strconv.FormatInt(last.ID, 10)
	can, err := r.canWrite(last.By)
	if err != nil {
		return err
	}
	if !can {
		return r.commentOnce(issue.Number, "state "+id,
			r.view.Localize("The mission stays as it is: only someone with write access can cancel or reopen it."))
	}
	request.Target = string(m.ID)
	request.Event = &command.ExternalEvent{Source: r.issueSource(issue.Number, "events", id), Time: last.At}
	return r.applyAs(ctx, last.By, request)
}

// followEdit carries over the values that have changed. Once the mission is approved, what the issue says no longer does.
func (r *repoPoll) followEdit(ctx context.Context, issue *Issue, before issueValues, byWriter bool) error {
	m := r.missionOfIssue(issue.Number)
	values, _ := r.valuesOf(issue, byWriter)
	now := digestsOf(issue)
	var changed []issueField
	textChanged := false
	for field := range fieldCount {
		// Only those with write access can give an issue a due date, an assignee or a label.
		isText := field < deadlineField || field == deadlineField && issue.Due == "" && now[textField] != before[textField]
		switch {
		case now[field] == before[field] || !m.State.Open():
		case isText && m.State != mission.Pending:
			textChanged = true
		default:
			changed = append(changed, field)
		}
	}
	if textChanged {
		if err := r.showChangedText(issue, m, now[nameField]+now[textField]); err != nil {
			return err
		}
	}
	if len(changed) == 0 {
		return nil
	}
	version := fmt.Sprint(issue.UpdatedAt.Unix(), "-", digest(fmt.Sprint(before, now)))
	err := r.apply(ctx, command.Request{
		Caller: state.As(r.actor(issue.Author)), Target: string(m.ID),
		Event: &command.ExternalEvent{Source: r.issueSource(issue.Number, "edits", version), Time: issue.UpdatedAt},
		Rule:  func(c *command.Call) error { return setFields(c, values, changed) },
	})
	if answer := r.refusal(err); answer != "" {
		return r.commentOnce(issue.Number, "edit "+digest(fmt.Sprint(now)), answer)
	}
	return err
}

func setFields(c *command.Call, values issueValues, fields []issueField) (err error) {
	values[priorityField] = cmp.Or(values[priorityField], string(mission.Medium))
	for _, field := range fields {
		if field == textField {
			err = c.SetText(values[field])
		} else {
			err = c.Set("", fieldKeys[field], values[field])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// showChangedText tells the mission's owner that its issue no longer says what was approved.
func (r *repoPoll) showChangedText(issue *Issue, m *mission.Mission, version string) error {
	text := r.newPage()
	text.WriteString(mention(r.accountOf(m.Responsible())))
	text.paragraph("This issue was edited after its mission was approved. The mission, and what its agents are told, " +
		"stay as they were.")
	text.paragraph("%s", changedLines(m.Name+"\n"+m.Body, issue.Title+"\n"+strings.TrimSpace(issue.Body)+"\n\n"+issue.URL))
	text.line("To act on it, comment `/mision add` with the new work, or [edit the mission](%s).",
		r.fileURL("_edit", r.view.ByID[m.ID].Path))
	return r.commentOnce(issue.Number, "changed "+version, text.String())
}
