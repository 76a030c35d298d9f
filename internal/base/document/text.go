package document

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// Pattern compiles on first use, since every command pays for what a package does at start-up.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Fold drops case, accents and invisible characters, for comparing what people type.
func Fold(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	if folded, ok := appendLatin(make([]byte, 0, len(s)), s); ok {
		return string(folded)
	}
	return foldAny(s)
}

func foldAny(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf):
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(s))
}

// latin has each character of Latin-1 folded.
var latin = sync.OnceValue(func() (folded *[0x100]string) {
	folded = new([0x100]string)
	for r := range rune(len(folded)) {
		folded[r] = foldAny(string(r))
	}
	return folded
})

// appendLatin folds by a table, many times faster than by normalising, unless the text goes beyond Latin-1.
func appendLatin(folded []byte, s string) ([]byte, bool) {
	// No character of Latin-1 grows by folding.
	table, n := latin(), len(folded)
	folded = slices.Grow(folded, len(s))[:n+len(s)]
	for i := 0; i < len(s); i++ {
		// Eight at a time, up to the first that is not ASCII.
		for i+8 < len(s) {
			const ones = 0x0101010101010101
			word := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
			upper := (word + (0x80-'A')*ones) &^ (word + (0x7f-'Z')*ones) & (0x80 * ones)
			binary.LittleEndian.PutUint64(folded[n:], word|upper>>2)
			ascii := bits.TrailingZeros64(word&(0x80*ones)) / 8
			i, n = i+ascii, n+ascii
			if ascii < 8 {
				break
			}
		}
		c := s[i]
		if c&^1 == 0xc2 && i+1 < len(s) && !utf8.RuneStart(s[i+1]) {
			i++
			c = c<<6 | s[i]&0x3f
		} else if c >= utf8.RuneSelf {
			return nil, false
		}
		if to := table[c]; len(to) == 1 {
			folded[n] = to[0]
			n++
		} else {
			n += copy(folded[n:], to)
		}
	}
	return folded[:n], true
}

// HasFolded reports whether each of some folded words is in one of some texts, once those are folded.
func HasFolded(texts, words []string) bool {
	var room [2048]byte
	folded := room[:0]
	for _, s := range texts {
		if more, ok := appendLatin(folded, s); ok {
			folded = more
		} else {
			folded = append(folded, foldAny(s)...)
		}
		folded = append(folded, '\n')
	}
	for _, word := range words {
		if !bytes.Contains(folded, []byte(word)) {
			return false
		}
	}
	return true
}

// Squash folds s and keeps only letters and digits, so that "En Progreso",
// "en-progreso" and "en_progreso" are one word.
func Squash(s string) string {
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) {
			return r
		}
		return -1
	}, Fold(s))
}

// Words splits folded text at everything but letters and digits.
func Words(s string) []string {
	return strings.FieldsFunc(Fold(s), func(r rune) bool { return !isAlphanumeric(r) })
}

// Nearest returns the candidate that word is most likely a typo of, or "".
func Nearest(word string, candidates []string) string {
	word = Squash(word)
	best, limit := "", min(len(word)/4+1, 3)
	if len(word) < 3 || len(word) > 64 {
		return ""
	}
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, Squash(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// Printable replaces what could drive a terminal or reorder its text. Line feeds and tabs stay.
func Printable(s string) string {
	if isPlain(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case isControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, s)
}

var colourCode = Pattern(`\x1b\[[\d;]*m`)

// WithoutColours drops the codes by which a program colours its output.
func WithoutColours(s string) string { return colourCode().ReplaceAllString(s, "") }

// OneLine is Printable for places where a line break would start something new, such as a trailer.
func OneLine(s string) string {
	if s == "" || isPlain(s) && s[0] != ' ' && s[len(s)-1] != ' ' && !strings.Contains(s, "  ") {
		return s
	}
	return strings.Join(strings.Fields(Printable(s)), " ")
}

// Shorten cuts s to one line of at most limit characters.
func Shorten(s string, limit int) string {
	s = OneLine(s)
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return strings.TrimRight(string([]rune(s)[:limit-1]), " ") + "…"
}

// Quote is how a message cites a user's text.
func Quote(s string) string { return `"` + Shorten(s, 60) + `"` }

// isPlain reports whether a text has only spaces and visible Latin characters.
func isPlain(s string) bool {
	for _, r := range s {
		if r < ' ' || r > '~' && (r < '¡' || r >= 0x300) {
			return false
		}
	}
	return true
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == 0xFFFE || r == 0xFFFF
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isBlank includes the spaces that web pages and word processors leave in pasted text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff'
}

func trim(s string) string { return strings.TrimFunc(s, isBlank) }

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// lineStart is the offset of the first byte of the line that holds offset i.
func lineStart(s string, i int) int { return strings.LastIndexByte(s[:i], '\n') + 1 }

// nextLine is the offset just past the line that holds offset i.
func nextLine(s string, i int) int {
	if n := strings.IndexByte(s[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(s)
}

// lineEnd is the offset of the line break that follows offset i.
func lineEnd(s string, i int) int {
	return i + len(strings.TrimRight(s[i:nextLine(s, i)], "\r\n"))
}

// A locator turns offsets into positions. It is fast when asked in ascending order.
type locator struct {
	text   string
	offset int
	Position
}

func (l *locator) at(offset int) Position {
	if offset < l.offset || l.Line == 0 {
		l.offset, l.Position = 0, Top
	}
	passed := l.text[l.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		l.Position = Position{l.Line + strings.Count(passed, "\n"), 1}
		passed = passed[last+1:]
	}
	l.Column += utf8.RuneCountInString(passed)
	l.offset = offset
	return l.Position
}

func positionIn(text string, offset int) Position { return (&locator{text: text}).at(offset) }
