package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"control-mision/internal/base/parallel"
	"control-mision/internal/core/state"
)

// emit prints a value as JSON under --json, and otherwise for people.
func emit[T any](a *App, value T, forPeople func(T)) error {
	if !a.json {
		forPeople(value)
		return nil
	}
	encoder := json.NewEncoder(escaper{a.out.Raw})
	encoder.SetEscapeHTML(false)
	if a.out.Width > 0 {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

// emitList is emit for a list that may be long, whose JSON is made on every core and a part at a time.
func emitList[T any](a *App, list state.Series[T], appendJSON func([]byte, T) []byte, forPeople func()) error {
	switch {
	case !a.json:
		forPeople()
		return nil
	case a.out.Width > 0:
		// A terminal gets it indented.
		items := make([]json.RawMessage, list.Len)
		for i := range items {
			list.Peek(i, func(item T) { items[i] = appendJSON(nil, item) })
		}
		return emit(a, items, nil)
	}
	const partSize = 8
	parts := make([][]byte, 128)
	_ = a.out.Raw.WriteByte('[') // flush has the error
	for from := 0; from < list.Len; from += partSize * len(parts) {
		parallel.For(len(parts), func(n int) {
			part := parts[n][:0]
			add := func(item T) { part = appendJSON(part, item) }
			for i := from + n*partSize; i < min(from+(n+1)*partSize, list.Len); i++ {
				if i > 0 {
					part = append(part, ',')
				}
				list.Peek(i, add)
			}
			parts[n] = escapeControls(part)
		})
		for _, part := range parts {
			_, _ = a.out.Raw.Write(part)
		}
	}
	a.out.Line("]")
	return nil
}

// An escaper takes a whole value in one write.
type escaper struct{ w io.Writer }

func (e escaper) Write(data []byte) (int, error) {
	_, err := e.w.Write(escapeControls(data))
	return len(data), err
}

// escapeControls escapes the control characters that encoding/json lets through.
func escapeControls(data []byte) []byte {
	// Four quick searches cost less than one look at each byte.
	if !slices.ContainsFunc([]byte{0x7f, 0xc2, 0xd8, 0xe2}, func(first byte) bool {
		return bytes.IndexByte(data, first) >= 0
	}) {
		return data
	}
	escaped := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
