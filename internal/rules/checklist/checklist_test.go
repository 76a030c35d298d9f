package checklist_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
)

// read takes a body in which "|" ends a line.
func read(body string) checklist.List { return checklist.Read(strings.ReplaceAll(body, "|", "\n")) }

// each describes every item of a list, with "; " between.
func each(list checklist.List, describe func(*checklist.Item) string) string {
	var parts []string
	for _, item := range list.Items {
		parts = append(parts, describe(item))
	}
	return strings.Join(parts, "; ")
}

func lastWord(item *checklist.Item) string { return item.Name[strings.LastIndex(item.Name, " ")+1:] }

// order writes each item's last word, and those of the items that it comes after.
func order(item *checklist.Item) string {
	var after []string
	for _, before := range item.After {
		after = append(after, lastWord(before))
	}
	return strings.TrimSuffix(lastWord(item)+"<"+strings.Join(slices.Concat(after, item.Outside, item.Unknown), ","), "<")
}

func TestAnyMarkIsKept(t *testing.T) {
	for body, want := range map[string]string{
		"- [ ] a|- [x] b|- [X] c|- [-] d|- [~] e|- [/] f|- [?] g|- [✔️] h": " a; xb; xc; -d;  e;  f;  g;  h",
		"* [] a|+ [ x] b|1. [x ] c|2) [ ]d|-\t[\u00a0] e":                  " a; xb; xc;  d;  e",
		"- [ ] a|          - [ ] b|\t- [x] c":                              " a;  b; xc",
		"- [x](url)|- [1] A source|- [[note]]|- [ ]|- [ab] c|[ ] d":        "",
		"```|- [ ] a|```|> - [ ] b||<!--|- [ ] c|-->||    - [ ] d":         "",
	} {
		if got := each(read(body), func(it *checklist.Item) string { return string(it.Mark()) + it.Name }); got != want {
			t.Errorf("%q gives %q, want %q", body, got, want)
		}
	}
}

func TestOrder(t *testing.T) {
	for _, c := range []struct{ name, body, want string }{
		{"a flat list", "- [ ] a|- [ ] b|- [ ] 3.5 inch c", "a; b; c"},
		{"plain headings", "## Web|- [ ] a|## App|- [ ] b", "a; b"},
		{"phases", "## Phase 1|- [ ] a|- [ ] b|## Fase 2: x|- [ ] c|## Polish|- [ ] d", "a; b; c<a,b; d<c"},
		{"an empty phase", "## Phase 1|- [ ] a|## Phase 2|Text.|## Phase 3|- [ ] b", "a; b<a"},
		{"phases in bold", "**Phase 1: x**|- [ ] a||**Phase 2: y**|- [ ] b|- [ ] c", "a; b<a; c<a"},
		{"phases as bullets", "- Phase 1|  - [ ] a|  - [ ] b|- Phase 2|  - [ ] c", "a; b; c<a,b"},
		{"numbered groups", "## 1. X|- [ ] 1.1 a|- [ ] 1.2 b|## 2. Y|- [ ] 2.1 c", "a; b<a; c<b"},
		{"groups with numbered items", "## X|- [ ] 1.1 a|## Y|- [ ] 2.1 b", "a; b<a"},
		{"numbers that start again", "## X|1. [ ] a|2. [ ] b|## Y|1. [ ] c|2. [ ] d", "a; b<a; c; d<c"},
		{
			"spec-kit", "## Phase 1|- [ ] T001 a|- [ ] T002 [P] b|- [ ] T003 [P] [US1] c|- [ ] T004 d|" +
				"## Phase 2|### Tests|- [ ] T005 [P] e|- [ ] T006 [P] f|### Implementation|- [ ] T007 g",
			"a; b<a; c<a; d<b,c; e<d; f<d; g<e,f",
		},
		{"ids alone", "- [ ] T001 a|- [ ] T002 b|- [ ] T003 c (depends on T001)", "a; b; c<a"},
		{"several", "- [ ] T1 a|- [ ] T2 b|- [ ] T3 c|- [ ] d (depends on T1-T3)|- [ ] e (after T1 and T3)", "a; b; c; d<a,b,c; e<a,c"},
		{"by name", "- [ ] Diseño|- [ ] b (depende de diseno)|- [ ] c, depends on [[Diseño]]", "Diseño; b<Diseño; c<Diseño"},
		{"on a phase", "## Phase 1 [P]|- [ ] a|## Phase 2 [P]|- [ ] b|- [ ] c (depends on Phase 1)", "a; b; c<a"},
		{"on a later item", "1. [ ] T1 a (depends on T3)|2. [ ] T2 b|3. [ ] T3 c", "a<c; b<a; c"},
		{"on what is elsewhere", "- [ ] a (depends on [[web#api]], T9)", "a<[[web#api]],T9"},
		{"Obsidian's signs", "- [ ] a 🆔 k1|- [ ] b ^k2|- [ ] c ⛔ k1,k2", "a; b; c<a,b"},
		{"on a line below", "- [ ] T1 a|- [ ] T2 b|  - _Depends on: T1_", "a; b<a"},
		{"words that only look so", "- [ ] a (after lunch) b|- [ ] `(depends on T1)` c", "b; c"},
		{"a nested parent", "- [ ] p|  - [ ] a|  - [ ] b|- [ ] c", "p<a,b; a; b; c"},
		{"a numbered parent", "- [ ] 1. p|- [ ] 1.1 a|- [ ] 1.2 b|- [ ] 2. q|  - [ ] 2.1 c", "p<a,b; a; b<a; q<c; c<p"},
		{"a parent's dependency", "- [ ] T1 a|- [ ] T2 p (depends on T1)|  - [ ] b (depends on T2)", "a; p<a,b; b<a"},
		{"tasks", "### Task 1: a|- [ ] x|- [ ] y|### Task 2: b|Text.|### Task list|### Tarea 3. c|- [ ] z", "a; b<a; c<b"},
	} {
		if got := each(read(c.body), order); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhatAnItemSays(t *testing.T) {
	describe := func(it *checklist.Item) string {
		text := it.Name
		for _, fact := range [][2]string{
			{"for", it.Assignee}, {"mentions", strings.Join(it.Mentions, ",")}, {"due", it.Due},
			{"text", strings.ReplaceAll(it.Description, "\n", "|")}, {"criteria", strings.Join(it.Criteria, ",")},
		} {
			if fact[1] != "" {
				text += fmt.Sprintf(" %s=%s", fact[0], fact[1])
			}
		}
		if it.Optional {
			text += " ?"
		}
		return text
	}
	for _, c := range [][2]string{
		{"- [ ] a @bob|- [ ] @ana: b|- [ ] c (@[[People/Eva]])", "a for=bob; b for=ana; c for=Eva"},
		{"- [ ] Ask @bob or [[Eva]] now", "Ask @bob or [[Eva]] now mentions=bob,Eva"},
		{"- [ ] Mail a@b.es|- [ ] Add @types/node|- [ ] Use `@bob`", "Mail a@b.es; Add @types/node; Use `@bob`"},
		{"- [ ] p @bob|  - [ ] a|  - [ ] b @eva", "p for=bob; a for=bob; b for=eva"},
		{"- [ ] a @bob 📅 2027-01-15 ✅ 2027-01-02", "a for=bob due=2027-01-15"},
		{"- [ ] a (due 15 Jan 2027)|- [ ] b [due:: 2027-01-15]", "a due=15 Jan 2027; b due=2027-01-15"},
		{"- [ ] a, vence 15/01/2027|- [ ] b due:2027-01-15 17:00 @eva", "a due=15/01/2027; b for=eva due=2027-01-15 17:00"},
		{"- [ ] a (due to rain)|- [ ] Pay what is due", "a (due to rain); Pay what is due"},
		{"- [ ]* a|  - [ ] b|- [ ] *c*|- [ ] 1.1 Optional: d|- [ ] An optional e", "a ?; b ?; *c*; 1.1 Optional: d ?; An optional e"},
		{"## Tests (OPTIONAL)|- [ ] a|## Code|- [ ] b (opcional)", "a ?; b (opcional) ?"},
		{"- [ ] a long|  sentence|- [ ] b|  More.||  - x|    - y|- [ ] c||The end.", "a long sentence; b text=More.||- x|  - y; c"},
		{"- [ ] **a**||Run:|- it||- [ ] **b**||```|x|```||---", "a text=Run:|- it; b text=```|x|```"},
		{"## Task 1: a|Why.||- [x] s|- [ ] t @bob|#### Notes|Z.||---|## End|Y.", "Task 1: a for=bob text=Why.||- s|- t @bob|#### Notes|Z."},
		{"- [ ] a|  - Acceptance criteria:|    - [ ] x|    - [x] y|- [ ] b", "a criteria=x,y; b"},
		{"- [ ] a|  **Acceptance criteria**|  - [ ] x|- [ ] b", "a criteria=x; b"},
		{"## Task 1: a|- [ ] s|### Acceptance Criteria|- [ ] x|## Task 2: b", "Task 1: a text=- s criteria=x; Task 2: b"},
		{"## Criterios de aceptación|- [ ] x|## Plan|- [ ] a|- [ ] b", "a; b criteria=x"},
		{"## 1. X|- [ ] a|- [ ] b||Acceptance criteria:|- [ ] x||Then:|- [ ] c|## 2. Y|- [ ] d", "a; b; c criteria=x; d"},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			if got := each(checklist.Read(strings.ReplaceAll(c[0], "|", end)), describe); got != c[1] {
				t.Errorf("%q\n gives %q\n  want %q", c[0], got, c[1])
			}
		}
	}
	if list := read("## Acceptance criteria|- [ ] x"); list.Items != nil || !slices.Equal(list.Criteria, []string{"x"}) {
		t.Errorf("criteria alone give %+v", list)
	}
}

func TestATaskIsMarkedThroughItsSteps(t *testing.T) {
	const body = "## Task 1: a\n- [x] s\n- [-] t\n- [~] u\n"
	for mark, want := range map[checklist.Mark]string{checklist.Open: "x-~", checklist.Done: "x-x", checklist.Cancelled: "---"} {
		item := checklist.Read(document.Apply(body, checklist.Read(body).Items[0].Remark(mark))).Items[0]
		if got := item.Boxes[0].Mark + item.Boxes[1].Mark + item.Boxes[2].Mark; got != want || item.Mark() != mark {
			t.Errorf("marking it %q gives %q, which reads as %q", mark, got, item.Mark())
		}
	}
}

func BenchmarkRead(b *testing.B) {
	body := "Intro.\n\n## Phase 1\n" + strings.Repeat("- [ ] 1.1 Implement one part of the thing (quickly)\n", 8)
	for b.Loop() {
		checklist.Read(body)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("## Phase 1\n- [ ] T1 a @b (depends on T2)\n  - [x]* 1.1 c\n### Task 2: d\n- [ ] e\nAcceptance:\n- [ ] f\n")
	f.Add("- [ ] 1. a 📅 2027-01-15\r\n\ttext\r\n\r\n**Phase 2**\r\n1. [-] `b` ⛔ x\r\n")
	f.Fuzz(func(t *testing.T, body string) {
		list := checklist.Read(body)
		var edits []document.Edit
		for _, item := range list.Items {
			if item.Name == "" || slices.Contains(item.After, item) {
				t.Fatalf("%+v", item)
			}
			edits = append(edits, item.Remark(checklist.Done)...)
		}
		for _, edit := range edits {
			if !strings.HasPrefix(body[edit.Start-1:], "["+edit.Old+"]") {
				t.Fatalf("%+v is not at a box", edit)
			}
		}
	})
}

func TestADueDateMayHaveTheNameOfItsMonth(t *testing.T) {
	for text, want := range map[string]string{
		"a @ana vence el 20 de enero de 2027": "a|ana|20 de enero de 2027",
		"a, due Jan 15th, 2027 @ana":          "a|ana|Jan 15th, 2027",
		"a 📅 15 Jan 2027":                     "a||15 Jan 2027",
		"a due 15 Jan":                        "a due 15 Jan||",
	} {
		item := read("- [ ] " + text).Items[0]
		if got := item.Name + "|" + item.Assignee + "|" + item.Due; got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
