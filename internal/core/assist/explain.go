package assist

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// maxReasons keeps the explanation of a large mission within a window.
const maxReasons = 12

// Explain says in plain text what is at an offset: what a name stands for, what a key means, and why the subtask or the
// mission there waits. It is empty where there is nothing to say.
func (b *Buffer) Explain(offset int) string {
	c, inYAML := b.cursorAt(offset)
	var parts []string
	if c.onKey {
		key := b.grammar.Resolve(append(c.path.Keys(), b.textOf(c.word)))
		parts = append(parts, b.about(key))
	} else if n, found := b.nameAt(offset); found && n.ref.Mission != "" {
		return b.standing(n.ref)
	} else if n.detail != "" {
		parts = append(parts, n.text+": "+document.OneLine(n.detail))
	}
	if sub := b.subtaskAt(offset); sub != "" || inYAML && b.file != nil {
		parts = append(parts, b.standing(mission.Ref{Mission: b.Item.ID(), Subtask: sub}))
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// about describes a key. It is empty for one that has no description.
func (b *Buffer) about(key document.KeyPath) string {
	return b.View.Config.Language.Respell(b.say(b.grammar.About[key]))
}

// standing gives the state of a mission or a subtask, and what it waits for.
func (b *Buffer) standing(ref mission.Ref) string {
	it := b.View.ByID[ref.Mission]
	if it == nil || it.Current == nil {
		return ""
	}
	m := it.Current
	title, state := m.Name, m.State
	sub := m.Subtask(ref.Subtask)
	if sub != nil {
		title, state = sub.Name, sub.State
	} else if ref.Subtask != "" {
		return ""
	}
	lines := []i18n.Text{i18n.Textf("%s: %s (%s)", ref, document.OneLine(title), state)}
	if it.Invalid() {
		lines = append(lines, "- its file has errors, and this is its last committed version")
	}
	reasons := status.Obstacles(b.View, m, sub)
	for _, reason := range reasons[:min(len(reasons), maxReasons)] {
		why := i18n.Raw(document.OneLine(b.say(reason.Reason)))
		if reason.Subtask != ref.Subtask && reason.Subtask != "" {
			why = i18n.Textf("%s: %s", reason.Subtask, why)
		}
		lines = append(lines, i18n.Textf("- %s", why))
		if reason.Hint != "" && reason.Subtask == ref.Subtask {
			lines = append(lines, i18n.Textf("  %s", reason.Hint))
		}
	}
	if len(reasons) > maxReasons {
		lines = append(lines, i18n.Textf("… and %d more", len(reasons)-maxReasons))
	}
	return b.say(i18n.Join(lines, "\n"))
}

// subtaskAt finds the subtask whose keys, or whose item of the checklist, hold an offset. It is empty for none.
func (b *Buffer) subtaskAt(offset int) (found mission.SubtaskID) {
	if b.file == nil {
		return ""
	}
	i := b.lineAt(offset)
	if !b.yaml.touches(Span{offset, offset}) {
		return b.file.ItemOn(i + 1)
	}
	keys := append(b.parents(i), b.line(i).key)
	if b.grammar.Resolve(keys[:1]) != mission.SubtasksPath {
		return ""
	}
	// A cursor on the indentation, or on a list mark, belongs to what follows it.
	offset = max(offset, b.line(i).content+1)
	nodes := b.file.Nodes()
	for _, sub := range b.file.Subtasks {
		if node := nodes[sub.ID]; node != nil && node.Line <= i+1 && b.offsetOf(node.Position) <= offset {
			found = sub.ID
		}
	}
	return found
}

// A Definition is the line of a workspace's file on which something is defined. The first is 1.
type Definition struct {
	Path string
	Line int
}

// Definition finds where the name at an offset is defined.
func (b *Buffer) Definition(offset int) (Definition, bool) {
	n, _ := b.nameAt(offset)
	at := Definition{n.file, 1}
	if n.ref.Subtask == "" {
		return at, n.file != ""
	}
	f := b.file
	if n.file != b.Path {
		f, _ = workspace.ParseMission(n.file, b.View.Workspace.ReadFile(n.file).Data, b.View.Config.Calendar)
	}
	if f != nil && f.Nodes()[n.ref.Subtask] != nil {
		at.Line = f.Nodes()[n.ref.Subtask].Line
	}
	return at, true
}
