package localdata

import (
	"time"
)

// A Cooldown is a time for which a partner that failed gets no runs.
type Cooldown struct {
	Until time.Time
	// Failures counts those since the partner last worked.
	Failures int
	Reason   string
}

// Cooldown is a partner's last cooldown. A partner with none is well.
func (d Dir) Cooldown(partner string) Note[Cooldown] {
	return Note[Cooldown]{d.Path("resting", partner+".json")}
}
