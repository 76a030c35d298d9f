package mission

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/config"
)

// NewFile writes the file of a new mission.
func NewFile(m *Mission, c *config.Config) (*File, error) {
	return newFile(m, spelling{c.Language == i18n.English, c.Calendar})
}

func newFile(m *Mission, how spelling) (*File, error) {
	root := &document.Node{Kind: document.Map}
	KeyTable.write(root, &Mission{}, m, how)
	(&File{Mission: &Mission{}, spelling: how}).writeSubtasks(root, m)
	f, problems := Parse(m.ID, document.New(root, m.Body), how.calendar)
	if f == nil {
		return nil, refuseWith(problems.Errors()[0])
	}
	return f, nil
}

// With returns the file edited to hold next, with new keys in the file's own language. Lines that need not change keep
// their bytes.
func (f *File) With(next *Mission) (*File, error) { return f.with(next, nil) }

// WithText is With for a merge. It starts from another text in place of the file's own, and calls unknownKeys for the
// root and for each subtask's node, to set the keys that the table does not know.
func (f *File) WithText(text []byte, next *Mission, unknownKeys func(SubtaskID, *document.Node)) (*File, error) {
	doc, _ := document.ParseNote(text, Keys, SubtaskKeys)
	if doc == nil {
		return nil, document.ErrTooLarge
	}
	start, _ := read(f.ID, text, doc, f.calendar)
	start.english = f.english
	next = next.Clone()
	next.Body = start.Body
	return start.with(next, unknownKeys)
}

// NameOnly returns a file that has only this one's name.
func (f *File) NameOnly() (*File, error) {
	return newFile(&Mission{ID: f.ID, Name: f.Name}, f.spelling)
}

func (f *File) with(next *Mission, unknownKeys func(SubtaskID, *document.Node)) (*File, error) {
	root := f.doc.Root.Clone()
	KeyTable.write(root, f.Mission, next, f.spelling)
	items := f.writeSubtasks(root, next)
	if unknownKeys != nil {
		unknownKeys("", root)
		for i, item := range items {
			unknownKeys(next.Subtasks[i].ID, item)
		}
	}
	doc, err := f.doc.EditBody(next.Body)
	if err != nil {
		return nil, err
	}
	data, doc, err := doc.Rewrite(root)
	if err != nil {
		return nil, err
	}
	written, problems := read(f.ID, data, doc, f.calendar)
	if problems.Failed() {
		return nil, refuseWith(problems.Errors()[0])
	}
	written.english = f.english
	return written, nil
}

// writeSubtasks edits the list of subtasks under root to hold those of next, and returns their nodes.
func (f *File) writeSubtasks(root *document.Node, next *Mission) []*document.Node {
	before := f.SubtasksByID()
	nodes := f.subtaskNodes(root)
	items := make([]*document.Node, len(next.Subtasks))
	for i := range next.Subtasks {
		s := next.Subtasks[i]
		old, item := before[s.ID], nodes[s.ID]
		if old != nil && SubtaskKeyTable.identical(old, &s) {
			items[i] = item
			continue
		}
		// A subtask that is edited gets its id written, so that the id survives a change of its name.
		s.Implicit &^= implicitID
		if old == nil || item.Kind != document.Map {
			old = &Subtask{}
			item = asMap(item)
		}
		SubtaskKeyTable.write(item, old, &s, f.spelling)
		items[i] = item
	}
	list := subtaskList(root)
	switch {
	case slices.Equal(items, subtaskItems(list)):
	case len(items) == 0:
		Keys.Set(root, subtasksTerm.Name, nil)
	case list != nil && list.Kind == document.List:
		list.Items = items
	default:
		Keys.Set(root, spell(subtasksTerm, f.english), &document.Node{Kind: document.List, Items: items})
	}
	return items
}

// asMap turns a subtask that is a bare name into a map in the same place.
func asMap(item *document.Node) *document.Node {
	if item == nil {
		return &document.Node{Kind: document.Map}
	}
	item.Kind = document.Map
	item.Text = ""
	return item
}

// set parses a value from a command as if it were typed after the key, and returns the key's canonical name.
func (tb *Table[T]) set(t *T, name, value string, calendar document.Calendar) (string, error) {
	k := tb.Find(name)
	if k == nil || k.Recorded {
		hint := i18n.Textf("use one of %v, or edit the file", i18n.Terms(fmt.Sprint(tb.settable())))
		if near := tb.Words.Nearest(name); k == nil && tb.Find(near) != nil && !tb.Find(near).Recorded {
			hint = i18n.Textf("did you mean %q?", near)
		}
		return "", Refuse(hint, "%s is not a key that can be set", document.Quote(name))
	}
	if last := len(value) - 1; k.IsList() && !k.Prose && last > 0 && value[0] == '[' && value[last] == ']' &&
		!strings.HasPrefix(value, "[[") {
		value = value[1:last]
	}
	r := &reader{calendar: calendar}
	k.read(r, document.Field{Key: name, Value: document.Text(Clean(value))}, t)
	if r.Diagnostics.Failed() {
		return "", refuseWith(r.Diagnostics.Errors()[0])
	}
	*tb.marks(t) &^= k.fallback
	return k.Name, nil
}

// Set gives a key a value as a person would type it. An empty value removes the key.
func (m *Mission) Set(name, value string, calendar document.Calendar) error {
	_, err := KeyTable.set(m, name, value, calendar)
	return err
}
