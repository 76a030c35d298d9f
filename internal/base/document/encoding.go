package document

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// A charset is how a file's text was saved, kept so that an edit saves it the same way.
type charset struct {
	encoding encoding.Encoding
	// returns is set for lines that end in a lone carriage return.
	returns bool
}

// encodingOf chooses among the encodings that a file may have. x/text decodes them, but tells none from another
// unless it has a byte order mark.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data) || hasMultibyte(data):
		return unicode.UTF8
	}
	return charmap.Windows1252
}

// hasMultibyte reports whether data holds UTF-8 for a Latin letter, a sign or
// an emoji. Other sequences also arise by chance in Windows-1252, as in "SÍ…".
func hasMultibyte(data []byte) bool {
	for _, r := range string(data) {
		if r >= 0xA0 && r <= 0x17F || r >= 0x2000 && r <= 0x2BFF || r >= 0x1F000 && r <= 0x1FAFF {
			return true
		}
	}
	return false
}

func decode(data []byte) (string, charset, Diagnostics) {
	c := charset{encoding: encodingOf(data)}
	text, err := c.encoding.NewDecoder().String(string(data))
	// Only text that encodes back to the same bytes can be edited without loss.
	back, _ := c.encode(text)
	if err != nil || !bytes.Equal(back, data) {
		at := positionIn(text, max(strings.IndexRune(text, utf8.RuneError), 0))
		if c.encoding == unicode.UTF8 || c.encoding == unicode.UTF8BOM {
			return "", c, Diagnostics{at.Error("encoding", "the file mixes UTF-8 with another encoding",
				"type this character again, and save the file as UTF-8")}
		}
		return "", c, Diagnostics{at.Error("encoding", "the file is not text in UTF-8, UTF-16 or Windows-1252",
			"save it again as UTF-8")}
	}
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		text, c.returns = strings.ReplaceAll(text, "\r", "\n"), true
	}
	return text, c, nil
}

func (c charset) encode(text string) ([]byte, error) {
	if c.returns {
		text = strings.ReplaceAll(text, "\n", "\r")
	}
	return c.encoding.NewEncoder().Bytes([]byte(text))
}

// holds reports whether r can be saved as it is. What cannot is written as an escape.
func (c charset) holds(r rune) bool {
	if c.encoding != charmap.Windows1252 {
		return true
	}
	_, ok := charmap.Windows1252.EncodeRune(r)
	return ok
}

// Decode returns the text of a file in any encoding that Parse reads.
func Decode(data []byte) (string, Diagnostics) {
	text, _, problems := decode(data)
	return text, problems
}
