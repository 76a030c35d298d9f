package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// checklist checks what the items of the body say, and tells of those that will not be acted on.
func (c *checker) checklist() {
	prev, cur := c.prev, c.cur
	edited := prev == nil || prev.Body != cur.Body
	if cur.State == Cancelled || cur.State == Completed && !edited {
		return
	}
	p := checklist.Read(cur.Body)
	// These are errors only for a change that would make subtasks of them.
	acts := cur.State != Pending && (edited || prev.StartedAt.IsZero())
	switch {
	case len(p.Items) > MaxSubtasks:
		c.addAt(acts, p.Items[MaxSubtasks], "limit", i18n.Textf("the checklist has more than %d items", MaxSubtasks),
			"split the mission in two")
		return
	case p.Links() > checklist.MaxLinks:
		c.addAt(acts, p.Items[0], "limit",
			i18n.Textf("the order of the checklist makes more than %d dependencies", checklist.MaxLinks),
			"split the mission in two")
		return
	}
	for _, line := range p.Mistyped {
		c.addAt(false, &checklist.Item{Line: line}, CodeMistypedItem, "this line is nearly an item of the checklist",
			`start it with "- [ ] " or "- [x] ", with a space after the dash`)
	}
	cycles := false
	for _, item := range p.Items {
		c.item(item)
		// A cycle needs a dependency on a later item that is not a child.
		closesCycle := func(later *checklist.Item) bool {
			return later.Index > item.Index && !slices.Contains(item.Children, later) && later.Reaches(item)
		}
		if at := slices.IndexFunc(item.After, closesCycle); at >= 0 && !cycles {
			cycles = true
			c.addAt(acts, item, "cycle", i18n.Textf("%s and %s depend on each other", document.Quote(item.Name),
				document.Quote(item.After[at].Name)), "remove one of these dependencies")
		}
	}
	switch {
	case prev == nil || prev.StartedAt.IsZero() || cur.Repeat != "":
	case edited:
		c.removedItems()
	case len(p.Items) > 0 && !cur.hasRecords() && !cur.isRequest():
		c.outdatedItems()
	}
}

func (c *checker) addAt(isError bool, item *checklist.Item, code document.Code, message, hint i18n.Text) {
	before := len(c.findings)
	c.add(isError, "", "", code, message, hint)
	if len(c.findings) > before {
		c.findings[before].BodyLine = item.Line + 1
	}
}

func (c *checker) item(item *checklist.Item) {
	if !stateOfMark[item.Mark()].Open() {
		return
	}
	if item.Due != "" {
		if _, err := c.Config.Calendar.Parse(item.Due, true); err != nil {
			c.addAt(false, item, "invalid-value", i18n.Textf("the item has no deadline: %s", err.Problem), err.Hint)
		}
	}
	if item.Due == "" && item.UnreadDue != "" {
		c.addAt(false, item, "invalid-value",
			i18n.Textf("the item has no deadline: %s is not read as a date", document.Quote(item.UnreadDue)),
			`write it as "due: 2027-01-15" or "(due 15 Jan 2027)"`)
	}
	c.itemAssignee(item)
	for _, text := range slices.Concat(item.Unknown, item.Outside) {
		entry := c.names.dependencyNamed(text)
		switch {
		case entry == "":
			c.addAt(false, item, "unknown-dependency",
				i18n.Textf("%s is not an item, so nothing waits for it", document.Quote(text)),
				"name an item by its number, as in T001 or 1.2, or a mission as [[its-id]]")
		case c.board.find(c.cur, c.board.Resolve(c.cur, c.cur.Dependency(entry))) == nil && !c.dependsOn(entry):
			message, hint := c.unknownDependency(text, c.cur.Dependency(entry))
			c.addAt(false, item, "unknown-dependency", message, hint)
		}
	}
}

// itemAssignee warns of a second name, and of an unknown one that no subtask has taken yet. Later the subtask is
// checked.
func (c *checker) itemAssignee(item *checklist.Item) {
	if item.Assignee == "" || !strings.Contains(item.Text+item.Description, item.Assignee) {
		return
	}
	if last := len(item.Mentions) - 1; last >= 0 && strings.HasSuffix(item.Name, "@"+item.Mentions[last]) &&
		strings.Contains(item.Text, "@"+item.Mentions[last]+" @"+item.Assignee) {
		c.addAt(false, item, "invalid-value",
			i18n.Textf("an item has one assignee, so this one is for %s alone", document.Quote(item.Assignee)),
			"give each person an item, nested under this one")
	}
	earlier := cmp.Or(c.prev, c.cur)
	if !earlier.StartedAt.IsZero() && strings.Contains(earlier.Body, item.Assignee) {
		return
	}
	name := Clean(item.Assignee)
	if !c.isKnown(name) && !slices.ContainsFunc(c.cur.Subtasks, func(s Subtask) bool { return s.Assignee == name }) {
		message, hint := c.unknownAssignee(name)
		c.addAt(false, item, CodeUnknownAssignee, message, hint)
	}
}

// dependsOn reports whether some subtask has an entry in its "depende_de", where it is checked already.
func (c *checker) dependsOn(entry string) bool {
	return slices.ContainsFunc(c.cur.Subtasks, func(s Subtask) bool { return slices.Contains(s.DependsOn, entry) })
}

// removedItems warns that work under way does not end with its item.
func (c *checker) removedItems() {
	p := pairByRecord(c.cur)
	if !c.cur.hasRecords() {
		p = c.pairSince(c.prev, c.cur)
	}
	p.Adopt(c.cur.pairable())
	for _, id := range p.Removed {
		if s := c.cur.Subtask(id); s.State.Open() && s.worked() {
			c.add(false, id, "", "item-removed", i18n.Textf("%q has been worked on, so it stays without its item", id),
				i18n.Textf("to drop it: mision task cancel %s", Ref{c.cur.ID, id}))
		}
	}
}

// outdatedItems warns of the changes to a list that were never acted on, as an earlier release ignored them.
func (c *checker) outdatedItems() {
	p, _ := pairByName(c.cur)
	byID := c.cur.SubtasksByID()
	for i, item := range p.Items {
		s := byID[p.Pairs[i].ID]
		switch {
		case s == nil && item.Mark() == checklist.Open:
			c.addAt(false, item, "outdated-item", "this item has no subtask",
				"reword it and it gets one, or tick it, or delete it")
		case s != nil && s.State.Open() && item.Mark() == checklist.Done && c.prev.Subtask(s.ID) != nil &&
			c.prev.Subtask(s.ID).State.Open():
			c.addAt(false, item, "outdated-item", i18n.Textf("this item is ticked, and its subtask %q is open", s.ID),
				i18n.Textf(`untick it, or: mision task done %s --result "…"`, Ref{c.cur.ID, s.ID}))
		}
	}
}

// openAfterMarks lists the subtasks that will still be open once the boxes that were marked are acted on.
func (c *checker) openAfterMarks() (open []SubtaskID) {
	closed := map[SubtaskID]bool{}
	if c.cur.hasRecords() {
		p := pairByRecord(c.cur)
		for i, item := range p.Items {
			seenOpen := p.Pairs[i].Seen[pairing.Mark] == pairing.Letter(checklist.Open)
			closed[p.Pairs[i].ID] = seenOpen && !stateOfMark[item.Mark()].Open()
		}
	}
	for i := range c.cur.Subtasks {
		if s := &c.cur.Subtasks[i]; s.State.Open() && !closed[s.ID] {
			open = append(open, s.ID)
		}
	}
	return open
}
