package document

import (
	"fmt"
	"strings"
)

// A style is how new text is written into one file.
type style struct {
	charset charset
	// quoted forbids blocks of text, which would swallow an indented comment below them.
	quoted bool
}

// New writes a markdown file with the given frontmatter.
func New(root *Node, body string) []byte {
	lines := style{}.lines(root)
	return []byte("---\n" + strings.Join(append(lines, "---\n"), "\n") + body)
}

// lines writes the entries of a collection, not indented.
func (s style) lines(n *Node) []string {
	var out []string
	for _, f := range n.Fields {
		out = append(out, s.field(f)...)
	}
	for _, item := range n.Items {
		out = append(out, s.item(item)...)
	}
	return out
}

func (s style) field(f Field) []string {
	head, tail := s.value(f.Value)
	return append([]string{strings.TrimRight(s.scalar(Text(f.Key), false)+": "+head, " ")}, indented("  ", tail)...)
}

func (s style) item(n *Node) []string {
	head, tail := s.itemValue(n)
	return append([]string{strings.TrimRight("- "+head, " ")}, indented("  ", tail)...)
}

// value returns what goes on the line of a key, and the lines below it.
func (s style) value(n *Node) (head string, tail []string) {
	switch {
	case n.Kind == Scalar && s.fitsBlock(n.Text):
		if text, ended := strings.CutSuffix(n.Text, "\n"); ended {
			return "|", strings.Split(text, "\n")
		}
		return "|-", strings.Split(n.Text, "\n")
	case n.Kind == Scalar:
		return s.scalar(n, false), nil
	case n.Kind == Null:
		return "", nil
	case n.inline || len(n.Items)+len(n.Fields) == 0:
		return s.flow(n), nil
	}
	return "", s.lines(n)
}

// itemValue is value for a list's item, whose first key shares the line of the dash.
func (s style) itemValue(n *Node) (head string, tail []string) {
	head, tail = s.value(n)
	if head == "" && n.Kind == Map {
		return tail[0], tail[1:]
	}
	return head, tail
}

func (s style) flow(n *Node) string {
	var parts []string
	switch n.Kind {
	case Scalar:
		return s.scalar(n, true)
	case List:
		for _, item := range n.Items {
			parts = append(parts, s.flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Map:
		for _, f := range n.Fields {
			parts = append(parts, s.flowField(f))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "null"
}

func (s style) flowField(f Field) string {
	return s.scalar(Text(f.Key), true) + ": " + s.flow(f.Value)
}

// fitsBlock reports whether text of several lines reads back the same from a
// block. One with a "---" line would end the frontmatter for other tools.
func (s style) fitsBlock(text string) bool {
	body := strings.TrimSuffix(text, "\n")
	if s.quoted || !strings.Contains(body, "\n") || trim(body) != body {
		return false
	}
	for line := range strings.SplitSeq(body, "\n") {
		if trim(line) == "---" || strings.TrimRightFunc(line, isBlank) != line || !s.writable(line) {
			return false
		}
	}
	return true
}

func (s style) writable(text string) bool {
	return !strings.ContainsFunc(text, s.needsEscape)
}

func (s style) needsEscape(r rune) bool {
	return isControl(r) || r == '\ufeff' || !s.charset.holds(r)
}

// typed matches what some YAML reader takes for a number, a time, a boolean or nothing.
var typed = Pattern(
	`(?i)^(~|null|true|false|yes|no|on|off|y|n|<<|=|[-+]?\.(inf|nan)|[-+]?0[xob][\da-f_]+|[-+.]?\d[\d_.:]*(e[-+]?\d+)?|\d{4}-\d\d?-\d\d?([t ].*)?)$`,
)

func (s style) scalar(n *Node, inFlow bool) string {
	text := n.Text
	plain := text != "" && trim(text) == text && s.writable(text) &&
		!strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`") && !strings.HasPrefix(text, "...") &&
		!strings.HasPrefix(text, "•") && !strings.HasPrefix(text, "–") &&
		(text[0] != '-' || n.bare && startsWithDigit(text[1:])) &&
		!strings.Contains(text, " #") && (!inFlow || !strings.ContainsAny(text, ",[]{}?")) &&
		(n.bare && !strings.Contains(text+" ", ": ") || !strings.Contains(text, ":") && !typed().MatchString(text) ||
			isLink(text))
	switch {
	case n.quote == '\'' && s.writable(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case n.quote == 0 && plain:
		return text
	}
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case !s.needsEscape(r):
			out.WriteRune(r)
		case r > 0xFFFF:
			fmt.Fprintf(&out, `\U%08X`, r)
		default:
			fmt.Fprintf(&out, `\u%04X`, r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

func isLink(text string) bool {
	return (strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")) &&
		!strings.ContainsFunc(text, isBlank) && !strings.HasSuffix(text, ":")
}

func indented(margin string, lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = margin + line
		}
	}
	return lines
}
