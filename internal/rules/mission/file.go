package mission

import (
	"cmp"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/filename"
)

// A File is a mission with the text that it was read from.
type File struct {
	*Mission
	Data []byte

	doc *document.Document
	spelling
}

type reader struct {
	document.Reader
	calendar document.Calendar
}

// Parse reads a mission file. The file is nil if there is an error.
func Parse(id ID, data []byte, calendar document.Calendar) (*File, document.Diagnostics) {
	doc, problems := document.ParseNote(data, Keys, SubtaskKeys)
	if doc == nil {
		return nil, problems
	}
	f, more := read(id, data, doc, calendar)
	problems = append(problems, more...)
	problems.Sort()
	if problems.Failed() {
		return nil, problems
	}
	return f, problems
}

// read builds a file from a parsed document. It returns one even if there are errors, since a merge may fix them.
func read(id ID, data []byte, doc *document.Document, calendar document.Calendar) (*File, document.Diagnostics) {
	r := &reader{calendar: calendar}
	m := &Mission{ID: id, Body: doc.Body}
	fields := KeyTable.read(r, doc.Root, m)
	if _, named := fields["nombre"]; !named {
		m.Name = m.impliedName()
		m.Implicit |= implicitName
	}
	if m.Name == "" && !r.Diagnostics.Failed() {
		r.Required(fields, "nombre", doc.Root)
	}
	if m.Description == "" {
		m.Description = document.FirstParagraph(m.Body)
		m.Implicit |= implicitDescription
	}
	if m.Priority == "" {
		m.Priority = Medium
		m.Implicit |= implicitPriority
	}
	if m.State == "" {
		m.State = m.impliedState()
		m.Implicit |= implicitState
	}
	m.Subtasks = r.subtasks(fields[subtasksTerm.Name])
	m.LinkedFiles = m.findLinkedFiles()
	return &File{Mission: m, Data: data, doc: doc, spelling: spelling{inEnglish(fields), calendar}}, r.Diagnostics
}

// impliedName is the heading at the top of the text. If that is a numbered section of a plan, or the title of any plan,
// it is the folder's name.
func (m *Mission) impliedName() string {
	title := Clean(document.Title(m.Body))
	if m.ID != "" && checklist.IsGenericTitle(title) {
		return string(m.ID)
	}
	if m.ID == "" || !checklist.IsNumbered(title) {
		return title
	}
	if sections := document.Sections(m.Body); len(sections) > 0 && sections[0].Level > 1 {
		return string(m.ID)
	}
	return title
}

func (tb *Table[T]) read(r *reader, n *document.Node, t *T) map[string]document.Field {
	fields, _ := r.Fields(n, tb.Words)
	for i := range tb.Keys {
		if f, ok := fields[tb.Keys[i].Name]; ok {
			tb.Keys[i].read(r, f, t)
		}
	}
	return fields
}

// inEnglish reports whether a file's keys are in English, by that of its state or else that of its name.
func inEnglish(fields map[string]document.Field) bool {
	name := document.Squash(fields["nombre"].Key)
	if state, ok := fields["estado"]; ok {
		return document.Squash(state.Key) != "estado"
	}
	return name == "name" || name == "title"
}

// DefaultLanguage sets the language of new keys, for a file that has no key to tell it by.
func (f *File) DefaultLanguage(language i18n.Language) {
	if f.Implicit&implicitName != 0 && Keys.Find(f.doc.Root, "estado") < 0 {
		f.english = language == i18n.English
	}
}

// ReadSubtasks reads a list of subtasks from another kind of file, such as a workflow.
func ReadSubtasks(r *document.Reader, f document.Field) []Subtask {
	inner := &reader{}
	subtasks := inner.subtasks(f)
	r.Diagnostics = append(r.Diagnostics, inner.Diagnostics...)
	return subtasks
}

// subtaskItems lists the items of a list of subtasks, without the empty ones that a person has yet to type.
func subtaskItems(list *document.Node) (items []*document.Node) {
	for _, item := range document.Items(list) {
		if !item.Empty() && (item.Kind != document.Scalar || strings.TrimSpace(item.Text) != "") {
			items = append(items, item)
		}
	}
	return items
}

func (r *reader) subtasks(f document.Field) []Subtask {
	items := subtaskItems(f.Value)
	if len(items) > MaxSubtasks {
		r.Report(items[MaxSubtasks].Error("limit", i18n.Textf("there are %d subtasks, and the limit is %d",
			len(items), MaxSubtasks), "split the mission in two"))
		return nil
	}
	if len(items) == 0 {
		return nil
	}
	subtasks := make([]Subtask, len(items))
	lineOf := make(map[SubtaskID]int, len(items))
	for i, item := range items {
		s := &subtasks[i]
		r.subtask(item, s)
		at := position(item, SubtaskKeys, "id")
		first, twice := lineOf[s.ID]
		switch {
		case s.ID == "":
			continue
		case twice:
			r.Report(at.Error("duplicate-id", i18n.Textf("duplicate subtask id %s: it is also on line %d",
				document.Quote(string(s.ID)), first), "give each subtask its own id"))
		case !s.ID.Valid():
			r.Report(at.Error("invalid-id", i18n.Textf("%s cannot be an id", document.Quote(string(s.ID))),
				i18n.Textf(`use letters, digits, "-", "_" and ".", as in %q`, NewSubtaskID[int](string(s.ID), nil))))
		}
		lineOf[s.ID] = at.Line
	}
	for i := range subtasks {
		if s := &subtasks[i]; s.ID == "" {
			s.ID = NewSubtaskID(s.Name, lineOf)
			s.Implicit |= implicitID
			lineOf[s.ID] = items[i].Line
		}
	}
	r.warnOfCollidingIDs(subtasks, items)
	siblings := (&Mission{Subtasks: subtasks}).names()
	for i := range subtasks {
		siblings.resolveLinks(&subtasks[i])
	}
	linkByName(subtasks, lineOf)
	return subtasks
}

func (r *reader) subtask(item *document.Node, s *Subtask) {
	switch item.Kind {
	case document.Scalar:
		s.Name = r.Text(document.Field{Value: item})
		if box, ok := document.CutCheckbox(s.Name); ok {
			s.Name = box.Text
			if box.Checked {
				s.State = Completed
				s.Implicit = implicitState
			}
		}
	case document.Map:
		fields := SubtaskKeyTable.read(r, item, s)
		if s.Name == "" && s.ID == "" && s.Description == "" {
			r.Required(fields, "nombre", item)
		}
		s.Name = cmp.Or(s.Name, document.Shorten(s.Description, 80), string(s.ID))
	default:
		r.Report(item.Error("invalid-value", "a subtask cannot be a list",
			`write each as "- its name", at the same indentation`))
	}
	if s.State == "" {
		s.State = s.impliedState()
		s.Implicit |= implicitState
	}
}

const maxNewID = 32

// NewSubtaskID makes an id from a name, and adds a number if that id is a key of taken.
func NewSubtaskID[V any](name string, taken map[SubtaskID]V) SubtaskID {
	stem := cmp.Or(document.Slug(name, maxNewID), "tarea")
	id := SubtaskID(stem)
	for n := 2; ; n++ {
		if _, ok := taken[id]; !ok {
			return id
		}
		id = SubtaskID(stem + "-" + strconv.Itoa(n))
	}
}

// linkByName replaces a subtask's name in "depende_de" with its id, so that "Diseño" finds "diseno".
func linkByName(subtasks []Subtask, ids map[SubtaskID]int) {
	var byWord map[string]SubtaskID
	for i := range subtasks {
		for j, entry := range subtasks[i].DependsOn {
			if _, ok := ids[SubtaskID(entry)]; ok || strings.Contains(entry, "/") {
				continue
			}
			if byWord == nil {
				byWord = idsByWord(subtasks)
			}
			if id := byWord[document.Fold(entry)]; id != "" {
				subtasks[i].DependsOn[j] = string(id)
			}
		}
	}
}

// idsByWord maps folded ids and names to ids. A word that two subtasks share maps to the empty id.
func idsByWord(subtasks []Subtask) map[string]SubtaskID {
	byWord := map[string]SubtaskID{}
	for i := range subtasks {
		s := &subtasks[i]
		words := []string{document.Fold(string(s.ID)), document.Fold(s.Name)}
		if s.HasImplicitID() { // format 1 made it without any mark, and a draft may depend on that spelling
			words = append(words, document.Fold(document.Slug(strings.Join(document.Words(s.Name), " "), maxNewID)))
		}
		for _, word := range words {
			if other, ok := byWord[word]; ok && other != s.ID {
				byWord[word] = ""
			} else {
				byWord[word] = s.ID
			}
		}
	}
	return byWord
}

// warnOfCollidingIDs warns of subtask ids that differ only by case or Unicode form. Files are named after the ids, and some
// file systems would take two such names for one.
func (r *reader) warnOfCollidingIDs(subtasks []Subtask, items []*document.Node) {
	first := make(map[string]SubtaskID, len(subtasks))
	for i := range subtasks {
		id := subtasks[i].ID
		key := filename.Folded(string(id))
		other, taken := first[key]
		if !taken {
			first[key] = id
		} else if other != id {
			message := i18n.Textf("the ids %s and %s differ only by case or Unicode form",
				document.Quote(string(other)), document.Quote(string(id)))
			r.Report(position(items[i], SubtaskKeys, "id").Warning("twin-name", message, "rename one of the two"))
		}
	}
}

// Document returns the parsed text, which must not be changed.
func (f *File) Document() *document.Document { return f.doc }

func (m *Mission) findLinkedFiles() []string {
	texts := []string{m.Description}
	for i := range m.Subtasks {
		if description := m.Subtasks[i].Description; description != "" {
			texts = append(texts, description)
		}
	}
	return document.LinkedFiles(strings.Join(append(texts, m.Body), "\n\n"))
}
