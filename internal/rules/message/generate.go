package message

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/contest"
	"control-mision/internal/rules/mission"
)

// A Desk writes the messages that the rules cause. Their ids and texts depend only on the cause and the time, so every
// clone generates the same files.
type Desk struct {
	*mission.Rules
	At time.Time
}

// stamp gives a message its time, and an id made from its cause.
func (d Desk) stamp(m *Message, label string, cause ...string) *Message {
	m.SentAt = d.At.UTC().Truncate(time.Second)
	m.ID = Name(m.SentAt, m.From, d.suffix(label, append(cause, string(m.Mission), string(m.Subtask))...))
	return m
}

// started reports whether work on a mission is under way. It goes by the start time, so that an approval is seen once,
// whether it came from a command, an edit or a merge.
func started(m *mission.Mission) bool {
	return m != nil && m.Active() && !m.Draft && !m.StartedAt.IsZero()
}

// maxOrders is the most orders that one change generates. Past it, each assignee gets one combined order.
const maxOrders = 50

// Orders returns an order for each assignment that is new between two versions of a mission. The first may be nil.
func (d Desk) Orders(before, after *mission.Mission) []*Message { return d.Owed(before, after, nil) }

// Owed is Orders without those that were sent already.
func (d Desk) Owed(before, after *mission.Mission, sent []*Message) []*Message {
	had := map[mission.SubtaskID]string{}
	if before != nil && before.Repeat == "" && !before.Draft && !before.StartedAt.IsZero() {
		for i := range before.Subtasks {
			had[before.Subtasks[i].ID] = before.Subtasks[i].Assignee
		}
	}
	ordered := d.ordered(sent)
	orders := d.orders(after, func(sub mission.SubtaskID, to string) bool {
		return d.isMember(had[sub], to) || ordered[assignment{sub, to}]
	})
	if len(orders) > maxOrders {
		return d.combineOrders(after, orders)
	}
	return orders
}

// Missing returns the orders that a mission's messages lack.
func (d Desk) Missing(m *mission.Mission, messages []*Message) []*Message {
	ordered := d.ordered(messages)
	return d.orders(m, func(sub mission.SubtaskID, to string) bool { return ordered[assignment{sub, to}] })
}

// An assignment is a subtask, and the member who is to do it.
type assignment struct {
	subtask mission.SubtaskID
	to      string
}

// ordered is the set of the assignments that have an order among some messages.
func (d Desk) ordered(messages []*Message) map[assignment]bool {
	ordered := map[assignment]bool{}
	for _, m := range messages {
		if m.Kind != Order {
			continue
		}
		to, _ := d.Member(m.To)
		for _, sub := range m.orderedSubtasks() {
			ordered[assignment{sub, to}] = true
		}
	}
	return ordered
}

// isMember reports whether a name, as it was typed, is a member's.
func (d Desk) isMember(typed, member string) bool {
	if typed != "" && typed != member {
		typed, _ = d.Member(typed)
	}
	return typed == member
}

// orders returns one for each open assignment that was not given yet, except the coordinator's.
func (d Desk) orders(m *mission.Mission, given func(mission.SubtaskID, string) bool) (orders []*Message) {
	if !started(m) {
		return nil
	}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if !s.State.Open() || s.Assignee == "" {
			continue
		}
		if to, known := d.Member(s.Assignee); known && !given(s.ID, to) && to != d.Coordinator() {
			orders = append(orders, d.order(m, s, to))
		}
	}
	return orders
}

// context describes a mission in a few sentences.
func (d Desk) context(m *mission.Mission) string {
	text := d.Localize("Mission %s, of priority %s: %s", m.ID, m.Priority,
		sentence(m.Name))
	if m.Description != "" {
		text += " " + sentence(document.Shorten(m.Description, 500))
	}
	if !m.Deadline.IsZero() {
		text += d.Localize(" Due: %s.", m.Deadline.Format(time.RFC3339))
	}
	return text
}

// sentence shortens a text, and ends it with a full stop if it has none.
func sentence(text string) string {
	text = strings.TrimSpace(document.Shorten(text, 2000))
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}

func (d Desk) order(m *mission.Mission, s *mission.Subtask, to string) *Message {
	context := d.context(m)
	if len(s.DependsOn) > 0 {
		context += " " + d.Localize("It builds on the result of: %s", sentence(strings.Join(s.DependsOn, ", ")))
	}
	if s.LastFailure != "" {
		context += " " + d.Localize("The last attempt failed: %s", sentence(s.LastFailure))
	}
	if s.Note != "" {
		context += " " + d.Localize("Note: %s", sentence(s.Note))
	}
	expectation := sentence(s.Name)
	if s.Description != "" {
		expectation += " " + sentence(s.Description)
	}
	if criteria := strings.Join(s.Criteria, "; "); criteria != "" {
		expectation += " " + d.Localize("It must hold that: %s", sentence(criteria))
	}
	if s.Estimate != "" {
		expectation += " " + d.Localize("Estimate: %s", sentence(s.Estimate))
	}
	return d.stamp(&Message{
		Mission: m.ID, Subtask: s.ID, From: d.Coordinator(), To: to, Kind: Order, Context: context, Expectation: expectation,
	}, "orden", to)
}

// combineOrders makes one order for each assignee, with a list of its subtasks.
func (d Desk) combineOrders(m *mission.Mission, each []*Message) (orders []*Message) {
	lists := map[string][]string{}
	for _, o := range each {
		if lists[o.To] == nil {
			orders = append(orders, d.stamp(&Message{
				Mission: m.ID, From: o.From, To: o.To, Kind: Order, Context: d.context(m),
				Expectation: d.Localize("Complete the subtasks in the list."),
			}, combinedLabel, o.To))
		}
		lists[o.To] = append(lists[o.To], "- "+string(o.Subtask)+"\n")
	}
	for _, o := range orders {
		o.Body = strings.Join(lists[o.To], "")
	}
	return orders
}

const combinedLabel = "ordenes"

// orderedSubtasks lists the subtask of an order and, if it is a combined one, those in its list.
func (m *Message) orderedSubtasks() []mission.SubtaskID {
	subtasks := []mission.SubtaskID{m.Subtask}
	labelled := func(label string) bool { return strings.Contains(string(m.ID), "-"+label+"-") }
	if !labelled(combinedLabel) && !labelled(i18n.Terms(combinedLabel).In(i18n.English)) {
		return subtasks
	}
	for line := range strings.Lines(m.Body) {
		if id, listed := strings.CutPrefix(strings.TrimSpace(line), "- "); listed {
			subtasks = append(subtasks, mission.SubtaskID(id))
		}
	}
	return subtasks
}

// Reports returns a report for each block that is new between two versions of a mission. If blocker is empty, each is
// from whoever had the subtask.
func (d Desk) Reports(before, after *mission.Mission, blocker string) (reports []*Message) {
	if !started(after) || before == nil {
		return nil
	}
	paused := func(m *mission.Mission) bool { return m.Block != "" && !m.BlockedAt.IsZero() }
	if paused(after) && !paused(before) {
		reports = append(reports, d.stamp(&Message{
			Mission: after.ID, From: cmp.Or(blocker, after.Responsible(), d.Coordinator()), To: d.Coordinator(), Kind: Report,
			Body:  d.context(after),
			State: d.progress(after), Block: after.Block,
			Request: d.Localize("Hand out none of its work until it is unblocked."),
		}, "pausa"))
	}
	for i := range after.Subtasks {
		s := &after.Subtasks[i]
		if s.State != mission.Blocked || s.BlockedAt.IsZero() {
			continue
		}
		if old := before.Subtask(s.ID); old == nil || old.BlockedAt.IsZero() || before.StartedAt.IsZero() {
			from, _ := d.Member(cmp.Or(blocker, s.StartedBy, s.Assignee, d.Coordinator()))
			reports = append(reports, d.stamp(d.report(after, s, from, d.Coordinator()), "bloqueo"))
		}
	}
	return reports
}

func (d Desk) progress(m *mission.Mission) string {
	done, total := m.Progress()
	return d.Localize("blocked; the mission has done %d of %d subtasks", done, total)
}

func (d Desk) report(m *mission.Mission, s *mission.Subtask, from, to string) *Message {
	request := map[mission.BlockKind]string{
		mission.Architectural: d.Localize("A decision on the architecture."),
		mission.OwnFailure:    d.Localize("That another agent take it."),
	}[s.BlockKind]
	return &Message{
		Mission: m.ID, Subtask: s.ID, From: from, To: to, Kind: Report, State: d.progress(m),
		Block:   cmp.Or(s.Block, d.Localize("No reason was given.")),
		Request: cmp.Or(request, d.Localize("Resolve the block, or change the plan.")),
		Body: d.context(m) + "\n\n" + d.Localize("Subtask: %s",
			strings.TrimSpace(sentence(s.Name)+" "+sentence(s.Description))),
	}
}

// Escalation tells a mission's owner of a block that the coordinator cannot resolve.
func (d Desk) Escalation(m *mission.Mission, s *mission.Subtask, to string) *Message {
	report := d.report(m, s, d.Coordinator(), to)
	report.Request = d.Localize("I cannot resolve it. When it is resolved: %s",
		fmt.Sprintf(`mision task unblock %s --note "…"`, mission.Ref{Mission: m.ID, Subtask: s.ID}))
	return d.stamp(report, "escalado")
}

// Ruling says which of two missions gets an agent first. It goes in the folder of the mission that waits, where it
// records that the contest is decided.
func (d Desk) Ruling(c contest.Contest) *Message {
	d.At = c.Second.StartedAt
	if c.First.StartedAt.After(d.At) {
		d.At = c.First.StartedAt
	}
	return d.stamp(&Message{
		Mission: c.Second.ID, From: d.Coordinator(), To: c.Agent, Kind: Decision,
		Body: d.Localize("%s and %s both need %s. %[1]s goes first: %[4]s.", c.First.ID, c.Second.ID, c.Agent, c.Why()),
	}, "prioridad", string(c.First.ID))
}

// SameCause reports whether two generated messages have the same cause, whenever each was written.
func SameCause(a, b *Message) bool {
	const hash = len("-01234567")
	return len(a.ID) > hash && strings.HasSuffix(string(b.ID), string(a.ID[len(a.ID)-hash:]))
}
