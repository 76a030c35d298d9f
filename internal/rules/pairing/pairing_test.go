package pairing_test

import (
	"fmt"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// open makes subtasks whose items were last seen open. Each has its name for its id.
func open(names ...string) (subtasks []pairing.Subtask[string]) {
	for _, name := range names {
		seen := pairing.Parts{pairing.Mark: pairing.Letter(checklist.Open), pairing.Name: pairing.Fingerprint(name)}
		subtasks = append(subtasks, pairing.Subtask[string]{ID: name, Name: name, Record: seen.Record()})
	}
	return subtasks
}

func TestAnItemKeepsItsSubtaskThroughEdits(t *testing.T) {
	for body, want := range map[string]string{
		"- [ ] Beta\n- [x] Alpha\n":            `["Beta" "Alpha"] []`,
		"- [ ] Reworded\n- [ ] Beta\n":         `["Alpha" "Beta"] []`,
		"- [ ] Alpha\n- [ ] New\n- [ ] Beta\n": `["Alpha" "" "Beta"] []`,
		"- [ ] Beta\n":                         `["Beta"] [Alpha]`,
		"-[ ] Alpha\n- [ ] Beta\n":             `["Alpha" "Beta"] []`,
	} {
		p := pairing.ByRecord(body, open("Alpha", "Beta"))
		var ids []string
		for _, pair := range p.Pairs {
			ids = append(ids, pair.ID)
		}
		if got := fmt.Sprintf("%q %v", ids, p.Removed); got != want {
			t.Errorf("%q gives %s, want %s", body, got, want)
		}
	}
}

func TestAnItemShowsItsSubtaskUnlessItWasRewordedToo(t *testing.T) {
	for body, want := range map[string]string{
		"- [ ] Alpha @ana\n":   "- [x] Renamed @ana\n",
		"- [ ] Alpha, again\n": "- [x] Alpha, again\n",
	} {
		p := pairing.ByRecord(body, open("Alpha"))
		edits, _ := p.Show(p.ItemOf("Alpha"), checklist.Done, "Renamed")
		if got := document.Apply(body, edits); got != want {
			t.Errorf("%q becomes %q, want %q", body, got, want)
		}
	}
}

func TestRecordsAreMergedPartByPart(t *testing.T) {
	if got := pairing.Record("o.new.a").Merge("o.old.a", "x.old.b"); got != "x.new.b" {
		t.Error(got)
	}
}
