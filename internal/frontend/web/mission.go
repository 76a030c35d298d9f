package web

import (
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

const (
	subtasksPerPage = 100
	maxMessages     = 50
)

// A diagnosticView is a diagnostic with the lines around it.
type diagnosticView struct {
	document.Diagnostic
	Lines []live.SourceLine
}

// A subtaskView is a subtask on its mission's page.
type subtaskView struct {
	mission.Subtask
	Ready, Open bool
	Actions     []action
}

// A messageView is a message on a page.
type messageView struct {
	state.Message
	Fields []message.Field
	Mine   bool
	Reply  []action
}

// messageViews shows the newest of some messages.
func (f *frame) messageViews(messages []state.Message) (views []messageView) {
	for _, m := range messages[max(0, len(messages)-maxMessages):] {
		view := messageView{Message: m, Mine: m.From == f.User}
		view.Fields = slices.DeleteFunc(m.Fields(), func(field message.Field) bool { return *field.Value == "" })
		if m.Unread && !view.Mine && (m.Kind == message.Question || m.Kind == message.Report) {
			view.Reply = []action{f.action(command.DoReply, string(m.ID))}
		}
		views = append(views, view)
	}
	return views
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
	// NextPage is the number of the page with more subtasks, if there is one.
	NextPage int
	Add      []action
	Waits    []status.Reason
	Graph    *graph
	Messages []messageView
	// HiddenOrders is how many of the coordinator's orders are left out.
	HiddenOrders int
	Members      []string
	// Summary is the description, unless the body starts with it.
	Summary string
	Outputs []runOutput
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
		for _, d := range it.Findings[:min(len(it.Findings), perPanel)] {
			p.Diagnostics = append(p.Diagnostics, diagnosticView{d, f.Around(d)})
		}
	}
	m := p.Heading.Mission.Mission
	if m == nil {
		return p, nil
	}
	p.Graph = newGraph(m)
	if !strings.Contains(document.OneLine(m.Body), document.OneLine(m.Description)) {
		p.Summary = m.Description
	}
	var reasons []status.Reason
	if it != nil {
		reasons = f.Reasons(f.ctx(), it)
	}
	p.addSubtasks(f, it, reasons)
	if it == nil {
		return p, nil
	}
	// The subtasks themselves show these reasons.
	p.Waits = slices.DeleteFunc(reasons, func(r status.Reason) bool {
		return slices.Contains([]string{
			"ready", "working", "blocked", "paused", "not-approved", "unconfirmed", status.AlertEscalated,
		}, r.Code)
	})
	p.Waits = p.Waits[:min(len(p.Waits), perPanel)]
	p.Members = f.members()
	if !it.Invalid() && m.State != mission.Cancelled {
		p.Add = []action{f.action(command.DoAdd, string(m.ID))}
	}
	if err := p.addRuns(f, m); err != nil {
		return p, err
	}
	messages, err := f.Messages(state.MailFilter{Mission: string(m.ID)})
	if !f.request.URL.Query().Has("orders") {
		all := len(messages)
		messages = slices.DeleteFunc(messages, func(m state.Message) bool {
			return m.Kind == message.Order && m.From == f.Coordinator()
		})
		p.HiddenOrders = all - len(messages)
	}
	p.Messages = f.messageViews(messages)
	return p, err
}

// addSubtasks adds the page of subtasks that was asked for. The item is nil for a past version.
func (p *missionPage) addSubtasks(f *frame, it *state.Item, reasons []status.Reason) {
	number, _ := strconv.Atoi(f.request.URL.Query().Get("page")) // anything else is the first page
	number = min(max(number, 1), mission.MaxSubtasks)
	subtasks := p.Heading.Subtasks
	subtasks = subtasks[min((number-1)*subtasksPerPage, len(subtasks)):]
	if len(subtasks) > subtasksPerPage {
		subtasks = subtasks[:subtasksPerPage]
		p.NextPage = number + 1
	}
	for _, sub := range subtasks {
		s := subtaskView{Subtask: sub}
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
