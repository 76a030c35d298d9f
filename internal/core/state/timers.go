package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/localdata"
	"control-mision/internal/rules/mission"
)

// Timers are what follows from the clock alone: the timeout of a claim, the reminder and the escalation of a
// question, and the next mission of a recurring one. Each says that something has not happened, which a clone
// knows only up to its last fetch. So with a remote, a timer fires only after a fetch that began once it was due.

// fetchLife is how long a fetch counts as fresh. After that, another clone may have acted on the same timers.
const fetchLife = 2 * time.Minute

// NoteFetched records that the branch has all that the remote had at a time.
func (c *Store) NoteFetched(asked time.Time) {
	asked = asked.Round(0) // the monotonic clock stops while a laptop sleeps
	c.fetched.Store(&asked)
}

// TimerHorizon is the time up to which timers may fire. It is zero if none may.
func (s *View) TimerHorizon(now time.Time) time.Time {
	if s.Config.Remote == "" {
		return now
	}
	fetched := s.Store.fetched.Load()
	if fetched == nil || s.Store.Now().Sub(*fetched).Abs() > fetchLife {
		return time.Time{}
	}
	return Earliest(*fetched, now)
}

// HeldTimers describes the timers that are due, and wait for a fetch.
func (s *View) HeldTimers(now time.Time) ([]string, error) {
	if s.Config.Remote == "" {
		return nil, nil
	}
	horizon := s.TimerHorizon(now)
	var held []string
	for _, it := range s.Items {
		if it.Current == nil || it.Invalid() {
			continue
		}
		for _, sub := range s.HeldTimeouts(it.Current, horizon, now) {
			held = append(held, fmt.Sprintf("the timeout of %s/%s", it.ID(), sub))
		}
		periods, _ := s.Periods(it.Current, now)
		if len(periods) > 0 && periods[len(periods)-1].After(horizon) {
			held = append(held, fmt.Sprintf("the next mission of %s", it.ID()))
		}
	}
	boxes, err := s.Mailboxes()
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			if between(horizon, wait.Due(s.Config.Timeouts.Reply), now) {
				held = append(held, fmt.Sprintf("the unanswered question %s", wait.Question.ID))
			}
		}
	}
	return held, err
}

// HeldTimeouts lists the subtasks whose claims ran out after the horizon.
func (s *View) HeldTimeouts(m *mission.Mission, horizon, now time.Time) (held []mission.SubtaskID) {
	for i := 0; m.Active() && !m.Draft && i < len(m.Subtasks); i++ {
		if between(horizon, s.ClaimExpiry(&m.Subtasks[i]), now) {
			held = append(held, m.Subtasks[i].ID)
		}
	}
	return held
}

func between(horizon, due, now time.Time) bool { return due.After(horizon) && !due.After(now) }

// TimersAlert is the alert for timers that wait for a fetch. It is nil if there are none.
func TimersAlert(s *View, held []string) *Alert {
	if len(held) == 0 {
		return nil
	}
	slices.Sort(held)
	list := document.Shorten(strings.Join(held, "; "), 300)
	return &Alert{
		Kind:    "waiting-for-fetch",
		Message: i18n.Textf("timers wait for a fetch from %s: %s", s.Config.Remote, list),
		Hint:    `another clone may have dealt with them; "mision sync" fetches, or says why it cannot`,
	}
}

// TimerAlerts returns TimersAlert, unless a daemon that reaches the remote is about to fetch.
func (c *Store) TimerAlerts(s *View) ([]Alert, error) {
	_, outOfSync := c.Local.Trouble(localdata.TroubleSync).Read()
	if c.Workspace.Daemon() != nil && !outOfSync {
		return nil, nil
	}
	held, err := s.HeldTimers(c.Now())
	if alert := TimersAlert(s, held); alert != nil {
		return []Alert{*alert}, err
	}
	return nil, err
}
