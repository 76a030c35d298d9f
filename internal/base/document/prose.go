package document

import (
	"strings"

	"control-mision/internal/base/i18n"
)

var (
	blockHeader = Pattern(`^[|>][-+\d]{0,2}(\s+#.*|\s*)$`)
	property    = Pattern(`^(?:&([\w-]+)|!!\w+)(?:[ \t]+|$)`)
	aliasValue  = Pattern(`^\*([\w-]+)(?:\s+#.*|\s*)$`)
	nestedKey   = Pattern(`^(- +)?[\pL_][\pL\pM\d_-]*:(\s|$)`)
)

// value repairs the value at an offset, whose lines are indented past column. It
// returns the offset of the line after it.
func (m *repairer) value(at, column int, prose bool) int {
	end := lineEnd(m.text, at)
	rest := m.text[at:end]
	if rest == "" || rest[0] == '#' && (!prose || !startsWithDigit(rest[1:])) {
		return nextLine(m.text, at)
	}
	switch rest[0] {
	case '"', '\'':
		return m.quoted(at, column, prose)
	case '[', '{':
		return m.flow(at, column, prose)
	case '|', '>':
		if blockHeader().MatchString(rest) {
			return m.block(at, column)
		}
	case '&', '!':
		// In prose, "&more text" is an anchor only if something refers to it.
		if p := property().FindStringSubmatch(rest); p != nil &&
			(p[1] == "" || m.aliases[p[1]] || !prose || len(p[0]) == len(rest)) {
			if p[1] != "" {
				m.anchors[p[1]] = true
			}
			at += len(p[0])
			if property().MatchString(m.text[at:end]) {
				return nextLine(m.text, at)
			}
			return m.value(at, column, prose)
		}
	case '*':
		if alias := aliasValue().FindStringSubmatch(rest); alias != nil && (m.anchors[alias[1]] || !prose) {
			return nextLine(m.text, at)
		}
	}
	return m.plain(at, column, prose)
}

// ends reports whether only a comment follows an offset on its line, and drops special spaces there.
func (m *repairer) ends(at int) bool {
	rest := m.text[at:lineEnd(m.text, at)]
	after := strings.TrimLeftFunc(rest, isBlank)
	if after != "" && (after[0] != '#' || after == rest) {
		return false
	}
	if gap := rest[:len(rest)-len(after)]; strings.Trim(gap, " \t") != "" {
		m.replace(at, at+len(gap), " ")
	}
	return true
}

func (m *repairer) quoted(at, column int, prose bool) int {
	closed := skipQuoted(m.text, at)
	sameLine := closed >= 0 && closed <= lineEnd(m.text, at)
	switch {
	case sameLine && m.text[at] == '"' && !validEscapes(m.text[at:closed]) && m.ends(closed):
		m.warn(at, "unquoted-text", "the backslashes are not YAML escapes, and were read as typed")
		m.replace(at, closed, strings.ReplaceAll(strings.ReplaceAll(m.text[at:closed], `\`, `\\`), `\\"`, `\"`))
		return nextLine(m.text, closed)
	case closed >= 0 && (sameLine || m.spans(at, closed, column)) && m.ends(closed):
		return nextLine(m.text, closed)
	case sameLine:
		return m.quote(at, column, prose)
	}
	m.fail(at, "syntax", "this quote is never closed", i18n.Textf("end the text with %c", m.text[at]))
	return len(m.text)
}

var escapeSequence = Pattern(`\\(?:[0abtnvfre "/\\N_LP]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)

func validEscapes(s string) bool {
	return !strings.Contains(s, `\`) || !strings.Contains(escapeSequence().ReplaceAllString(s, ""), `\`)
}

// spans reports whether quoted text may run to an offset: it must not swallow the keys below it.
func (m *repairer) spans(at, closed, column int) bool {
	for at = nextLine(m.text, at); at < closed; at = nextLine(m.text, at) {
		if margin, content := m.margin(at, false); len(margin) <= column &&
			nestedKey().MatchString(m.text[content:lineEnd(m.text, at)]) {
			return false
		}
	}
	return true
}

// block passes over a block of text. Only its own indentation is repaired.
func (m *repairer) block(at, column int) int {
	m.ends(at + len(strings.Fields(m.text[at:lineEnd(m.text, at)])[0]))
	typed, strict := "", ""
	for at = nextLine(m.text, at); at < len(m.text); at = nextLine(m.text, at) {
		margin, content := m.margin(at, false)
		blank := content == lineEnd(m.text, at)
		switch {
		case !blank && len(margin) <= column:
			return at
		case !blank && typed == "":
			// Tabs after the first spaces are the text's own, as YAML has it.
			typed, strict = m.text[at:content], margin
			if spaces := len(typed) - len(strings.TrimLeft(typed, " ")); spaces > column &&
				strings.HasPrefix(typed[spaces:], "\t") {
				typed, strict = typed[:spaces], typed[:spaces]
			}
			m.replace(at, at+len(typed), strict)
		case typed != "" && strings.HasPrefix(m.text[at:content], typed):
			m.replace(at, at+len(typed), strict)
		default:
			m.indent(at, false)
		}
	}
	return at
}

// flow passes over a collection in brackets, or finds that it is text such as "[WIP] x".
func (m *repairer) flow(start, column int, prose bool) int {
	repairs, problems, values := len(m.repairs), len(m.problems), m.values
	depth, fresh := 0, true // fresh: a value may start here
	for at := start; at < len(m.text) && !m.failed; at++ {
		c := m.text[at]
		switch {
		case c == '[' || c == '{':
			depth, fresh = depth+1, true
			if depth > MaxDepth {
				m.problems, m.failed = append(m.problems, tooDeep(m.at(at))), true
			}
		case c == ']' || c == '}':
			depth--
			if depth > 0 {
				continue
			}
			if m.ends(at + 1) {
				return nextLine(m.text, at)
			}
			if at > lineEnd(m.text, start) {
				return nextLine(m.text, at)
			}
			m.repairs, m.problems, m.values = m.repairs[:repairs], m.problems[:problems], values
			return m.quote(start, column, prose)
		case c == ',':
			fresh = true
			m.count(at)
		case c == ':':
			fresh = true
		case c == '\n':
			_, content := m.indent(at+1, false)
			at = content - 1
		case c == ' ' || c == '\t' || c == '\r':
		case c == '#' && strings.ContainsRune(" \t\n", rune(m.text[at-1])) && !startsWithDigit(m.text[at+1:]):
			at = lineEnd(m.text, at) - 1
		case fresh && isQuote(c):
			if closed := skipQuoted(m.text, at); closed > 0 {
				at = closed - 1
			}
			fresh = false
		case fresh && c == '&':
			if p := property().FindStringSubmatch(m.text[at:min(at+100, len(m.text))]); p != nil {
				m.anchors[p[1]] = true
				at += len(p[0]) - 1
			}
		case fresh:
			at, fresh = m.flowText(at)-1, false
		}
	}
	if !m.failed {
		m.fail(start, "syntax", i18n.Textf("this %c is never closed", m.text[start]),
			"close it, or put the text in double quotes")
	}
	return len(m.text)
}

// flowText passes over unquoted text inside brackets, and quotes it if YAML would refuse or cut it.
func (m *repairer) flowText(start int) int {
	end, cut := start+1, strings.ContainsRune("@`%#", rune(m.text[start]))
	for ; end < len(m.text); end++ {
		rest := m.text[end:]
		if strings.ContainsRune(",[]{}\r\n", rune(rest[0])) || strings.HasPrefix(rest, ": ") {
			break
		}
		if strings.HasPrefix(rest, " #") {
			if !startsWithDigit(rest[2:]) {
				break
			}
			cut = true
		}
	}
	if text := strings.TrimRightFunc(m.text[start:end], isBlank); cut {
		m.quoteSpan(start, start+len(text))
	}
	return end
}

// extent finds where unquoted text ends. It also reports whether YAML would refuse or cut it.
func (m *repairer) extent(at, column int, prose bool) (end int, strict bool) {
	strict = true
	for first := true; ; first = false {
		line := m.text[at:lineEnd(m.text, at)]
		text, hashed := cutComment(line, prose)
		end = at + len(text)
		strict = strict && !hashed && !strings.Contains(text+" ", ": ") && !strings.Contains(text, ":\t")
		if strings.Contains(line[len(text):], "#") || first && !m.continues(at, column) {
			return end, strict
		}
		for at = nextLine(m.text, at); ; at = nextLine(m.text, at) {
			if at >= len(m.text) {
				return end, strict
			}
			margin, content := m.margin(at, false)
			next := m.text[content:lineEnd(m.text, at)]
			if next == "" {
				continue
			}
			// A key indented by mistake is left for the parser to report, not swallowed as text.
			if key, _, _ := strings.Cut(next, ":"); len(margin) <= column || next[0] == '#' ||
				nestedKey().MatchString(next) && (!prose || m.keys.knows(key) || key == strings.ToLower(key)) {
				return end, strict
			}
			at = content
			break
		}
	}
}

// cutComment drops a comment. In prose, "bug #42" has none: a comment there
// needs a space after its sign, or two before it.
func cutComment(line string, prose bool) (text string, hashed bool) {
	for i := 1; i < len(line); i++ {
		if line[i] != '#' || line[i-1] != ' ' && line[i-1] != '\t' {
			continue
		}
		if prose && i+1 < len(line) && !strings.ContainsRune(" \t#", rune(line[i+1])) && line[i-1] == ' ' &&
			(i < 2 || line[i-2] != ' ') {
			hashed = true
			continue
		}
		line = line[:i]
	}
	return strings.TrimRightFunc(line, isBlank), hashed
}

func (m *repairer) plain(at, column int, prose bool) int {
	end, strict := m.extent(at, column, prose)
	text := m.text[at:end]
	if text == "" {
		return nextLine(m.text, at)
	}
	indicator := strings.ContainsRune("@`%*&!|>,]}#", rune(text[0])) || strings.HasPrefix(text+" ", "- ") ||
		strings.HasPrefix(text+" ", "? ")
	if column >= 0 && (!strict || indicator) {
		m.quoteSpan(at, end)
	} else {
		for line := nextLine(m.text, at); line < end; line = nextLine(m.text, line) {
			m.indent(line, false)
		}
	}
	m.ends(end)
	return nextLine(m.text, end)
}

// quote reads all that stands at an offset as text.
func (m *repairer) quote(at, column int, prose bool) int {
	end, _ := m.extent(at, column, prose)
	m.quoteSpan(at, end)
	m.ends(end)
	return nextLine(m.text, end)
}

func (m *repairer) quoteSpan(start, end int) {
	text := m.text[start:end]
	m.warn(start, "unquoted-text", i18n.Textf("%s needs quotes in YAML, and was read as text", Quote(text)))
	m.replace(start, end, `"`+strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)+`"`)
}
