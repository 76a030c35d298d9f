package mission

import (
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// SubtasksPath is the place of the subtasks in a mission's file.
const SubtasksPath document.KeyPath = "subtareas"

// Layout describes a mission's frontmatter for editors.
func Layout() document.Layout {
	layout := SubtaskLayout(SubtasksPath)
	KeyTable.describe(layout, "")
	return layout
}

// SubtaskLayout describes a list of subtasks at some place in a file.
func SubtaskLayout(at document.KeyPath) document.Layout {
	layout := document.Layout{
		Keys: map[document.KeyPath]*document.Vocabulary{}, Values: map[document.KeyPath]*document.Vocabulary{},
		About:    map[document.KeyPath]i18n.Text{at: aboutSubtasks},
		Recorded: map[document.KeyPath]bool{},
	}
	SubtaskKeyTable.describe(layout, at)
	delete(layout.Recorded, at.Child("id")) // "set" cannot change it, but people type it
	return layout
}

func (tb *Table[T]) describe(layout document.Layout, at document.KeyPath) {
	layout.Keys[at] = tb.Words
	for _, k := range tb.Keys {
		path := at.Child(k.Name)
		layout.About[path] = k.about
		layout.Values[path] = k.values
		layout.Recorded[path] = k.Recorded
	}
}

// Language is the one in which the file's keys are written.
func (f *File) Language() i18n.Language {
	if f.english {
		return i18n.English
	}
	return i18n.Spanish
}
