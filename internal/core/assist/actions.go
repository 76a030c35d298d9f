package assist

import (
	"bytes"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// An Action is an edit that the editor may offer. It changes only the buffer, as typing would: the save is what counts.
type Action struct {
	Title string
	// Text takes the place of Span.
	Span Span
	Text string
	// Fixes is the problem that it mends, or nil.
	Fixes *Problem
}

// Actions lists the fixes for the problems on the lines of a selection, and then the steps that can be taken there.
func (b *Buffer) Actions(selection Span) (actions []Action) {
	lines := Span{b.lines[b.lineAt(selection.Start)].Start, b.lines[b.lineAt(selection.End)].End}
	for _, problem := range b.Problems() {
		if !problem.Span.touches(lines) {
			continue
		}
		for _, fix := range b.fixes(problem) {
			fix.Fixes = &problem
			if !slices.ContainsFunc(
				actions,
				func(other Action) bool { return other.Span == fix.Span && other.Text == fix.Text },
			) {
				actions = append(actions, fix)
			}
		}
	}
	return append(actions, b.steps(b.subtaskAt(selection.Start))...)
}

func (b *Buffer) fixes(p Problem) []Action {
	switch p.Code {
	case mission.CodeIllegal:
		return b.restoreState()
	case "missing-key":
		return b.addMissingKey(p)
	case mission.CodeMistypedItem:
		return b.mendItem(p)
	}
	if p.Code == mission.CodeUnknownAssignee && !b.yaml.touches(p.Span) {
		return b.mendAssignee(p)
	}
	return append(b.replacements(p.Span), b.strictYAML(p)...)
}

// maxChoices is the most values that are all offered in place of a wrong one.
const maxChoices = 6

// replacements offers the name that a word seems to be a typo of or, if its key takes only a few values, each of them.
func (b *Buffer) replacements(word Span) (actions []Action) {
	c, ok := b.cursorAt(word.Start)
	if !ok || c.word != word {
		return nil
	}
	b.draftWithout(c, word.Start)
	typed := b.textOf(word)
	var choices []string
	for _, n := range b.namesAt(c) {
		choices = append(choices, n.text)
	}
	vocabulary := b.grammar.Values[c.path]
	if c.onKey {
		vocabulary = b.grammar.Keys[c.path]
	}
	near := document.Nearest(typed, choices)
	if near == "" && vocabulary != nil {
		near = vocabulary.Nearest(typed)
	}
	switch {
	case near == typed:
		return nil
	case near != "":
		choices = []string{near}
	case c.onKey || vocabulary == nil || len(choices) > maxChoices:
		return nil
	}
	for _, choice := range choices {
		actions = append(actions, Action{Title: b.say(i18n.Textf("Change to %q", choice)), Span: word, Text: choice})
	}
	return actions
}

// strictYAML offers the rewrite of "validate --fix", if it changes the problem's line.
func (b *Buffer) strictYAML(p Problem) []Action {
	strict, err := workspace.Strict(workspace.KindOf(b.Path), b.Path, []byte(b.text))
	if err != nil || bytes.Equal(strict, []byte(b.text)) {
		return nil
	}
	action := b.rewrite("Write it as strict YAML", string(strict))
	if !action.Span.touches(p.Span) {
		return nil
	}
	return []Action{action}
}

// addMissingKey adds the top-level key that a problem names, at the start of the YAML.
func (b *Buffer) addMissingKey(p Problem) []Action {
	c, ok := b.cursorAt(p.Span.Start)
	if b.yaml.Start < 0 || ok && c.path != "" {
		return nil
	}
	for _, key := range words(b.grammar.Keys[""]) {
		if !cites(p.Message.In(i18n.Spanish), key) || b.hasTopKey(key) {
			continue
		}
		lineBreak := "\n"
		if strings.Contains(b.text, "\r\n") {
			lineBreak = "\r\n"
		}
		start := Span{b.yaml.Start, b.yaml.Start}
		return []Action{
			{Title: b.say(i18n.Textf("Add %q", b.spell(key))), Span: start, Text: b.spell(key) + ": " + lineBreak},
		}
	}
	return nil
}

func (b *Buffer) hasTopKey(key string) bool {
	for i := range b.lines {
		if l := b.line(i); l.content == l.Start && b.yaml.touches(l.Span) && b.grammar.Keys[""].Lookup(l.key) == key {
			return true
		}
	}
	return false
}

// restoreState offers to put the mission back in its committed state.
func (b *Buffer) restoreState() []Action {
	previous := b.Item.PreviousMission()
	if b.file == nil || previous == nil || previous.State == b.file.State {
		return nil
	}
	return b.setState(i18n.Textf("Change to %q", b.spell(string(previous.State))), "", previous.State)
}

// steps offers to approve the mission, and to start or complete a subtask, where the rules would let a command do it.
func (b *Buffer) steps(sub mission.SubtaskID) (actions []Action) {
	if b.file == nil || b.Item.Invalid() {
		return nil
	}
	allows := func(step func(*mission.Machine) error) bool {
		return step(mission.NewMachine(b.Item.Current, b.View.MachineEnv(b.View.ActorNamed("").Name))) == nil
	}
	if allows((*mission.Machine).Approve) {
		actions = b.setState("Approve the mission", "", mission.InProgress)
	}
	if b.Item.Current.Subtask(sub) == nil {
		return actions
	}
	if allows(func(mc *mission.Machine) error { return mc.StartTask(sub) }) {
		actions = append(actions, b.setState(i18n.Textf("Start the subtask %s", sub), sub, mission.InProgress)...)
	}
	if allows(func(mc *mission.Machine) error { return mc.CompleteTask(sub, "…") }) {
		actions = append(actions, b.setState(i18n.Textf("Complete the subtask %s", sub), sub, mission.Completed)...)
	}
	return actions
}

// setState writes a state of the mission or of a subtask. There is no action if the YAML cannot be edited in place.
func (b *Buffer) setState(title i18n.Text, sub mission.SubtaskID, state mission.State) []Action {
	next := b.file.Clone()
	if sub == "" {
		next.State = state
	} else {
		next.Subtask(sub).State = state
	}
	edited, err := b.file.With(next)
	if err != nil {
		return nil
	}
	return []Action{b.rewrite(title, string(edited.Data))}
}

// rewrite is the action that turns the buffer into a text. It leaves the lines at either end that are the same.
func (b *Buffer) rewrite(title i18n.Text, text string) Action {
	old, edited := slices.Collect(strings.Lines(b.text)), slices.Collect(strings.Lines(text))
	span := Span{0, len(b.text)}
	for len(old) > 0 && len(edited) > 0 && old[0] == edited[0] {
		span.Start += len(old[0])
		old, edited = old[1:], edited[1:]
	}
	for len(old) > 0 && len(edited) > 0 && old[len(old)-1] == edited[len(edited)-1] {
		span.End -= len(old[len(old)-1])
		old, edited = old[:len(old)-1], edited[:len(edited)-1]
	}
	return Action{Title: b.say(title), Span: span, Text: strings.Join(edited, "")}
}
