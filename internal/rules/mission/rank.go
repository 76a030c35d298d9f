package mission

import (
	"cmp"
	"math"
	"time"
)

// A Rank is a mission's sort key: open missions first, then by priority, deadline and age.
type Rank struct {
	urgency, deadline, age int64
	ID                     ID
}

// Compare is negative if the mission comes before the other.
func (r Rank) Compare(other Rank) int {
	switch {
	case r.urgency != other.urgency:
		return cmp.Compare(r.urgency, other.urgency)
	case r.deadline != other.deadline:
		return cmp.Compare(r.deadline, other.deadline)
	case r.age != other.age:
		return cmp.Compare(r.age, other.age)
	}
	return cmp.Compare(r.ID, other.ID)
}

// RankOf returns a mission's sort key. Times count to the second, as in files, and a missing one sorts last.
func RankOf(m *Mission) Rank {
	seconds := func(t time.Time) int64 {
		if t.IsZero() {
			return math.MaxInt64
		}
		return t.Unix()
	}
	urgency := -int64(m.Priority.Rank())
	if !m.State.Open() {
		urgency += math.MaxInt8
	}
	return Rank{urgency, seconds(m.Deadline), seconds(m.CreatedAt), m.ID}
}

// Compare orders missions by their ranks.
func Compare(a, b *Mission) int { return RankOf(a).Compare(RankOf(b)) }
