package mission

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// VersionOf is a digest of what a decision on the mission, or on one of its subtasks, rests on. Work on other subtasks
// leaves it as it is, so a person can decide while agents go on.
func (m *Mission) VersionOf(sub SubtaskID) string {
	sum := sha256.New()
	digest := json.NewEncoder(sum) // a mission is plain data, and a hash takes any write
	switch {
	case sub != "":
		_ = digest.Encode(m.Subtask(sub))
	case m.State == Pending: // an approval is of all that it says
		_ = digest.Encode(m)
		_ = digest.Encode(m.Body)
	default:
		_ = digest.Encode(m.Status)
		for _, s := range m.Subtasks {
			if s.State == Blocked {
				_ = digest.Encode(s.Status)
			}
		}
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}
