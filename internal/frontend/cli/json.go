package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"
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
