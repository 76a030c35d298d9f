package mission_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
)

func newRandomList(t *rapid.T) *randomMission {
	body := rapid.SampledFrom([]string{
		"- [ ] Uno; - [ ] Dos; - [x] Tres",
		"## Phase 1; - [ ] Uno; - [~] Dos; ## Phase 2; - [ ] Tres; ## Phase 3; - [ ] Cuatro",
		"1. [ ] Uno;    1. [ ] Dos;    2. [ ]* Tres; 2. [ ] Cuatro",
	}).Draw(t, "list")
	l := &randomMission{t: t, file: file(t, "estado: en_progreso; ---; "+body), now: noon}
	l.write(mission.Advance(nil, l.file.Mission, l.env()))
	return l
}

// typeInList returns a file with one item marked, reworded, added or removed. word is one that no item has yet.
func typeInList(t *rapid.T, f *mission.File, word string) *mission.File {
	lines := strings.SplitAfter(f.Body, "\n")
	items := checklist.Read(f.Body).Items
	item := rapid.SampledFrom(items).Draw(t, "item")
	line := &lines[item.Line]
	before, after, _ := strings.Cut(*line, "[")
	switch rapid.IntRange(0, 4).Draw(t, "edit") {
	case 0, 1:
		*line = before + "[" + rapid.SampledFrom([]string{" ", "x", "-"}).Draw(t, "mark") + after[1:]
	case 2:
		*line = strings.TrimSuffix(*line, "\n") + " " + word + "\n"
	case 3:
		*line += before + "[ ] " + word + "\n"
	case 4:
		if len(items) > 2 {
			*line = ""
		}
	}
	return parse(t, strings.TrimSuffix(string(f.Data), f.Body)+strings.Join(lines, ""))
}

// actOnList edits the list, or does anything else. The rules are not told what the version before an edit was.
func (l *randomMission) actOnList(word string) {
	if rapid.Bool().Draw(l.t, "elsewhere") {
		l.act()
		return
	}
	l.take(typeInList(l.t, l.file, word))
}

// take makes a file the mission's, as a commit from elsewhere would.
func (l *randomMission) take(f *mission.File) {
	l.file = f
	steps := mission.Advance(f.Mission, f.Mission, l.env())
	for _, step := range steps {
		next, err := l.file.With(step.After)
		if err != nil || distance(next.Mission, step.After) > 0 {
			l.t.Fatalf("writing %s into\n%s\ngave %v", describe([]mission.Step{step}), l.file.Data, err)
		}
		l.file = next
	}
}

// checkList requires that every item has a subtask of its name and in its state, that nothing waits in vain, and that
// the rules rest.
func (l *randomMission) checkList() {
	m := l.file.Mission
	env := l.env()
	if steps := mission.Advance(m, m, env); steps != nil {
		l.t.Fatalf("a second pass takes %s:\n%s", describe(steps), l.file.Data)
	}
	if m.State == mission.Cancelled {
		return
	}
	marks := map[mission.State]checklist.Mark{mission.Completed: checklist.Done, mission.Cancelled: checklist.Cancelled}
	subtasks := slices.DeleteFunc(slices.Clone(m.Subtasks), func(s mission.Subtask) bool { return s.Item == "" })
	for _, item := range checklist.Read(m.Body).Items {
		at := slices.IndexFunc(subtasks, func(s mission.Subtask) bool {
			return s.Name == item.Name && (marks[s.State] == item.Mark() || s.State.Open() && item.Mark() == checklist.Open)
		})
		if at < 0 {
			l.t.Fatalf("%q has no subtask in its state:\n%s", item.Name, l.file.Data)
		}
		subtasks = slices.Delete(subtasks, at, at+1)
	}
	findings := mission.Check(m, m, env.Rules, env.Board)
	findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Key != "depende_de" })
	if len(subtasks) > 0 || len(findings) > 0 {
		l.t.Fatalf("%d subtasks have lost their items, and %v:\n%s", len(subtasks), findings, l.file.Data)
	}
}

func TestAListAndItsSubtasksAlwaysAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newRandomList(t)
		for i := range 12 {
			l.actOnList(fmt.Sprint("w", i))
			l.checkList()
		}
	})
}

func TestAListAgreesAfterAnyMerge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newRandomList(t)
		l.actOnList("shared")
		base, other := l.file, l.fork()
		for i := range rapid.IntRange(1, 4).Draw(t, "apart") {
			l.actOnList(fmt.Sprint("ours", i))
			other.actOnList(fmt.Sprint("theirs", i))
		}
		ours, theirs := l.file, other.file
		merge := missionmerge.Clones
		if rapid.Bool().Draw(t, "stale") {
			ours, merge = typeInList(t, base, "typed"), missionmerge.StaleSave
		}
		merged, conflicts, err := merge(base, ours, theirs)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("base:\n%s\nours:\n%s\ntheirs:\n%s\nmerged:\n%s", base.Data, ours.Data, theirs.Data, merged.Data)
		l.take(merged)
		l.checkList()
		for _, s := range theirs.Subtasks {
			old := base.Subtask(s.ID)
			justDone := s.State == mission.Completed && (old == nil || old.State != mission.Completed)
			if got := l.file.Subtask(s.ID); justDone && conflicts == nil && (got == nil || got.State != mission.Completed) {
				t.Fatalf("the completion of %s is lost:\n%s", s.ID, l.file.Data)
			}
		}
	})
}

func TestAParentNeedNotChangeAFile(t *testing.T) {
	m := file(t, "estado: en_progreso; ---; - [ ] Un script;   - [ ] Otro script").Mission
	m = mission.Advance(nil, m, testEnv(m))[0].After
	parent, child := &m.Subtasks[0], &m.Subtasks[1]
	if r := testRules(); !parent.ChangesCode() || r.MustChangeFiles(m, parent) || !r.MustChangeFiles(m, child) {
		t.Errorf("%+v", m.Subtasks)
	}
}

func TestCriteriaAloneGoToTheWorkflowsCode(t *testing.T) {
	m := file(t, "estado: en_progreso; flujo: estandar; ---; ## Acceptance criteria; - [ ] It works").Mission
	m = mission.Advance(nil, m, testEnv(m))[0].After
	if got := fmt.Sprint(ids(m), m.Subtasks[0].Criteria, m.Subtasks[1].Criteria); got != "[hacer revisar] [It works] []" {
		t.Error(got)
	}
}

func TestRewordingAnItemTakesBackItsConfirmation(t *testing.T) {
	m := file(t, "estado: en_progreso; ---; - [ ] Delete the old rows").Mission
	m = mission.Advance(nil, m, testEnv(m))[0].After.Clone()
	m.Subtasks[0].ConfirmedBy = "ana"
	m.Body = "- [ ] Delete all the rows\n"
	if s := mission.Advance(m, m, testEnv(m))[0].After.Subtasks[0]; !s.Destructive || s.ConfirmedBy != "" {
		t.Errorf("%+v", s)
	}
}

func TestAToolsTitleAndATableSayNothingOfAMission(t *testing.T) {
	m := parse(t, "# Implementation Tasks\n\n| a | b |\n|---|---|\n\nExport it.\n")
	if m.Name != "m" || m.Description != "Export it." {
		t.Errorf("got %q and %q", m.Name, m.Description)
	}
}
