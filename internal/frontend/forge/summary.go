package forge

import (
	"cmp"
	"context"
	"fmt"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// The markers of the comments on a mission's issue. Only earlier versions wrote the second, on closing it.
const (
	summaryMarker   = "mission"
	completedMarker = "completed"
)

// isUnderWay reports whether a mission's issue should be open.
func isUnderWay(m *mission.Mission) bool { return m.State.Open() || m.AwaitsMerge() }

// summarizeIssues keeps one comment on each mission's issue up to date, and closes and reopens the issue with its mission.
func (r *repoPoll) summarizeIssues(context.Context) (err error) {
	for _, issue := range inOrder(r.issues) {
		if m := r.missionOfIssue(issue.Number); m != nil {
			err = cmp.Or(err, r.summarizeIssue(issue, m))
		}
	}
	return err
}

func (r *repoPoll) summarizeIssue(issue *Issue, m *mission.Mission) error {
	last, err := r.lastSeen(issue)
	if err != nil {
		return err
	}
	summary, err := r.findMarked(issue.Number, summaryMarker)
	if err != nil {
		return err
	}
	text, hasRecord := r.view.Localize("This becomes a mission once mision has pushed it."), false
	if summary != nil {
		_, text = cutMarker(summary.Body)
		var record string
		record, text = cutMarker(text)
		hasRecord = record != ""
	}
	if !hasRecord && !issue.Open && !isUnderWay(m) { // it was over before summaries were kept
		return nil
	}
	if r.pushed {
		// Only a change of the mission counts, so an issue that a person has reopened stays open.
		if open := isUnderWay(m); open != last.missionOpen {
			if err := r.editIssue(issue, issue.Body, open); err != nil {
				return err
			}
			last.issueOpen, last.missionOpen = open, open
		}
		text, err = r.summaryOf(issue, m)
		if err != nil {
			return err
		}
	}
	return r.putComment(issue.Number, summaryMarker, withMarker(last.marker(), text))
}

func (r *repoPoll) summaryOf(issue *Issue, m *mission.Mission) (string, error) {
	text := r.newPage()
	r.describeMission(text, m)
	if !m.State.Open() {
		return text.String(), nil
	}
	if m.State == mission.Pending {
		text.paragraph("To approve it, comment `/mision approve`. Until then, it follows the edits of this issue.")
	}
	byWriter := true
	if workflow := r.view.Workflow(settingsOf(issue.Body)[workflowField]); workflow != nil && workflow.AutoApproval {
		var err error
		byWriter, err = r.canWrite(issue.Author)
		if err != nil {
			return "", err
		}
	}
	_, remarks := r.valuesOf(issue, byWriter)
	for _, remark := range remarks {
		text.paragraph("Left out: %s", text.quote(remark))
	}
	return text.String(), nil
}

// describeMission writes a mission's state, and a table of its subtasks.
func (p *poll) describeMission(text *page, m *mission.Mission) {
	done, total := m.Progress()
	if total == 0 {
		text.paragraph("The mission %s is **%s**.", p.missionLink(m.ID), m.State)
	} else {
		text.paragraph("The mission %s is **%s**, with %d of %d subtasks done.", p.missionLink(m.ID), m.State, done, total)
	}
	if m.Block != "" {
		text.paragraph("It is paused: %s", code(m.Block))
	}
	pull := p.pullOf(m)
	switch {
	case !m.AwaitsMerge():
	case p.declinedPull(m) != nil:
		text.paragraph("Its work is not merged, and [its pull request](%s) was closed.", pull.URL)
	case pull != nil:
		text.paragraph("Its work awaits review and merge, in [its pull request](%s).", pull.URL)
	default:
		text.paragraph("Its work awaits review and merge, on the branch %s.", code(m.ID.Branch()))
	}
	if len(m.Subtasks) == 0 {
		return
	}
	text.table("column|Subtask", "column|Name", "column|State", "column|For", "column|Notes")
	for i := range first(m.Subtasks, maxListed) {
		sub := &m.Subtasks[i]
		text.row(code(string(sub.ID)), code(sub.Name), p.stateOf(m, sub).In(text.language), codeOrBlank(p.holderOf(sub)),
			p.notesOn(mission.Ref{Mission: m.ID, Subtask: sub.ID}, sub))
	}
	text.endList(len(m.Subtasks))
}

func (p *poll) stateOf(m *mission.Mission, sub *mission.Subtask) i18n.Text {
	if p.view.Board.Ready(m, sub) {
		return i18n.Textf("%s, ready", sub.State)
	}
	return i18n.Textf("%s", sub.State)
}

// notesOn has a link to a subtask's pull request, or else its block or its result.
func (p *poll) notesOn(task mission.Ref, sub *mission.Subtask) string {
	if pull := p.linkedPulls()[task]; pull != nil && sub.State != mission.Blocked {
		return fmt.Sprintf("[#%d](%s)", pull.Number, pull.URL)
	}
	return codeOrBlank(shortened(cmp.Or(sub.Block, sub.Result)))
}
