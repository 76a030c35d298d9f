package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Masked takes the place of a secret.
const Masked = "***"

// Mask hides every secret in a text. Mask a text before cutting it, as a part of a secret is not recognised.
func Mask(text string) string {
	var masked strings.Builder
	w := NewWriter(&masked)
	_, _ = w.Write([]byte(text)) // a builder takes every write
	_ = w.Flush()
	return masked.String()
}

// A Writer masks a stream, in which a secret may be split between writes.
type Writer struct {
	to io.Writer
	// spellings are the secrets as programs print them, by first byte and the longest first.
	spellings [256][]string
	// pending is the end of what was written, while it may be the start of a secret.
	pending string
}

// NewWriter masks the secrets that are known now. Flush it at the end.
func NewWriter(to io.Writer) *Writer {
	var all []string
	for _, value := range known() {
		quoted, _ := json.Marshal(value) // any text can be encoded
		inJSON := string(quoted[1 : len(quoted)-1])
		all = append(
			all,
			value,
			inJSON,
			htmlUnescaped.Replace(inJSON),
			url.QueryEscape(value),
			base64.StdEncoding.EncodeToString([]byte(value)),
		)
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	w := &Writer{to: to}
	for _, spelling := range slices.Compact(all) {
		w.spellings[spelling[0]] = append(w.spellings[spelling[0]], spelling)
	}
	return w
}

// htmlUnescaped turns Go's JSON into that of other languages.
var htmlUnescaped = strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

func (w *Writer) Write(data []byte) (int, error) { return len(data), w.pass(string(data), true) }

// Flush writes what was held back.
func (w *Writer) Flush() error { return w.pass("", false) }

func (w *Writer) pass(text string, more bool) error {
	text, w.pending = w.pending+text, ""
	out := make([]byte, 0, len(text))
	for text != "" {
		length, undecided := w.secretAt(text, more)
		switch {
		case undecided:
			w.pending, text = text, ""
		case length > 0:
			out, text = append(out, Masked...), text[length:]
		default:
			out, text = append(out, text[0]), text[1:]
		}
	}
	if len(out) == 0 {
		return nil
	}
	_, err := w.to.Write(out)
	return err
}

// secretAt gives the length of the secret that a text starts with, unless that depends on what is still to come.
func (w *Writer) secretAt(text string, more bool) (length int, undecided bool) {
	for _, spelling := range w.spellings[text[0]] {
		if strings.HasPrefix(text, spelling) {
			return len(spelling), false
		}
		if more && strings.HasPrefix(spelling, text) {
			return 0, true
		}
	}
	return 0, false
}

// NewReader masks what is read from a stream. It reads only when it is read.
func NewReader(from io.Reader) io.Reader {
	r := &reader{from: from}
	r.masker = NewWriter(&r.masked)
	return r
}

type reader struct {
	from   io.Reader
	masker *Writer
	masked bytes.Buffer
	err    error
}

func (r *reader) Read(into []byte) (int, error) {
	for r.masked.Len() == 0 && r.err == nil && len(into) > 0 {
		var n int
		n, r.err = r.from.Read(into)
		_ = r.masker.pass(string(into[:n]), r.err == nil) // a buffer takes every write
	}
	if r.masked.Len() == 0 {
		return 0, r.err
	}
	return r.masked.Read(into)
}
