package mission

import (
	"cmp"
	"slices"
	"time"

	"control-mision/internal/base/document"
)

// Converge joins two clones' versions of a mission. With no base, both created
// it. Where both changed a key in their own way, ours wins and the clash is
// returned; of two states, the one in which the work has gone further wins.
func Converge(base, ours, theirs *File) (*File, []Clash, error) {
	if base == nil {
		// The base has only a name. With any more of ours in it, theirs would seem to have deleted that.
		root := &document.Node{Kind: document.Map}
		missionKeys.write(root, &Mission{}, &Mission{Name: ours.Name}, ours.english)
		var problems document.Diagnostics
		base, problems = Parse(ours.ID, document.New(root, ""), ours.calendar)
		if base == nil {
			return nil, nil, refuseWith(problems.Errors()[0])
		}
	}
	theirs, err := apart(base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	return (&merger{peers: true}).files(base, ours, theirs)
}

// apart gives a new id to each subtask that theirs added under the id of another that ours added.
func apart(base, ours, theirs *File) (*File, error) {
	known, inOurs, taken := base.index(), ours.index(), map[SubtaskID]int{}
	for _, s := range slices.Concat(ours.Subtasks, theirs.Subtasks) {
		taken[s.ID] = 0
	}
	next, renamed := theirs.Clone(), map[string]string{}
	for i := range next.Subtasks {
		s := &next.Subtasks[i]
		if other := inOurs[s.ID]; known[s.ID] == nil && other != nil && other.Name != s.Name {
			id := newID(string(s.ID), taken)
			renamed[string(s.ID)], taken[id], s.ID = string(id), 0, id
		}
	}
	if len(renamed) == 0 {
		return theirs, nil
	}
	for i := range next.Subtasks {
		s := &next.Subtasks[i]
		s.DependsOn = slices.Clone(s.DependsOn)
		for j, entry := range s.DependsOn {
			s.DependsOn[j] = cmp.Or(renamed[entry], entry)
		}
	}
	return theirs.With(next)
}

// advancement ranks the states of a subtask.
func advancement(s State) int {
	return slices.Index([]State{Pending, InProgress, Blocked, Cancelled, Completed}, s)
}

func (s Status) equal(other Status) bool {
	return s.State == other.State && s.StartedAt.Equal(other.StartedAt) && s.BlockedAt.Equal(other.BlockedAt) &&
		s.CompletedAt.Equal(other.CompletedAt) && s.CancelledAt.Equal(other.CancelledAt)
}

// subtaskStatus takes a state whole, with its stamps and its claim, from one side.
func (mg *merger) subtaskStatus(merged, base, ours, theirs *Subtask) {
	merged.Attempt = max(ours.Attempt, theirs.Attempt)
	if base.Status.equal(ours.Status) || base.Status.equal(theirs.Status) {
		return
	}
	winner, loser := ours, theirs
	if advancement(theirs.State) > advancement(ours.State) {
		winner, loser = theirs, ours
	}
	block := merged.Block
	for i := range subtaskKeys.keys {
		if k := &subtaskKeys.keys[i]; k.record && k.Name != "intento" && k.Name != "confirmada_por" {
			k.copy(merged, winner)
		}
	}
	merged.Status = winner.Status
	if winner.State == loser.State {
		merged.Block = block
	}
	along := func(s *Subtask) bool { return s.State == Cancelled && s.CancelledAt.IsZero() }
	switch {
	case winner.State == InProgress && loser.State == InProgress && winner.StartedBy != loser.StartedBy:
		mg.clashes = append(mg.clashes, Clash{merged.ID, "iniciada_por"})
	case winner.State != loser.State && loser.State != base.State && advancement(loser.State) >= advancement(Blocked) &&
		!along(winner) && !along(loser):
		mg.clashes = append(mg.clashes, Clash{merged.ID, "estado"})
	}
}

// missionStatus keeps what people decided (approval, cancellation, a pause) and
// leaves the rest to follow from the merged subtasks. It never leaves the
// mission ambiguous, since a merge has no one version before it.
func (mg *merger) missionStatus(merged, base, ours, theirs *Mission) {
	decided := func(m *Mission) bool {
		return m.State == Cancelled && (len(m.Subtasks) == 0 || m.Count(Completed) > 0 ||
			slices.ContainsFunc(m.Subtasks, func(s Subtask) bool { return s.CancelledAt.IsZero() }))
	}
	sides := []*Mission{ours, theirs}
	changed := slices.DeleteFunc(slices.Clone(sides), func(m *Mission) bool { return m.State == base.State })
	switch i := slices.IndexFunc(changed, decided); {
	case i >= 0:
		merged.State = Cancelled
	case len(changed) == 2 && ours.State != theirs.State:
		merged.State = InProgress
		if len(merged.Subtasks) == 0 && (ours.State == Completed || theirs.State == Completed) {
			merged.State = Completed
		}
	}
	if merged.State == Cancelled && merged.openSubtasks() > 0 && !slices.ContainsFunc(sides, decided) {
		merged.State = InProgress
	}
	if merged.Active() {
		merged.State = InProgress
		if merged.Block != "" || merged.Count(Blocked) > 0 {
			merged.State = Blocked
		}
	}
	for _, stamp := range []struct {
		of     func(*Mission) *time.Time
		wanted bool
	}{
		{func(m *Mission) *time.Time { return &m.StartedAt }, merged.State != Pending},
		{func(m *Mission) *time.Time { return &m.BlockedAt }, merged.State == Blocked},
		{func(m *Mission) *time.Time { return &m.CompletedAt }, merged.State == Completed},
		{func(m *Mission) *time.Time { return &m.CancelledAt }, merged.State == Cancelled},
	} {
		if at := stamp.of(merged); !stamp.wanted {
			*at = time.Time{}
		} else {
			*at = cmp.Or(*at, *stamp.of(ours), *stamp.of(theirs))
		}
	}
}

// Favouring returns a merged mission with one side's values wherever they clashed.
func Favouring(merged, side *Mission, clashes []Clash) *Mission {
	m := merged.Clone()
	for _, clash := range clashes {
		s, own := m.Subtask(clash.Subtask), side.Subtask(clash.Subtask)
		switch {
		case clash.Subtask == "" && missionKeys.find(clash.Key) != nil:
			missionKeys.find(clash.Key).copy(m, side)
		case s == nil:
		case own == nil:
			m.Subtasks = slices.DeleteFunc(m.Subtasks, func(s Subtask) bool { return s.ID == clash.Subtask })
		case clash.Key == "estado":
			s.Status = own.Status
		case subtaskKeys.find(clash.Key) != nil:
			subtaskKeys.find(clash.Key).copy(s, own)
		}
	}
	return m
}
