package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Finding is a problem in a mission, located by subtask and key. File.Locate turns it into a line and a column.
type Finding struct {
	Subtask  SubtaskID
	Key      string
	Severity document.Severity
	Code     document.Code
	Message  i18n.Text
	Hint     i18n.Text
	// BodyLine is set, from 1, for a problem in the markdown.
	BodyLine int
}

// CodeIllegal marks a change of state that the rules do not allow.
const CodeIllegal document.Code = "illegal-transition"

// These mark a line that is nearly an item of the checklist, and a name that is nobody's.
const (
	CodeMistypedItem    document.Code = "mistyped-item"
	CodeUnknownAssignee document.Code = "unknown-assignee"
)

// These are only warnings for a hand edit, but a command that would cause one is refused.
const (
	codeNoResult document.Code = "no-result"
	codeEarly    document.Code = "ahead-of-dependencies"
)

// RefusalFor returns the refusal of a command whose result has these findings, or nil.
func RefusalFor(findings []Finding) *Refusal {
	for _, f := range findings {
		if f.Severity == document.Error || f.Code == codeNoResult || f.Code == codeEarly {
			return &Refusal{Message: f.Message, Hint: f.Hint}
		}
	}
	return nil
}

// maxFindings bounds the work on a file with thousands of problems.
const maxFindings = 50

type checker struct {
	*Rules
	board     *Board
	prev, cur *Mission
	names     *nameResolver
	findings  []Finding
	errors    int
	cycles    map[Ref]bool
}

// Check validates the change from prev, which is nil for a new file, to cur, which must be on the board. A problem that
// prev already had is at most a warning.
func Check(prev, cur *Mission, rules *Rules, board *Board) []Finding {
	c := &checker{Rules: rules, board: board, prev: prev, cur: cur, names: cur.names()}
	c.state()
	c.workflow()
	c.checklist()
	before := MatchSubtasks(prev, cur)
	// The dependencies that this edit added come first, so that a cycle is reported where it was closed.
	for _, isNew := range []bool{true, false} {
		for _, id := range cur.DependsOn {
			if isNew != (prev != nil && slices.Contains(prev.DependsOn, id)) {
				c.dependency("", ParseRef(string(id)), isNew)
			}
		}
		for i := range cur.Subtasks {
			s := &cur.Subtasks[i]
			for _, entry := range s.DependsOn {
				if old := before[s.ID]; isNew != (old != nil && slices.Contains(old.DependsOn, entry)) {
					c.dependency(s.ID, cur.Dependency(entry), isNew)
				}
			}
		}
	}
	for i := range cur.Subtasks {
		c.subtask(before[cur.Subtasks[i].ID], &cur.Subtasks[i])
	}
	return c.findings
}

// add records a finding. Past maxFindings it still records the first error, so that the file is not taken for valid.
func (c *checker) add(isError bool, sub SubtaskID, key string, code document.Code, message, hint i18n.Text) {
	f := Finding{Subtask: sub, Key: key, Severity: document.Warning, Code: code, Message: message, Hint: hint}
	if isError {
		f.Severity = document.Error
		c.errors++
	}
	if len(c.findings) < maxFindings || isError && c.errors == 1 {
		c.findings = append(c.findings, f)
	}
}

func (c *checker) state() {
	prev, cur := c.prev, c.cur
	illegal := func(message, hint i18n.Text) { c.add(true, "", "estado", CodeIllegal, message, hint) }
	begun := cur.Count(InProgress, Completed) > 0
	switch {
	case cur.Draft && (cur.Active() || begun):
		c.add(false, "", "borrador", "draft", "the mission is a draft, so nothing follows from its state",
			`remove "borrador" to let it go on`)
	case cur.Repeat != "" && begun:
		c.add(true, "", "repetir", CodeIllegal, "a mission whose work has begun cannot be a template",
			`put "repetir" in a new mission, whose subtasks are all pendiente`)
	case prev != nil && prev.State == cur.State, cur.Repeat != "":
	case cur.State == Completed && cur.OpenSubtasks() > 0 && c.openAfterMarks() != nil:
		open := c.openAfterMarks()
		illegal(i18n.Textf("the mission cannot be %[3]s with %[1]d open subtasks, such as %[2]q",
			len(open), open[0], Completed),
			"complete or cancel its subtasks, and it completes by itself")
	case cur.State == Pending && prev != nil && (prev.State != Cancelled || !prev.StartedAt.IsZero()) && !prev.Draft:
		illegal("the mission cannot go back to pendiente after work began",
			`write "bloqueada" to pause it, "en_progreso" to go on, or "cancelada" to drop it`)
	case cur.State == Blocked && !begun && !approvedBefore(prev, cur):
		illegal("the mission cannot be bloqueada before it is approved",
			`leave it "pendiente", where nothing starts, or approve it with "en_progreso"`)
	}
}

// approvedBefore reports whether the mission had been approved. A new file counts as approved if it has a block or a
// start time.
func approvedBefore(prev, cur *Mission) bool {
	if prev == nil {
		return cur.BlockReason() != "" || !cur.StartedAt.IsZero()
	}
	return prev.Active() || !prev.StartedAt.IsZero()
}

func (c *checker) workflow() {
	name := c.cur.Workflow
	if name != "" && c.Workflow(name) == nil && c.cur.State.Open() {
		c.add(c.prev == nil || c.prev.Workflow != name, "", "flujo", "unknown-workflow",
			i18n.Textf("there is no workflow %s", document.Quote(name)), suggest(name, c.WorkflowNames()))
	}
}

// suggest is the hint for an unknown word: the nearest known one, or else the list of them.
func suggest(word string, known []string) i18n.Text {
	if near := document.Nearest(word, known); near != "" {
		return i18n.Textf("did you mean %q?", near)
	}
	return i18n.Textf("use one of: %s", document.Shorten(strings.Join(known, ", "), 200))
}

func (c *checker) dependency(sub SubtaskID, ref Ref, isNew bool) {
	if !isNew && !c.cur.State.Open() || len(c.findings) >= maxFindings && c.errors > 0 {
		return
	}
	from := Ref{c.cur.ID, sub}
	ref = c.board.Resolve(c.cur, ref)
	switch {
	case c.board.find(c.cur, ref) == nil:
		message, hint := c.unknownDependency(ref.String(), ref)
		c.add(isNew, sub, "depende_de", "unknown-dependency", message, hint)
	case c.board.onCycle(from, ref) && !c.cycles[c.board.component(from)]:
		if c.cycles == nil {
			c.cycles = map[Ref]bool{}
		}
		c.cycles[c.board.component(from)] = true
		c.add(isNew, sub, "depende_de", "cycle", i18n.Textf("dependency cycle: %s", c.board.describeCycle(from, ref)),
			"remove one of these dependencies")
	}
}

// unknownDependency says why a reference, typed as some text, finds nothing.
func (c *checker) unknownDependency(text string, ref Ref) (message, hint i18n.Text) {
	if ids := c.board.namesakes(ref); ids != "" {
		return i18n.Textf("the dependency %s is ambiguous: it fits %s", document.Quote(text), ids), nameByID
	}
	return i18n.Textf("unknown dependency %s", document.Quote(text)), c.dependencyHint(ref)
}

func (c *checker) dependencyHint(ref Ref) i18n.Text {
	var known []string
	if m := c.board.missions[ref.Mission]; m != nil {
		if c.board.missions[ID(ref.Subtask)] != nil {
			return "that is a mission: put it in the mission's own depende_de, or write mission/subtask"
		}
		for i := range m.Subtasks {
			known = append(known, string(m.Subtasks[i].ID))
		}
		return suggest(string(ref.Subtask), known)
	}
	return `use the name of a mission's folder, as "mision list" shows it`
}

func (c *checker) isKnown(name string) bool {
	_, known := c.MemberOrUser(name)
	return known
}

func (c *checker) unknownAssignee(name string) (message, hint i18n.Text) {
	hint = i18n.Textf(`add them to "people" in control-mision/config.yaml, or %s`, suggest(name, c.Members()))
	if near := document.Nearest(name, c.Members()); near != "" {
		hint = i18n.Textf(`did you mean %q? Otherwise add them to "people" in control-mision/config.yaml`, near)
	}
	return i18n.Textf("%s is not an agent or one of the people, and is treated as a person", document.Quote(name)), hint
}

func (c *checker) subtask(old, s *Subtask) {
	if len(c.findings) >= maxFindings {
		return
	}
	if s.Assignee != "" && s.State.Open() && !s.TakenOver() && !c.isKnown(s.Assignee) {
		message, hint := c.unknownAssignee(s.Assignee)
		c.add(false, s.ID, "asignada_a", CodeUnknownAssignee, message, hint)
	}
	if s.Type != "" && (old == nil || old.Type != s.Type) && s.State.Open() && c.Agents.Route(s.Type, "", nil) == nil {
		c.add(false, s.ID, "tipo", "unknown-type", i18n.Textf("no agent handles the type %s", document.Quote(string(s.Type))),
			suggest(string(s.Type), c.Agents.WorksIn(c.Config.Language)))
	}
	if c.prev == nil || old != nil && old.State == s.State {
		return
	}
	if s.State == Blocked && c.cur.State == Pending {
		c.add(false, s.ID, "estado", "blocked-early", i18n.Textf("%q is blocked before the mission is approved", s.ID),
			"the mission will be blocked as soon as it is approved")
	}
	if s.State != Completed {
		return
	}
	if s.Result == "" {
		c.add(false, s.ID, "estado", codeNoResult, i18n.Textf("%q is completed with no resultado", s.ID),
			`add "resultado: …" for those who come after`)
	}
	if waits := c.board.dependencyObstacles(c.cur, s, true); len(waits) > 0 {
		c.add(false, s.ID, "estado", codeEarly, i18n.Textf("%q is completed ahead of its dependencies: %s",
			s.ID, waits[0].Reason), "complete those first, or remove them from depende_de")
	}
}
