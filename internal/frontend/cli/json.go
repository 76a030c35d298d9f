package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"control-mision/internal/base/parallel"
)

// emit prints a value as JSON under --json, and otherwise for people.
func emit[T any](a *App, value T, forPeople func(T)) error {
	if !a.json {
		forPeople(value)
		return nil
	}
	encoder := newEncoder(a.out.Raw)
	if a.out.Width > 0 {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

// emitList is emit for a list that may be long.
func emitList[T any](a *App, list []T, forPeople func([]T)) error {
	if !a.json || a.out.Width > 0 || len(list) == 0 {
		return emit(a, list, forPeople)
	}
	return encodeInParallel(a.out.Raw, list)
}

// encodeInParallel writes the same bytes as one encoder would. It encodes parts of the list on every core.
func encodeInParallel[T any](w io.Writer, list []T) error {
	const partSize = 32
	parts := slices.Collect(slices.Chunk(list, partSize))
	encoded, errs := make([]bytes.Buffer, len(parts)), make([]error, len(parts))
	parallel.For(len(parts), func(i int) { errs[i] = newEncoder(&encoded[i]).Encode(parts[i]) })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// Each part is an array. Between two of them, a comma takes the place of the brackets.
	for i := range encoded {
		part := encoded[i].Bytes()
		if i > 0 {
			part[0] = ','
		}
		if i < len(encoded)-1 {
			part = bytes.TrimSuffix(part, []byte("]\n"))
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(escaper{w})
	encoder.SetEscapeHTML(false)
	return encoder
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
