package schedule

import (
	"fmt"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/state"
)

// NoteHealth starts a partner's cooldown after a failure of its own, each time a longer one. With no reason, it ends
// it.
func NoteHealth(c *state.Store, name, reason string) {
	if reason == "" {
		c.Local.Cooldown(name).Delete()
		return
	}
	cooldown, _ := c.Local.Cooldown(name).Read()
	if !cooldown.Until.After(c.Now()) { // runs that fail together are one failure
		cooldown.Failures++
	}
	cooldown.Until = c.Now().Add(backoff.Exact(firstCooldown, lastCooldown, cooldown.Failures))
	cooldown.Reason = reason
	c.Local.Cooldown(name).Write(cooldown)
}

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
