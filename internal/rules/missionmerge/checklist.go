package missionmerge

import (
	"slices"

	"control-mision/internal/rules/mission"
)

// mergeListOrder mends the dependencies that come of a checklist. Nothing waits for an item that one side removed, and
// what both sides had from the list is left for the merged list to decide.
func mergeListOrder(merged, base, ours, theirs *mission.Mission) {
	inBase, inOurs, inTheirs := base.SubtasksByID(), ours.SubtasksByID(), theirs.SubtasksByID()
	kept := merged.SubtasksByID()
	removed := func(entry string) bool {
		old := inBase[mission.SubtaskID(entry)]
		return old != nil && old.Item != "" && kept[old.ID] == nil
	}
	fromList := func(s *mission.Subtask) bool { return s == nil || s.HasListOrder() }
	for i := range merged.Subtasks {
		s := &merged.Subtasks[i]
		if slices.ContainsFunc(s.DependsOn, removed) {
			s.DependsOn = slices.DeleteFunc(slices.Clone(s.DependsOn), removed)
		}
		if s.Item != "" && fromList(inOurs[s.ID]) && fromList(inTheirs[s.ID]) {
			s.YieldOrder()
		}
	}
}
