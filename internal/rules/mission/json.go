package mission

import (
	"bytes"
	"encoding/json"
	"time"
	"unicode/utf8"
)

// These write what encoding/json writes from the structs' tags, several times faster. They are for long lists.

// AppendMission appends a mission as a JSON object that is left open, for more members.
func AppendMission(b []byte, m *Mission) []byte {
	b = KeyTable.appendJSON(AppendText(append(b, `{"id":`...), m.ID), m)
	return appendList(append(b, `,"subtareas":`...), m.Subtasks, func(b []byte, s *Subtask) []byte {
		start := len(b)
		b = AppendSubtask(b, s)
		b[start] = '{'
		return append(b, '}')
	})
}

// AppendSubtask appends a subtask's members to a JSON object that has some already.
func AppendSubtask(b []byte, s *Subtask) []byte { return SubtaskKeyTable.appendJSON(b, s) }

// alwaysShown are the keys that JSON has even when they are empty.
var alwaysShown = []string{"id", "nombre", "prioridad", "estado"}

func (tb *Table[T]) appendJSON(b []byte, t *T) []byte {
	for i := range tb.Keys {
		if k := &tb.Keys[i]; k.shown || !k.Same(t, &tb.empty) {
			b = k.json(append(append(append(b, ',', '"'), k.Name...), '"', ':'), t)
		}
	}
	return b
}

func appendList[T any](b []byte, list []T, appendItem func([]byte, *T) []byte) []byte {
	if list == nil {
		return append(b, "null"...)
	}
	b = append(b, '[')
	for i := range list {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, &list[i])
	}
	return append(b, ']')
}

// AppendTime appends a time as JSON.
func AppendTime(b []byte, t time.Time) []byte {
	return append(t.AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

// AppendText appends a text as JSON.
func AppendText[S ~string](b []byte, text S) []byte {
	var high byte
	for i := range len(text) {
		// The last starts the separators of lines and paragraphs.
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c == 0xe2 {
			return AppendEncoded(b, string(text))
		}
		high |= text[i]
	}
	if high >= utf8.RuneSelf && !utf8.ValidString(string(text)) {
		return AppendEncoded(b, string(text))
	}
	return append(append(append(b, '"'), text...), '"')
}

// AppendEncoded leaves to encoding/json a value that it cannot fail on.
func AppendEncoded[T any](b []byte, value T) []byte {
	out := bytes.NewBuffer(b)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
