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
	bom      string
	encoding encoding.Encoding // nil for UTF-8
	// returns is set for lines that end in a lone carriage return.
	returns bool
}

const utf8BOM = "\xef\xbb\xbf"

func sniff(data []byte) charset {
	little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	big := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch {
	case bytes.HasPrefix(data, []byte(utf8BOM)):
		return charset{bom: utf8BOM}
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return charset{bom: "\xff\xfe", encoding: little}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return charset{bom: "\xfe\xff", encoding: big}
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		return charset{encoding: little}
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		return charset{encoding: big}
	case utf8.Valid(data) || hasMultibyte(data):
		return charset{}
	}
	return charset{encoding: charmap.Windows1252}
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
	c := sniff(data)
	text := string(data[len(c.bom):])
	if c.encoding != nil {
		decoded, err := c.encoding.NewDecoder().String(text)
		// Only text that encodes back to the same bytes can be edited without loss.
		if back, _ := c.encode(decoded); err != nil || !bytes.Equal(back, data) {
			return "", c, Diagnostics{Top.Error("encoding", "the file is not text in UTF-8, UTF-16 or Windows-1252",
				"save it again as UTF-8")}
		}
		text = decoded
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return "", c, Diagnostics{positionIn(text, i).Error("encoding",
				"the file mixes UTF-8 with another encoding", "type this character again, and save the file as UTF-8")}
		}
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
	if c.encoding != nil {
		var err error
		text, err = c.encoding.NewEncoder().String(text)
		if err != nil {
			return nil, err
		}
	}
	return []byte(c.bom + text), nil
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
