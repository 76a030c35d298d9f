package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"control-mision/internal/base/i18n"
)

// A splice replaces text[start:end].
type splice struct {
	start, end int
	text       string
}

// apply makes splices that do not overlap. Insertions at one offset keep their order.
func apply(text string, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	done := 0
	for _, s := range splices {
		out.WriteString(text[done:max(done, s.start)])
		out.WriteString(s.text)
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

// A repairer finds the splices that turn what a person meant into strict YAML.
// None adds or removes a line, so the parser's line numbers stay true.
type repairer struct {
	text     string // ends where the YAML ends
	keys     vocabularies
	tabWidth int
	locator

	repairs  []splice
	problems Diagnostics
	failed   bool
	tabs     bool
	values   int
	anchors  map[string]bool
	aliases  map[string]bool
	parents  []parent
}

// A parent is a key whose value is on the lines below it.
type parent struct {
	indent int
	prose  bool
}

var aliasToken = Pattern(`\*([\w-]+)`)

// maxWarnings keeps a generated file from burying its reader.
const maxWarnings = 100

func (d *Document) repair(tabWidth int) *repairer {
	m := &repairer{text: d.text[:d.to], keys: d.keys, tabWidth: tabWidth, locator: locator{text: d.text}}
	if strings.Contains(m.text, "&") {
		m.anchors, m.aliases = map[string]bool{}, map[string]bool{}
		for _, alias := range aliasToken().FindAllStringSubmatch(m.text[d.from:], MaxValues) {
			m.aliases[alias[1]] = true
		}
	}
	m.refuseControls(d.from)
	for at := d.from; at < len(m.text) && !m.failed; {
		at = m.line(at)
	}
	return m
}

func (m *repairer) refuseControls(from int) {
	for i, r := range m.text[from:] {
		if isControl(r) && r != '\n' && r != '\t' && !strings.HasPrefix(m.text[from+i:], "\r\n") {
			m.fail(from+i, "control-character", i18n.Textf("there is an invisible control character (%U) here", r), "delete it")
			return
		}
	}
}

func (m *repairer) fail(offset int, code Code, message, hint i18n.Text) {
	m.problems, m.failed = append(m.problems, m.at(offset).Error(code, message, hint)), true
}

func (m *repairer) warn(offset int, code Code, message i18n.Text) {
	if len(m.problems) < maxWarnings {
		m.problems = append(m.problems,
			m.at(offset).Warning(code, message, `"mision validate --fix" writes it as strict YAML, which other tools need`))
	}
}

func (m *repairer) replace(start, end int, text string) {
	if m.text[start:end] != text {
		m.repairs = append(m.repairs, splice{start, end, text})
	}
}

// count enforces the limit before the parser spends time and memory.
func (m *repairer) count(offset int) {
	m.values++
	if m.values > MaxValues && !m.failed {
		m.problems, m.failed = append(m.problems, tooManyValues(m.at(offset))), true
	}
}

// margin reads a line's indentation, and with dashes its list marks too. It
// returns them as strict YAML, and the offset of what follows.
func (m *repairer) margin(start int, dashes bool) (string, int) {
	end := lineEnd(m.text, start)
	var out []byte
	at := start
	for at < end {
		r, size := utf8.DecodeRuneInString(m.text[at:])
		following, _ := utf8.DecodeRuneInString(m.text[at+size : end])
		switch {
		case r == '\t':
			out = append(out, strings.Repeat(" ", m.tabWidth-len(out)%m.tabWidth)...)
		case r == '\u200b' || r == '\ufeff':
		case isBlank(r):
			out = append(out, ' ')
		case dashes && (r == '-' && at+size == end || strings.ContainsRune("-*•–", r) && isBlank(following)):
			out = append(out, '-')
		default:
			return string(out), at
		}
		at += size
	}
	return string(out), at
}

// indent repairs the margin of a line that is known to be part of the structure.
func (m *repairer) indent(start int, dashes bool) (string, int) {
	margin, at := m.margin(start, dashes)
	if typed := m.text[start:at]; typed != margin {
		if len(m.repairs) == 0 && at < lineEnd(m.text, start) {
			m.warn(start, "indentation",
				"the line starts with tabs, special spaces or bullets, and was read as if they were spaces and dashes")
		}
		m.tabs = m.tabs || strings.Contains(typed, "\t")
		m.replace(start, at, margin)
	}
	return margin, at
}

// line repairs the entry that starts at a line, and returns the offset of the next.
func (m *repairer) line(start int) int {
	margin, at := m.indent(start, true)
	end := lineEnd(m.text, start)
	if at == end || m.text[at] == '#' && (!strings.Contains(margin, "-") || !startsWithDigit(m.text[at+1:end])) {
		return nextLine(m.text, start)
	}
	m.count(at)
	if strings.Count(margin, "-") > MaxDepth {
		m.problems, m.failed = append(m.problems, tooDeep(m.at(at))), true
	}
	dash := strings.LastIndexByte(margin, '-')
	for len(m.parents) > 0 && m.parents[len(m.parents)-1].indent >= len(margin) {
		m.parents = m.parents[:len(m.parents)-1]
	}
	above := parent{indent: -1}
	if len(m.parents) > 0 {
		above = m.parents[len(m.parents)-1]
	}
	key, after := m.key(at, end, dash >= 0)
	switch {
	case key == "" && dash >= 0:
		return m.value(at, dash, above.prose)
	case key == "":
		return m.value(at, above.indent, above.prose)
	case dash >= 0 && above.prose && !m.keys.knows(key) && !isQuote(m.text[at]) && key != "<<" &&
		!m.continues(start, dash):
		return m.quote(at, dash, true) // "- Fix: login" is text, not a key
	}
	value := after + len(m.text[after:end]) - len(strings.TrimLeftFunc(m.text[after:end], isBlank))
	if gap := m.text[after:value]; strings.Trim(gap, " \t") != "" || gap == "" && value < end {
		m.warn(after, "spacing", "there is no plain space after the colon")
		m.replace(after, value, " ")
	}
	m.parents = append(m.parents, parent{len(margin), m.keys.prose(key)})
	return m.value(value, len(margin), m.keys.prose(key))
}

// key returns the key that starts a line's content, if any, and the offset past its colon.
func (m *repairer) key(at, end int, listed bool) (string, int) {
	line := m.text[at:end]
	if isQuote(line[0]) {
		if closed := skipQuoted(line, 0); closed > 0 && strings.HasPrefix(strings.TrimLeft(line[closed:], " "), ":") {
			return line[:closed], at + closed + strings.IndexByte(line[closed:], ':') + 1
		}
		return "", 0
	}
	if strings.ContainsRune("[{&*!|>@`%#", rune(line[0])) {
		return "", 0
	}
	for i, r := range line {
		if r == '#' && line[i-1] == ' ' {
			break
		}
		if r != ':' {
			continue
		}
		following, _ := utf8.DecodeRuneInString(line[i+1:])
		if i+1 == len(line) || isBlank(following) {
			return trim(line[:i]), at + i + 1
		}
		// "estado:pendiente" is a key, but "http://x" and "10:30" are not.
		topLevel := !listed && at == lineStart(m.text, at) && keyLine().MatchString(line[:i+1]) && following != '/'
		if i < 40 && (m.keys.knows(line[:i]) || topLevel) {
			return trim(line[:i]), at + i + 1
		}
	}
	return "", 0
}

// continues reports whether the next line with content is indented past a column.
func (m *repairer) continues(at, column int) bool {
	for at = nextLine(m.text, at); at < len(m.text); at = nextLine(m.text, at) {
		if margin, content := m.margin(at, false); content < lineEnd(m.text, at) && m.text[content] != '#' {
			return len(margin) > column
		}
	}
	return false
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// skipQuoted returns the offset past the quoted text that starts at i, or -1.
func skipQuoted(s string, i int) int {
	quote := s[i]
	for i++; i < len(s); i++ {
		switch {
		case quote == '"' && s[i] == '\\', quote == '\'' && strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] == quote:
			return i + 1
		}
	}
	return -1
}
