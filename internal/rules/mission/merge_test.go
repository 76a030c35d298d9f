package mission_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
)

func TestAnyTwoHistoriesConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newRandomMission(t)
		for range rapid.IntRange(0, 5).Draw(t, "shared") {
			l.act()
		}
		base, other := l.file, l.fork()
		for _, side := range []*randomMission{l, other} {
			for range rapid.IntRange(0, 5).Draw(t, "apart") {
				side.act()
			}
		}
		ours, theirs := l.file, other.file
		fail := func(why string) {
			t.Fatalf("%s\nbase:\n%s\nours:\n%s\ntheirs:\n%s\nmerged:\n%s", why, base.Data, ours.Data, theirs.Data, l.file.Data)
		}
		merged, conflicts, err := missionmerge.Clones(base, ours, theirs)
		if err != nil {
			fail(err.Error())
		}
		l.file = merged
		if merged.NeedsPreviousVersion() && len(merged.Subtasks) > 0 {
			fail("the result is ambiguous")
		}
		// What one side alone did to a subtask is in the result, and a completion is never lost.
		for _, pair := range [][2]*mission.File{{ours, theirs}, {theirs, ours}} {
			for _, s := range pair[0].Subtasks {
				old, across, got := base.Subtask(s.ID), pair[1].Subtask(s.ID), merged.Subtask(s.ID)
				alone := old != nil && across != nil && mission.SubtaskKeyTable.Distance(old, across) == 0
				if got == nil || alone && mission.SubtaskKeyTable.Distance(got, &s) > 0 ||
					s.State == mission.Completed && (old == nil || old.State != mission.Completed) && got.State != mission.Completed {
					fail("lost: " + string(s.ID))
				}
				if alone && slices.ContainsFunc(conflicts, func(c missionmerge.Conflict) bool { return c.Subtask == s.ID }) {
					fail("a false conflict: " + string(s.ID))
				}
			}
		}
		if same, conflicts, _ := missionmerge.Clones(base, ours, ours); len(conflicts) > 0 ||
			string(same.Data) != string(ours.Data) {
			fail("a side does not merge with itself")
		}
		l.write(mission.Advance(merged.Mission, merged.Mission, l.env()))
		l.checkInvariants()
	})
}

func TestAStaleSaveLosesNeitherSide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newRandomMission(t)
		for range rapid.IntRange(0, 4).Draw(t, "before") {
			l.act()
		}
		base := l.file
		for range rapid.IntRange(1, 6).Draw(t, "missed") {
			l.act()
		}
		typed := strings.Replace(string(base.Data), "nombre: M\n",
			"nombre: Mine\n# a thought\nextra: [1, 2]\n", 1) + "More text.\n"
		merged, _, err := missionmerge.StaleSave(base, parse(t, typed), l.file)
		if err != nil {
			t.Fatal(err)
		}
		want := l.file.Clone()
		want.Name, want.Body, want.Description = "Mine", merged.Body, merged.Description
		text := string(merged.Data)
		if distance(merged.Mission, want) > 0 || fmt.Sprint(ids(merged.Mission)) != fmt.Sprint(ids(want)) ||
			!strings.Contains(text, "# a thought\n") || !strings.Contains(text, "extra: [1, 2]\n") || !strings.HasSuffix(text,
			"More text.\n") {
			t.Fatalf("typed:\n%s\nmissed:\n%s\nmerged:\n%s", typed, l.file.Data, text)
		}
	})
}

func ids(m *mission.Mission) (list []mission.SubtaskID) {
	for _, s := range m.Subtasks {
		list = append(list, s.ID)
	}
	return list
}
