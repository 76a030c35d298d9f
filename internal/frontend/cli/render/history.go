package render

import (
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/timeline"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// Commits prints a line for each commit.
func (r *Renderer) Commits(commits []txn.Commit) {
	for _, commit := range commits {
		c := commit.Entry()
		r.Out.Spans(ui.Magenta.Of(c.Commit.Short()+" "), ui.Plain.Of(c.Subject),
			ui.Dim.Of(" ("+document.OneLine(c.Actor)+")"))
	}
}

func change(e history.Entry) ui.Span {
	if e.From != "" && e.To != "" {
		return State(e.To).Style.Of(State(e.From).Text + " → " + State(e.To).Text)
	}
	if e.To != "" {
		return State(e.To)
	}
	summary := strings.TrimPrefix(e.Subject, mission.Ref{Mission: e.Mission, Subtask: e.Subtask}.String()+": ")
	summary = strings.TrimPrefix(strings.TrimPrefix(summary, "mensajes: "), "messages: ")
	return ui.Dim.Of(strings.TrimLeft(strings.TrimPrefix(summary, string(e.Event)), ": "))
}

// Audit prints an audit's findings and totals.
func (r *Renderer) Audit(audit *timeline.AuditReport) {
	for _, f := range audit.UnverifiedWork {
		r.Out.Spans(ui.Magenta.Of(f.Commit.Short()+" "),
			ui.Bold.Of(mission.Ref{Mission: f.Mission, Subtask: f.Subtask}.String()),
			ui.Yellow.Of(": "+document.OneLine(f.Message)))
	}
	for _, f := range audit.Faults {
		r.Out.Spans(
			ui.Magenta.Of(f.Commit.Short()+" "),
			ui.Bold.Of(mission.Ref{Mission: f.Mission, Subtask: f.Subtask}.String()),
			ui.Red.Of(": "+document.OneLine(f.Message)),
		)
	}
	if audit.UnverifiedAnswers > 0 {
		r.Out.Line(fmt.Sprintf("Not listed: %s that changed no file, and so had no check to pass.",
			mission.Plural(audit.UnverifiedAnswers, "unverified run")))
	}
	r.Out.Line(fmt.Sprintf("%s and %s (%d unverified): %s.", mission.Plural(audit.Transitions, "transition"),
		mission.Plural(audit.Runs, "run"), audit.Unverified, mission.Plural(len(audit.Faults), "fault")))
}

// Log prints a row for each entry of the history.
func (r *Renderer) Log(entries []history.Entry, zone *time.Location) {
	t := &ui.Table{}
	for _, e := range entries {
		t.Add(ui.Magenta.Of(e.Commit.Short()), ui.Dim.Of(e.Time.In(zone).Format(minutes)), ui.Plain.Of(e.Actor),
			ui.Bold.Of(mission.Ref{Mission: e.Mission, Subtask: e.Subtask}.String()), ui.Plain.Of(string(e.Event)), change(e))
	}
	r.Out.Table(t)
}
