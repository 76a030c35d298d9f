package assist_test

import "testing"

func TestQuickFixesOfItems(t *testing.T) {
	f := newFixture(t, "en")
	api := f.Read(apiFile)
	for _, c := range []struct{ typed, title, want string }{
		{"-[ ] ‸Book it", "Make it an item", "- [ ] Book it"},
		{"- [ ] A\n  2.[x] ‸Book it", "Make it an item", "- [ ] A\n  2. [x] Book it"},
		{"[x] ‸Book it", "Make it an item", "- [x] Book it"},
		{"- [ ] 🚀 ‸Book it @roket", `Change to "rocket"`, "- [ ] 🚀 Book it @rocket"},
		{"- [ ] ‸Book it @anamari", `Change to "Ana María"`, "- [ ] Book it @Ana-María"},
	} {
		if got := f.actions(apiFile, api+c.typed+"\n"); got[c.title] != api+c.want+"\n" {
			t.Errorf("%s\ngot %q", c.typed, got)
		}
	}
}

func TestANameWithASpaceIsCompletedAsOneWord(t *testing.T) {
	f := newFixture(t, "en")
	buffer, text, at := f.open(newFile, "# N\n- [ ] Book it @mar‸")
	found := buffer.Complete(at)
	completed := text[:found.Word.Start] + found.Items[0].Text
	if problems := f.problems(newFile, completed); completed != "# N\n- [ ] Book it @Ana-María" || problems != "" {
		t.Errorf("%q has the problems %s", completed, problems)
	}
}

func TestASecondAssigneeIsWarnedOf(t *testing.T) {
	f := newFixture(t, "en")
	got := f.problems(newFile, "# N\n- [ ] Book it @rocket @bulma\n- [ ] Ask @rocket first @bulma\n")
	if got != "invalid-value«- [ ] Book it @rocket @bulma»" {
		t.Error(got)
	}
}

func TestABrokenLinkIsMarkedWhereItIs(t *testing.T) {
	f := newFixture(t, "en")
	if got := f.problems(newFile, "# N\n\nSee [é](docs/my%20spec.pdf)\n"); got != "broken-link«my%20spec.pdf)»" {
		t.Error(got)
	}
}
