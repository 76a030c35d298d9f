package schedule

import (
	"fmt"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/state"
)

// StartCooldown leaves a partner alone after a failure of its own. That is until resetsAt, if the partner has said when
// its limit ends, and otherwise for longer after each failure.
func StartCooldown(c *state.Store, name, reason string, resetsAt time.Time) {
	now := c.Now()
	cooldown, _ := c.Local.Cooldown(name).Read()
	if !cooldown.Until.After(now) { // runs that fail together are one failure
		cooldown.Failures++
	}
	switch {
	case resetsAt.After(now):
		cooldown.Until = state.Earliest(resetsAt, now.Add(longestLimit))
	case !cooldown.Until.After(now):
		cooldown.Until = now.Add(backoff.Exact(firstCooldown, lastCooldown, cooldown.Failures))
	}
	cooldown.Reason = reason
	c.Local.Cooldown(name).Write(cooldown)
}

// EndCooldown records that a partner works.
func EndCooldown(c *state.Store, name string) { c.Local.Cooldown(name).Delete() }

// Unavailable says why each enabled partner that cannot work now cannot, and when the first cooldown ends.
func Unavailable(s *state.View) (reasons map[string]string, again time.Time) {
	reasons = map[string]string{}
	for _, p := range s.Partners {
		if !p.Enabled || !p.Kind.Runs() {
			continue
		}
		if err := checkAvailable(s, p); err != nil {
			reasons[p.Name] = err.Error()
		} else if r, _ := s.Store.Local.Cooldown(p.Name).Read(); r.Until.After(s.Store.Now()) {
			reasons[p.Name] = fmt.Sprintf("%s (it is left alone until %s)",
				r.Reason, s.FormatTime(r.Until))
			again = state.Earliest(again, r.Until)
		}
	}
	return reasons, again
}

// The bounds of a partner's cooldown.
const firstCooldown, lastCooldown = 2 * time.Minute, 6 * time.Hour

// longestLimit bounds a stated reset, which may have been misread. No plan counts usage over more than a month.
const longestLimit = 31 * 24 * time.Hour
