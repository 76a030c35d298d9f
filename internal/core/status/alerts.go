package status

import (
	"slices"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/estimate"
	"control-mision/internal/rules/filename"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// No alert's text has the present time in it, so a front end can tell a new alert from one that it has announced.

// AlertEscalated is the kind of an alert that the coordinator could not resolve, and has handed to a person.
const AlertEscalated = "escalated"

// idleAttempts is how many times the limit on an attempt a mission may stand still, with work ready, before it is stalled.
const idleAttempts = 24

func alerts(s *state.View, m *mission.Mission, now time.Time) (alerts []state.Alert) {
	owner, _ := s.Member(m.Responsible())
	add := func(kind string, sub mission.SubtaskID, text, hint i18n.Text) {
		alerts = append(alerts, state.Alert{
			Kind: kind, Mission: m.ID, Subtask: sub, For: owner, Message: i18n.Textf("%s: %s",
				mission.Ref{Mission: m.ID, Subtask: sub}, text), Hint: hint,
		})
	}
	move := i18n.Textf("move the date: mision set %s deadline DATE", m.ID)
	switch {
	case m.Deadline.IsZero() || m.Draft || m.Repeat != "":
	case now.After(m.Deadline):
		add("overdue", "", i18n.Textf("it was due on %s", m.Deadline.In(s.Config.Calendar.Zone).Format(time.DateOnly)), move)
	case now.Add(estimate.Remaining(planned(s, m), now)).After(m.Deadline):
		add("at-risk", "", i18n.Textf("by its estimates it will not be done by %s", s.FormatTime(m.Deadline)),
			i18n.Textf("cancel or share out subtasks, or %s", move))
	}
	var chain func(*mission.Subtask) time.Duration
	for i := range m.Subtasks {
		sub := &m.Subtasks[i]
		if sub.Deadline.IsZero() || !sub.State.Open() || m.Draft || m.Repeat != "" {
			continue
		}
		if chain == nil {
			chain = estimate.Chains(m, now)
		}
		move := i18n.Textf("move the date: mision set %s deadline DATE", mission.Ref{Mission: m.ID, Subtask: sub.ID})
		if now.After(sub.Deadline) {
			due := sub.Deadline.In(s.Config.Calendar.Zone).Format(time.DateOnly)
			add("overdue", sub.ID, i18n.Textf("it was due on %s", due), move)
		} else if now.Add(chain(sub)).After(sub.Deadline) {
			add("at-risk", sub.ID, i18n.Textf("by its estimates it will not be done by %s", s.FormatTime(sub.Deadline)), move)
		}
	}
	working, ready := m.Count(mission.InProgress) > 0, false
	for _, why := range Obstacles(s, m, nil) {
		switch why.Code {
		case "blocked", "paused":
			add("blocked", why.Subtask, why.Reason, why.Hint)
		case "unknown-dependency", "cancelled-dependency", "cycle", "unconfirmed", "no-subtasks", "stalled", AlertEscalated:
			add(why.Code, why.Subtask, why.Reason, why.Hint)
		case "ready":
			ready = true
		}
	}
	if last := lastMove(m); ready && !working && !last.IsZero() && now.Sub(last) > idleAttempts*s.Config.Timeouts.Attempt {
		add("stalled", "", i18n.Textf("work is ready, and nothing has moved since %s", s.FormatTime(last)),
			i18n.Textf("see who is to take it: mision why %s", m.ID))
	}
	return alerts
}

// planned gives a mission that is not decomposed yet the phases that it would get.
func planned(s *state.View, m *mission.Mission) *mission.Mission {
	if t := s.Workflow(m.Workflow); t != nil && m.State == mission.Pending && len(m.Subtasks) == 0 && !m.HasChecklist() {
		return &mission.Mission{ID: m.ID, Subtasks: t.Phases}
	}
	return m
}

func lastMove(m *mission.Mission) time.Time {
	last := m.StartedAt
	for i := range m.Subtasks {
		sub := &m.Subtasks[i]
		for _, t := range []time.Time{sub.StartedAt, sub.BlockedAt, sub.CompletedAt, sub.CancelledAt, sub.RetryAt} {
			if t.After(last) {
				last = t
			}
		}
	}
	return last
}

func replyHint(q *message.Message) i18n.Text {
	return i18n.Textf(`answer it: mision msg reply %s "…"`, q.ID)
}

// questionAlerts are about the questions that have been escalated.
func questionAlerts(s *state.View) (alerts []state.Alert, err error) {
	boxes, err := s.Mailboxes()
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			if wait.Escalation == nil {
				continue
			}
			q, topic := wait.Question, ""
			if box.Mission != nil {
				topic = mission.Ref{Mission: q.Mission, Subtask: q.Subtask}.String() + ": "
			}
			owner := s.EscalatedTo(box, q)
			alerts = append(alerts, state.Alert{
				Kind: AlertEscalated, Mission: q.Mission, Subtask: q.Subtask, For: owner, AboutQuestion: true, Question: q.ID,
				Message: i18n.Textf("%s%s has not answered %s: %s", topic, q.To, q.From, q.Gist()), Hint: replyHint(q),
			})
		}
	}
	return alerts, err
}

// copyAlerts name the copies that a syncing service has left, since each may hold an edit that is in no other file.
func copyAlerts(s *state.View) (alerts []state.Alert) {
	problems := slices.Concat(s.Skipped, s.Strays)
	boxes, _ := s.Mailboxes() // mailProblems reports what cannot be read
	for _, box := range boxes {
		problems = append(problems, box.Warnings...)
	}
	for _, problem := range problems {
		if problem.Code == filename.CodeCopy {
			alerts = append(alerts, state.Alert{
				Kind: string(problem.Code), Message: i18n.Textf("%s: %s", problem.Path, problem.Message), Hint: problem.Hint,
			})
		}
	}
	return alerts
}

func workerAlerts(s *state.View) []state.Alert {
	if roll, _ := schedule.KnownWorkers(s); !roll.Full() {
		trouble := roll.Problem()
		return []state.Alert{{Kind: "workers", Message: trouble.Message, Hint: trouble.Hint}}
	}
	return nil
}
