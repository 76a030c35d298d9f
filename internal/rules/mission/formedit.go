package mission

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// BodyField stands for a mission's markdown, among its keys.
const BodyField = "body"

// A FieldEdit changes a field from the value that a person was shown to the one that they typed.
type FieldEdit struct{ Field, Shown, Typed string }

// A Clash is a field that someone else has changed too, and Theirs is the value that it has now.
type Clash struct {
	FieldEdit
	Theirs string
	// Merged is what was typed and, in a text, the other's changes to the lines that are not in dispute.
	Merged string
}

// A ClashError refuses a whole edit, because of some of its fields.
type ClashError struct {
	*Refusal
	Clashes []Clash
}

func (e ClashError) Unwrap() error { return e.Refusal }

// AsTyped is a field of the mission, or of one of its subtasks, as a person would type it.
func (m *Mission) AsTyped(sub SubtaskID, field string, calendar document.Calendar) string {
	var n *document.Node
	switch how := (spelling{calendar: calendar}); {
	case field == BodyField:
		return strings.ReplaceAll(m.Body, "\r\n", "\n")
	case sub == "":
		n = KeyTable.Find(field).node(m, how)
	default:
		n = SubtaskKeyTable.Find(field).node(m.Subtask(sub), how)
	}
	if n == nil {
		return ""
	}
	if field == "nombre" {
		return document.OneLine(n.Text)
	}
	var items []string
	for _, item := range n.Items {
		items = append(items, item.Text)
	}
	return cmp.Or(strings.Join(items, ", "), n.Text)
}

// Edit applies what a person has changed in a form, whose fields must exist. What others have changed since stays, and
// if the two meet in a field or in a line of the text, nothing is applied.
func (mc *Machine) Edit(sub SubtaskID, edits []FieldEdit) error {
	var clashes []Clash
	var keys []FieldEdit
	body := mc.m.Body
	for _, edit := range edits {
		current := mc.m.AsTyped(sub, edit.Field, mc.Config.Calendar)
		clashed := false
		switch {
		case Clean(edit.Typed) == Clean(edit.Shown) || Clean(edit.Typed) == Clean(current):
		case edit.Field == BodyField:
			body, clashed = document.MergeBody(asBody(edit.Shown), mc.m.Body, asBody(edit.Typed))
		default:
			clashed = Clean(current) != Clean(edit.Shown)
			keys = append(keys, edit)
		}
		if clashed {
			clashes = append(clashes, newClash(edit, current))
		}
	}
	if clashes != nil {
		return ClashError{Refuse("compare the two, and save again to put yours in its place",
			"someone else has changed this since you opened it, so nothing was saved").lost(), clashes}
	}
	for _, edit := range keys {
		key := mc.Spell(i18n.Terms(edit.Field)) // a refusal repeats it
		if err := mc.Set(sub, key, edit.Typed); err != nil {
			return err
		}
	}
	return mc.rewrite(body, "edit the text")
}

func newClash(edit FieldEdit, theirs string) Clash {
	clash := Clash{FieldEdit: edit, Theirs: theirs, Merged: edit.Typed}
	if edit.Field == BodyField {
		clash.Merged, _ = document.MergeBody(asBody(edit.Shown), asBody(edit.Typed), theirs)
	}
	return clash
}

func asBody(typed string) string {
	if Clean(typed) == "" {
		return ""
	}
	return strings.TrimSuffix(document.Printable(typed), "\n") + "\n"
}

// A BoxID names a box by its item's text, so it is the same box when other lines change.
type BoxID string

// BoxIDs maps the offset of each box's mark in a body to its id.
func BoxIDs(body string) map[int]BoxID {
	ids, seen := map[int]BoxID{}, map[string]int{}
	for _, line := range document.Boxes(body) {
		seen[line.Text]++
		ids[line.Box.Start] = BoxID(fmt.Sprintf("%.6x-%d", sha256.Sum256([]byte(line.Text)), seen[line.Text]))
	}
	return ids
}

// Tick ticks a box of the text, or clears it. Its subtask follows, as it does when the box is ticked in an editor.
func (mc *Machine) Tick(id BoxID, ticked bool) error {
	mark, summary := " ", "clear a box"
	if ticked {
		mark, summary = "x", "tick a box"
	}
	ids := BoxIDs(mc.m.Body)
	for _, line := range document.Boxes(mc.m.Body) {
		if ids[line.Box.Start] != id {
			continue
		}
		if line.Box.Ticked() == ticked {
			return nil
		}
		return mc.rewrite(document.Apply(mc.m.Body, []document.Edit{line.Box.Remark(mark)}), summary)
	}
	return Refuse("find it in the text as it is now", "that item has been changed or removed").lost()
}

// rewrite replaces the markdown, unless that would also approve the mission or end someone else's attempt.
func (mc *Machine) rewrite(body, summary string) error {
	if body == mc.m.Body {
		return nil
	}
	before := mc.last
	mc.m.Body = body
	if mc.m.Implicit&implicitDescription != 0 {
		mc.m.Description = document.FirstParagraph(body)
	}
	mc.rewritten = true
	mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Actor, Summary: summary})

	trial := NewMachine(mc.last, mc.Env)
	trial.Follow(before)
	after := trial.Mission()
	if before.State == Pending && after.Count(Completed) > before.Count(Completed) {
		return Refuse("approve it first", "completing a subtask would approve %s", mc.m.ID)
	}
	for _, s := range before.Subtasks {
		isOthers := s.Running() || s.State == InProgress && s.StartedBy != "" && s.StartedBy != mc.Actor
		if now := after.Subtask(s.ID); isOthers && (now == nil || !now.State.Open()) {
			return Refuse("complete or cancel the subtask itself", "that would end the work of %s on %s", s.StartedBy,
				document.Quote(s.Name))
		}
	}
	return nil
}
