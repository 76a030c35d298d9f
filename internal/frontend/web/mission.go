package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

const (
	subtasksPerPage = 100
	lettersShown    = 50
)

// A fault is a diagnostic with its place in the file.
type fault struct {
	document.Diagnostic
	Lines []control.SourceLine
}

// A step is a subtask on its mission's page.
type step struct {
	mission.Subtask
	Ready, Open bool
	Actions     []action
}

// A letter is a message on a page.
type letter struct {
	control.Message
	Fields []message.Field
	Mine   bool
	Reply  []action
}

func (f *frame) letters(messages []control.Message) (letters []letter) {
	for _, m := range messages[max(0, len(messages)-lettersShown):] {
		l := letter{
			Message: m, Mine: m.From == f.Me, Fields: slices.DeleteFunc(m.Fields(), func(field message.Field) bool {
				return *field.Value == ""
			}),
		}
		if m.Unread && !l.Mine && (m.Kind == message.Question || m.Kind == message.Report) {
			l.Reply = []action{f.action(control.DoReply, string(m.ID))}
		}
		letters = append(letters, l)
	}
	return letters
}

// A heading is the top of each of a mission's pages. Its mission is nil if the file has never been valid.
type heading struct {
	card
	ID  mission.ID
	Tab string
	// At is the revision that is shown, if it is not the present.
	At string
}

type missionPage struct {
	Heading heading
	Faults  []fault
	Steps   []step
	// Later is the number of the page with the next subtasks, if there is one.
	Later   int
	Add     []action
	Waits   []control.Reason
	Graph   *graph
	Letters []letter
	// Orders is how many of the coordinator's orders are left out.
	Orders  int
	Members []string
	// Summary is the description, unless the body starts with it.
	Summary string
	Outputs []output
	Bills   []bill
}

func (f *frame) heading(tab string) (heading, *control.Item, error) {
	h := heading{ID: mission.ID(f.request.PathValue("id")), Tab: tab, At: f.request.URL.Query().Get("at")}
	f.Section, f.Title = "board", string(h.ID)
	if h.At != "" {
		m, err := f.ShowAt(f.ctx(), string(h.ID), h.At)
		if err == nil {
			h.card, f.Title = f.card(m.Mission), m.Name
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
		h.card, f.Title = f.card(m.Mission), m.Name
		h.Actions = f.actions(it, "")
	}
	return h, it, err
}

func missionNow(f *frame) (p missionPage, err error) {
	var it *control.Item
	p.Heading, it, err = f.heading("now")
	if err != nil {
		return p, err
	}
	for i := 0; it != nil && i < min(len(it.Findings), perPanel); i++ {
		p.Faults = append(p.Faults, fault{it.Findings[i], f.Around(it.Findings[i])})
	}
	m := p.Heading.Mission.Mission
	if m == nil {
		return p, nil
	}
	p.Graph = draw(m)
	if !strings.Contains(document.OneLine(m.Body), document.OneLine(m.Description)) {
		p.Summary = m.Description
	}
	var reasons []control.Reason
	if it != nil {
		reasons = f.Reasons(it)
	}
	number, _ := strconv.Atoi(f.request.URL.Query().Get("page")) // what is no number is the first
	number = min(max(number, 1), mission.MaxSubtasks)
	subtasks := m.Subtasks[min((number-1)*subtasksPerPage, len(m.Subtasks)):]
	if len(subtasks) > subtasksPerPage {
		subtasks, p.Later = subtasks[:subtasksPerPage], number+1
	}
	for _, sub := range subtasks {
		s := step{
			Subtask: sub, Ready: slices.ContainsFunc(reasons, func(r control.Reason) bool {
				return r.Subtask == sub.ID && r.Code == "ready"
			}),
		}
		if it != nil {
			s.Actions = f.actions(it, sub.ID)
		}
		s.Open = s.Ready || sub.State == mission.InProgress || slices.ContainsFunc(s.Actions, func(a action) bool {
			return a.Chief
		})
		p.Steps = append(p.Steps, s)
	}
	if it == nil {
		return p, nil
	}
	// The rest are plain from the subtasks themselves.
	p.Waits = slices.DeleteFunc(reasons, func(r control.Reason) bool {
		return slices.Contains([]string{
			"ready", "working", "blocked", "paused", "not-approved", "unconfirmed", control.AlertEscalated,
		}, r.Code)
	})
	p.Waits, p.Members = p.Waits[:min(len(p.Waits), perPanel)], f.members()
	if !it.Invalid() && m.State != mission.Cancelled {
		p.Add = []action{f.action(control.DoAdd, string(m.ID))}
	}
	if err := p.runs(f, m); err != nil {
		return p, err
	}
	messages, err := f.Messages(control.MailFilter{Mission: string(m.ID)})
	if all := len(messages); !f.request.URL.Query().Has("orders") {
		messages = slices.DeleteFunc(messages, func(m control.Message) bool {
			return m.Kind == message.Order && m.From == f.Coordinator()
		})
		p.Orders = all - len(messages)
	}
	p.Letters = f.letters(messages)
	return p, err
}

func limitOf(f *frame, fallback, most int) int {
	limit, _ := strconv.Atoi(f.request.URL.Query().Get("limit")) // what is no number is the default
	return min(cmp.Or(max(limit, 0), fallback), most)
}
