package web

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

const subtasksPerPage = 100

// A diagnosticView is a diagnostic with the lines around it.
type diagnosticView struct {
	document.Diagnostic
	Lines []live.SourceLine
}

// A subtaskView is a subtask on its mission's page.
type subtaskView struct {
	mission.Subtask
	Who         member
	Ready, Open bool
	// Cancellation is the reason that it was cancelled for, and Whole the files that have all of a long result.
	Cancellation string
	Whole        []fileLink
	Folder       folder
	// Log is the address of the account of its last run.
	Log     string
	Actions []action
}

// A missionHeader is the top of each of a mission's pages. Its mission is nil if the file has never been valid.
type missionHeader struct {
	card
	ID  mission.ID
	Tab string
	// At is the revision that is shown, if it is not the present.
	At string
}

type missionPage struct {
	Heading     missionHeader
	Diagnostics []diagnosticView
	Subtasks    []subtaskView
	Pages       pager
	Alerts      []alertView
	// The Hidden fields say how many more of each there are.
	HiddenDiagnostics, HiddenAlerts, HiddenWaits, HiddenRuns int
	Folder                                                   folder
	// Cancellations has the entries of the history that cancelled the mission, under "", or else its subtasks.
	Cancellations map[mission.SubtaskID]*history.Entry
	Add           []action
	Waits         []status.Reason
	Graph         *graph
	// Tick is the form of the text's boxes, if they can be ticked.
	Tick *action
	// Undrawn is set when there are dependencies, and too many subtasks to draw them.
	Undrawn  bool
	Messages thread
	// HiddenOrders is how many of the coordinator's orders are left out.
	HiddenOrders int
	Members      []string
	// Summary is the description, unless the body starts with it.
	Summary string
	Outputs []runView
	Runs    []metrics.Run
	Costs   []costRow
}

func (f *frame) missionHeader(tab string) (missionHeader, *state.Item, error) {
	h := missionHeader{ID: mission.ID(f.request.PathValue("id")), Tab: tab, At: f.request.URL.Query().Get("at")}
	f.Section = "board"
	f.Title = string(h.ID)
	if h.At != "" {
		m, err := f.ShowAt(f.ctx(), string(h.ID), h.At)
		if err == nil {
			h.card = f.card(m.Mission)
			f.Title = m.Name
		}
		return h, nil, err
	}
	it, err := f.Item(string(h.ID))
	if err != nil {
		return h, nil, err
	}
	h.ID = it.ID()
	if it.Current == nil {
		return h, it, nil
	}
	m, err := f.Show(string(h.ID))
	if err == nil {
		h.card = f.card(m.Mission)
		f.Title = m.Name
		h.Actions = f.actions(it, "")
	}
	return h, it, err
}

func missionDetails(f *frame) (p missionPage, err error) {
	var it *state.Item
	p.Heading, it, err = f.missionHeader("now")
	if err != nil {
		return p, err
	}
	if it != nil {
		var findings document.Diagnostics
		findings, p.HiddenDiagnostics = firstOf(f, "faults", it.Findings, perPanel)
		for _, d := range findings {
			p.Diagnostics = append(p.Diagnostics, diagnosticView{d, f.Around(d)})
		}
	}
	m := p.Heading.Mission.Mission
	if m == nil {
		return p, nil
	}
	p.Graph = newGraph(m, f.Link, func(name string) string { return f.Who(name).Label })
	p.Undrawn = p.Graph == nil &&
		slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool { return len(s.DependsOn) > 0 })
	p.Folder, err = f.folder(it)
	if err == nil && it != nil {
		p.Cancellations, err = f.Cancellations(f.ctx(), it, defaultEntries+len(m.Subtasks))
	}
	if err != nil {
		return p, err
	}
	if !strings.Contains(document.OneLine(m.Body), document.OneLine(m.Description)) {
		p.Summary = m.Description
	}
	var reasons []status.Reason
	if it != nil && !m.AwaitsMerge() { // the heading has where finished work stands
		reasons = f.Reasons(f.ctx(), it)
	}
	p.addSubtasks(f, it, reasons)
	if it == nil {
		return p, nil
	}
	alerts := slices.DeleteFunc(f.Alerts(), func(alert state.Alert) bool {
		return alert.Mission != m.ID || alert.Kind == "invalid" || alert.Merge != nil ||
			!alert.AboutQuestion && slices.Contains(shownBySubtasks, alert.Kind)
	})
	p.Waits = slices.DeleteFunc(reasons, func(r status.Reason) bool {
		return slices.Contains(shownBySubtasks, r.Code) ||
			slices.ContainsFunc(alerts, func(a state.Alert) bool { return a.Kind == r.Code && a.Subtask == r.Subtask })
	})
	p.Waits, p.HiddenWaits = firstOf(f, "waits", p.Waits, perPanel)
	alerts, p.HiddenAlerts = firstOf(f, "alerts", alerts, perPanel)
	p.Alerts = f.alertViews(alerts)
	p.Members = f.members()
	if !it.Invalid() && m.State != mission.Cancelled {
		p.Add = []action{f.action(command.DoAdd, string(m.ID))}
		if !f.ReadOnly {
			p.Tick = new(f.action(doTick, string(m.ID)))
		}
	}
	if err := p.addRuns(f, it); err != nil {
		return p, err
	}
	messages, err := f.Messages(state.MailFilter{Mission: string(m.ID)})
	if err != nil {
		return p, err
	}
	if !f.request.URL.Query().Has("orders") {
		all := len(messages)
		messages = slices.DeleteFunc(messages, func(m state.Message) bool {
			return m.Kind == message.Order && m.From == f.Coordinator()
		})
		p.HiddenOrders = all - len(messages)
	}
	p.Messages, err = f.thread(messages, p.Folder)
	return p, err
}

// shownBySubtasks are the reasons and alerts that the subtasks themselves show, or the top of the page.
var shownBySubtasks = []string{
	"ready", "working", "blocked", "paused", "not-approved", "unconfirmed", status.AlertEscalated,
}

// Cancellation is nil unless the mission is cancelled, and that is on record.
func (p missionPage) Cancellation() *history.Entry {
	if p.Heading.State != mission.Cancelled {
		return nil
	}
	return p.Cancellations[""]
}

// addSubtasks adds the page of subtasks that was asked for. The item is nil for a past version.
func (p *missionPage) addSubtasks(f *frame, it *state.Item, reasons []status.Reason) {
	var subtasks []mission.Subtask
	subtasks, p.Pages = paginate(f, p.Heading.Subtasks, subtasksPerPage)
	for _, sub := range subtasks {
		s := subtaskView{Subtask: sub, Who: f.Who(sub.Assignee), Folder: p.Folder}
		if e := p.Cancellations[sub.ID]; e != nil && sub.State == mission.Cancelled && p.Cancellation() == nil {
			s.Cancellation = e.Body
		}
		for _, name := range runs.Deliveries(sub.Result + sub.Block + sub.LastFailure + sub.Note) {
			s.Whole = append(s.Whole, linkToFile(p.Heading.ID, name))
		}
		if sub.Run != "" && it != nil {
			s.Log = f.URLWith("log", string(sub.ID)) + "#run-" + string(sub.ID)
		}
		s.Ready = slices.ContainsFunc(reasons, func(r status.Reason) bool {
			return r.Subtask == sub.ID && r.Code == "ready"
		})
		if it != nil {
			s.Actions = f.actions(it, sub.ID)
		}
		awaitsPerson := slices.ContainsFunc(s.Actions, func(a action) bool { return a.Primary })
		s.Open = s.Ready || sub.State == mission.InProgress || awaitsPerson
		p.Subtasks = append(p.Subtasks, s)
	}
}
