package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
)

// MaxRows keeps the status to about a screen.
const MaxRows = 20

// Status prints the open missions, the team and the alerts.
func (r *Renderer) Status(st *status.Status) {
	p := r.Out
	daemon := ui.Dim.Of("no daemon")
	if st.Daemon != nil {
		daemon = ui.Green.Of("daemon " + st.Daemon.String())
	}
	p.Spans(ui.Bold.Of(st.Workspace), ui.Plain.Of(" on "+st.Branch+", "), daemon)
	var counts []ui.Span
	for _, name := range mission.States.Names() {
		if n := st.Counts[mission.State(name)]; n > 0 {
			counts = append(
				counts,
				ui.Plain.Of(", "),
				State(mission.State(name)).Style.Of(fmt.Sprintf("%d %s", n, i18n.Terms(name))),
			)
		}
	}
	if len(counts) == 0 {
		p.Line(`No missions yet. Create one: mision new "NAME"`)
	} else {
		p.Spans(counts[1:]...)
	}
	if len(st.Missions) > 0 {
		p.Spans(ui.Bold.Of("\nMissions"))
		t := r.MissionTable(state.Summarize(st.Missions[:min(len(st.Missions), MaxRows)]), st.Zone)
		t.Indent = "  "
		p.Table(t)
		r.more(len(st.Missions), "mision list")
	}
	r.overview(st)
	p.Spans(ui.Bold.Of("\nTeam"))
	p.Table(teamTable(st.Agents))
	// A block's escalation repeats its reason, so people are shown only that.
	var alerts []state.Alert
	for _, alert := range st.Alerts {
		if n := len(alerts) - 1; n >= 0 && alerts[n].Kind == "blocked" && alert.Kind == status.AlertEscalated &&
			alert.Hint.String() == alerts[n].Hint.String() {
			alerts, alert.Kind = alerts[:n], "blocked, escalated"
		}
		alerts = append(alerts, alert)
	}
	if len(alerts) > 0 {
		p.Spans(ui.Bold.Of("\nAlerts"))
		for _, alert := range alerts[:min(len(alerts), MaxRows)] {
			p.Spans(ui.Yellow.Of("  "+alert.Kind+"  "), ui.Plain.Of(document.OneLine(alert.Message.String())))
			p.Print(ui.Plain.Of("  "))
			p.Hint(alert.Hint.String())
		}
		r.more(len(alerts), "mision status --json")
	}
}

func (r *Renderer) more(total int, command string) {
	if total > MaxRows {
		r.Out.Spans(ui.Dim.Of(fmt.Sprintf("  and %d more: %s", total-MaxRows, command)))
	}
}

func teamTable(team []status.Workload) *ui.Table {
	t := &ui.Table{Indent: "  "}
	for _, w := range team {
		activity, queue, doing := ui.Green.Of("free"), "", ""
		if len(w.Pending) > 0 {
			queue = fmt.Sprintf("%d pending, %d ready", len(w.Pending), len(w.Ready))
		}
		if w.Busy {
			activity = ui.Cyan.Of("busy")
			doing = "on " + strings.Join(w.Working[:min(len(w.Working), 3)], ", ")
		}
		// What is ready comes first.
		next := w.Ready[:min(len(w.Ready), 3)]
		for _, ref := range w.Pending {
			if len(next) < 3 && !slices.Contains(next, ref) {
				next = append(slices.Clone(next), ref)
			}
		}
		if len(next) > 0 {
			doing = strings.TrimPrefix(doing+"; next "+strings.Join(next, ", "), "; ")
		}
		t.Add(ui.Plain.Of(w.Name), activity, ui.Plain.Of(queue), ui.Dim.Of(doing))
	}
	return t
}

// Why prints the reasons why a mission or a subtask is not moving.
func (r *Renderer) Why(why *status.Why) {
	r.Out.Spans(ui.Bold.Of(mission.Ref{Mission: why.Mission, Subtask: why.Subtask}.String()), ui.Plain.Of(" is "),
		State(cmp.Or(why.State, "invalid")))
	for i, cause := range why.Reasons {
		if cause.Subtask != why.Subtask && cause.Subtask != "" {
			cause.Reason = i18n.Textf("%s: %s", cause.Subtask, cause.Reason)
		}
		r.Out.Line("- " + document.OneLine(cause.Reason.String()))
		if last := i == len(why.Reasons)-1; last || why.Reasons[i+1].Hint != cause.Hint {
			r.Out.Hint(cause.Hint.String())
		}
	}
}

// Checkups prints what the doctor found.
func (r *Renderer) Checkups(checks []status.Finding) {
	for _, check := range checks {
		tone := map[status.Health]ui.Style{
			status.Healthy: ui.Green, status.Warning: ui.Yellow, status.Broken: ui.Alarm,
		}[check.Status]
		r.Out.Spans(tone.Of(fmt.Sprintf("%-8s", check.Status)), ui.Bold.Of(fmt.Sprintf("%-11s", check.Name)),
			ui.Plain.Of(document.OneLine(check.Message)))
		if check.Hint != "" {
			r.Out.Print(ui.Plain.Of(fmt.Sprintf("%17s", "")))
			r.Out.Hint(check.Hint)
		}
	}
}
