package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
)

// A Writer makes pages in a workspace's language and time zone.
type Writer struct{ *mission.Rules }

// An Event is one thing that happened to a mission, with the reason that its commit gave.
type Event struct {
	Time    time.Time         `json:"time"`
	Mission mission.ID        `json:"mission"`
	Subtask mission.SubtaskID `json:"subtask,omitempty"`
	Event   mission.Event     `json:"event"`
	From    mission.State     `json:"-"`
	To      mission.State     `json:"-"`
	Actor   string            `json:"actor"`
	Reason  string            `json:"reason"`
}

func (w Writer) page(title, notice string, sections ...Section) Page {
	return Page{w.Config.Language, title,
		notice + w.Localize(" Times are in %s.", w.Config.Calendar.Zone.String()), sections}
}

func (w Writer) formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(w.Config.Calendar.Zone).Format("2006-01-02 15:04")
}

// section starts a section from a heading of the form "Title" or, for a table, "Title: Column, Column".
func (w Writer) section(heading i18n.Text) Section {
	title, header, _ := strings.Cut(heading.In(w.Config.Language), ": ")
	return Section{Title: title, Header: strings.Split(header, ", "), Empty: w.Localize("None.")}
}

func (s *Section) add(cells ...string) { s.Rows = append(s.Rows, cells) }

func duration(s mission.Status) string {
	if s.StartedAt.IsZero() || s.CompletedAt.Before(s.StartedAt) {
		return ""
	}
	return mission.FormatDuration(s.CompletedAt.Sub(s.StartedAt))
}

func (w Writer) costs(heading i18n.Text, costs []metrics.Cost) Section {
	s := w.section(heading)
	total := metrics.Cost{Name: "Total"}
	s.Empty = w.Localize("No spending is on record.")
	for _, c := range costs {
		total.Runs += c.Runs
		total.Tokens += c.Tokens
		total.USD += c.USD
	}
	if len(costs) > 1 {
		costs = append(slices.Clone(costs), total)
	}
	for _, c := range costs {
		s.add(c.Name, strconv.Itoa(c.Runs), strconv.FormatInt(c.Tokens, 10), strconv.FormatFloat(c.USD, 'f', 2, 64))
	}
	return s
}

// eventNames has the events that a report can show without a change of state.
var eventNames = map[mission.Event]i18n.Text{
	mission.Create: "report|create", mission.Decompose: "report|decompose", mission.Assign: "report|assign",
	mission.Decide: "report|decide", mission.Escalate: "report|escalate", mission.Block: "report|block",
	mission.Unblock: "report|unblock", mission.Retry: "report|retry",
}

func (w Writer) event(e mission.Event) string {
	return cmp.Or(eventNames[e].In(w.Config.Language), string(e))
}

// maxEvents keeps the report of a very long mission readable. The log has the rest.
const maxEvents = 500

// Summary is the final report of a mission, from its events, oldest first.
func (w Writer) Summary(m *mission.Mission, events []Event, runs []metrics.Run) Page {
	owner, _ := w.Member(m.Responsible())
	goal := w.section("Goal")
	goal.Paragraphs = []string{cmp.Or(m.Description, m.Name)}
	goal.List = []string{w.Localize("Mission: %s", m.ID),
		w.Localize("Priority: %s", m.Priority), w.Localize("Owner: %s", owner)}
	if !m.Deadline.IsZero() {
		goal.List = append(goal.List, w.Localize("Deadline: %s", w.formatTime(m.Deadline)))
	}
	// Someone may tick off a subtask that was never started, and that was not theirs.
	completedBy := map[mission.SubtaskID]string{}
	for _, e := range events {
		if e.Event == mission.Complete && e.Actor != w.Coordinator() {
			completedBy[e.Subtask] = e.Actor
		}
	}
	results := w.section("Results: Subtask, Name, Who, State, Estimate, Took, Result")
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		who, _ := w.Member(cmp.Or(s.StartedBy, completedBy[s.ID], s.Assignee))
		results.add(string(s.ID), s.Name, who, w.Spell(s.State.Terms()), s.Estimate, duration(s.Status), s.Result)
	}
	timeline := w.section("Timeline: When, Who, Subtask, What")
	decisions := w.section("Decisions and blocks: When, Who, Subtask, What, Reason")
	for _, e := range events {
		what := w.event(e.Event)
		if e.From != "" && e.To != "" {
			what = w.Localize("%s → %s", e.From, e.To)
		}
		if e.To != "" || e.Event == mission.Decompose || e.Event == mission.Assign {
			timeline.add(w.formatTime(e.Time), e.Actor, string(e.Subtask), what)
		}
		// A mission's block that only follows a subtask's says nothing new.
		follows := e.Subtask == "" && e.Actor == w.Coordinator() && (e.Event == mission.Block || e.Event == mission.Unblock)
		if slices.Contains([]mission.Event{mission.Decide, mission.Escalate, mission.Block, mission.Unblock, mission.Retry},
			e.Event) && !follows {
			decisions.add(w.formatTime(e.Time), e.Actor, string(e.Subtask), w.event(e.Event), e.Reason)
		}
	}
	for _, s := range []*Section{&timeline, &decisions} {
		if len(s.Rows) > maxEvents {
			s.Paragraphs = []string{w.Localize("The last %d of %d. For all: mision log %s", maxEvents, len(s.Rows), m.ID)}
			s.Rows = s.Rows[len(s.Rows)-maxEvents:]
		}
	}
	return w.page(w.Localize("Report: %s", m.Name), w.Localize("Generated by mision when the mission was completed."),
		goal, timeline, results, decisions,
		w.costs("Cost: Partner, Runs, Tokens, USD", metrics.Costs(runs, metrics.ByPartner)))
}

// Profile is an agent's page, with its metrics.
func (w Writer) Profile(a *agent.Agent, figures *metrics.Metrics) Page {
	list := func(heading i18n.Text, items []string) Section {
		s := w.section(heading)
		s.List = items
		return s
	}
	role := list("Role",
		[]string{w.Localize("System name: %s", a.Name), w.Localize("Type: %s", a.Kind)})
	role.Paragraphs = slices.DeleteFunc([]string{a.Description, a.Character}, func(text string) bool { return text == "" })
	for _, work := range a.Handles {
		role.List = append(role.List, w.Localize("Handles: %s", work))
	}
	numbers := w.section("Metrics: Type, Timed, Mean, Median, p90")
	numbers.Empty = w.Localize("The history has no work of its yet.")
	for _, l := range figures.Load {
		numbers.List = append(numbers.List,
			w.Localize("Subtasks completed: %d. Open: %d. Time at work: %s.", l.Completed, l.Open(), l.Worked))
	}
	for _, b := range figures.Blocks {
		numbers.List = append(numbers.List, w.Localize("Blocked: %d of %d (%.0f%%). Retries: %d.",
			b.Blocked, b.Tasks, 100*b.Rate, b.Retries))
	}
	for _, e := range figures.Estimates {
		numbers.List = append(numbers.List, w.Localize("In %s, %s against %s estimated (subtasks: %d).",
			i18n.Terms(e.Type), e.Actual, e.Estimated, e.Count))
	}
	for _, r := range figures.Resolution {
		if r.Count > 0 {
			numbers.add(w.Spell(i18n.Terms(r.Type)), strconv.Itoa(r.Count), r.Mean.String(), r.Median.String(), r.P90.String())
		}
	}
	return Page{
		w.Config.Language, cmp.Or(a.DisplayName, a.Name),
		w.Localize(`Generated by "mision docs", from its SKILL.md and the history.`),
		[]Section{
			role, list("Capabilities", a.Capabilities), list("Limits", a.Limitations),
			list("Protocols", a.Protocols), numbers,
		},
	}
}
