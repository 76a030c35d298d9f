package missionmerge

import (
	"cmp"
	"slices"
	"time"

	"control-mision/internal/rules/mission"
)

// Clones merges two clones' versions of a mission. base is nil if both created it.
// Where both changed a key, ours wins and the conflict is returned. Of two states, the later one wins.
func Clones(base, ours, theirs *mission.File) (merged *mission.File, conflicts []Conflict, err error) {
	if base == nil {
		// With any more of ours in the base, theirs would seem to have deleted that.
		base, err = ours.NameOnly()
		if err != nil {
			return nil, nil, err
		}
	}
	theirs, err = renameCollidingIDs(base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	return (&merger{betweenClones: true}).files(base, ours, theirs)
}

// renameCollidingIDs returns theirs with a new id for each subtask that it added under the id of a different one that
// ours added.
func renameCollidingIDs(base, ours, theirs *mission.File) (*mission.File, error) {
	inBase, inOurs := base.SubtasksByID(), ours.SubtasksByID()
	taken := map[mission.SubtaskID]bool{}
	for _, s := range slices.Concat(ours.Subtasks, theirs.Subtasks) {
		taken[s.ID] = true
	}
	next := theirs.Clone()
	renamed := map[string]string{}
	for i := range next.Subtasks {
		s := &next.Subtasks[i]
		if other := inOurs[s.ID]; inBase[s.ID] == nil && other != nil && other.Name != s.Name {
			id := mission.NewSubtaskID(string(s.ID), taken)
			renamed[string(s.ID)] = string(id)
			taken[id] = true
			s.ID = id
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

// stateRank is higher for a subtask's state that is later in its life.
func stateRank(s mission.State) int {
	return slices.Index([]mission.State{
		mission.Pending, mission.InProgress, mission.Blocked, mission.Cancelled, mission.Completed,
	}, s)
}

func sameStatus(s, other mission.Status) bool {
	return s.State == other.State && s.StartedAt.Equal(other.StartedAt) && s.BlockedAt.Equal(other.BlockedAt) &&
		s.CompletedAt.Equal(other.CompletedAt) && s.CancelledAt.Equal(other.CancelledAt)
}

// subtaskStatus merges a status that both sides changed. The state, its timestamps and its claim all come from one
// side.
func (mg *merger) subtaskStatus(merged, base, ours, theirs *mission.Subtask) {
	merged.Attempt = max(ours.Attempt, theirs.Attempt)
	if sameStatus(base.Status, ours.Status) || sameStatus(base.Status, theirs.Status) {
		return
	}
	winner, loser := ours, theirs
	if stateRank(theirs.State) > stateRank(ours.State) {
		winner, loser = theirs, ours
	}
	block := merged.Block
	for i := range mission.SubtaskKeyTable.Keys {
		if k := &mission.SubtaskKeyTable.Keys[i]; k.Recorded && k.Name != "intento" && k.Name != "confirmada_por" {
			k.Copy(merged, winner)
		}
	}
	merged.Status = winner.Status
	if winner.State == loser.State {
		merged.Block = block
	}

	switch {
	case winner.State == mission.InProgress && loser.State == mission.InProgress && winner.StartedBy != loser.StartedBy:
		mg.conflict(merged.ID, "iniciada_por")
	case winner.State != loser.State && loser.State != base.State &&
		stateRank(loser.State) >= stateRank(mission.Blocked) &&
		!winner.CancelledWithMission() && !loser.CancelledWithMission():
		mg.conflict(merged.ID, "estado")
	}
}

// missionStatus keeps what people decided (an approval, a cancellation, a pause), and leaves the rest to follow from the
// merged subtasks. The result must not need a previous version, since a merge has two.
func (mg *merger) missionStatus(merged, base, ours, theirs *mission.Mission) {
	oursChanged, theirsChanged := ours.State != base.State, theirs.State != base.State
	switch {
	case oursChanged && cancelledByHand(ours), theirsChanged && cancelledByHand(theirs):
		merged.State = mission.Cancelled
	case oursChanged && theirsChanged && ours.State != theirs.State:
		merged.State = mission.InProgress
		if len(merged.Subtasks) == 0 && (ours.State == mission.Completed || theirs.State == mission.Completed) {
			merged.State = mission.Completed
		}
	}
	if merged.State == mission.Cancelled && merged.OpenSubtasks() > 0 && !cancelledByHand(ours) &&
		!cancelledByHand(theirs) {
		merged.State = mission.InProgress
	}
	if merged.Active() {
		merged.State = mission.InProgress
		if merged.HasBlock() {
			merged.State = mission.Blocked
		}
	}
	firstIf := func(wanted bool, times ...time.Time) time.Time {
		if !wanted {
			return time.Time{}
		}
		return cmp.Or(times...)
	}
	merged.StartedAt = firstIf(merged.State != mission.Pending, merged.StartedAt, ours.StartedAt, theirs.StartedAt)
	merged.BlockedAt = firstIf(merged.State == mission.Blocked, merged.BlockedAt, ours.BlockedAt, theirs.BlockedAt)
	merged.CompletedAt = firstIf(merged.State == mission.Completed, merged.CompletedAt, ours.CompletedAt,
		theirs.CompletedAt)
	merged.CancelledAt = firstIf(merged.State == mission.Cancelled, merged.CancelledAt, ours.CancelledAt,
		theirs.CancelledAt)
}

// cancelledByHand reports whether someone cancelled the mission itself, and not each of its subtasks.
func cancelledByHand(m *mission.Mission) bool {
	return m.State == mission.Cancelled && (len(m.Subtasks) == 0 || m.Count(mission.Completed) > 0 ||
		slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool { return s.CancelledAt.IsZero() }))
}

// Prefer returns a merged mission with one side's values in every conflict.
func Prefer(merged, side *mission.Mission, conflicts []Conflict) *mission.Mission {
	m := merged.Clone()
	for _, conflict := range conflicts {
		s, own := m.Subtask(conflict.Subtask), side.Subtask(conflict.Subtask)
		switch {
		case conflict.Subtask == "" && mission.KeyTable.Find(conflict.Key) != nil:
			mission.KeyTable.Find(conflict.Key).Copy(m, side)
		case s == nil:
		case own == nil:
			m.Subtasks = slices.DeleteFunc(m.Subtasks, func(s mission.Subtask) bool { return s.ID == conflict.Subtask })
		case conflict.Key == "estado":
			s.Status = own.Status
		case mission.SubtaskKeyTable.Find(conflict.Key) != nil:
			mission.SubtaskKeyTable.Find(conflict.Key).Copy(s, own)
		}
	}
	return m
}
