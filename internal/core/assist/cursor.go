package assist

import (
	"path"
	"slices"
	"sort"
	"strings"

	"control-mision/internal/base/document"
)

// The YAML around a cursor is seldom valid, as it is half typed. So this file finds its shape from the lines alone.

// A line is one line of the text, without its line break.
type line struct {
	Span
	// dash is the column of its list mark, or -1. Content is the offset of what follows the indentation and that mark.
	dash, content int
	// key is empty if the line has none. Value is the offset just past the colon, or else content.
	key   string
	value int
}

var lineStart = document.Pattern(`^[ \t]*(?:(-)(?:[ \t]+|$))?()(?:([\pL_][\pL\pM\d_ .-]*):)?`)

func splitLines(text string) (lines []line) {
	start := 0
	for raw := range strings.SplitSeq(text, "\n") {
		lines = append(lines, line{Span: Span{start, start + len(strings.TrimSuffix(raw, "\r"))}})
		start += len(raw) + 1
	}
	return lines
}

// line returns a line with its parts.
func (b *Buffer) line(i int) line {
	l := b.lines[i]
	match := lineStart().FindStringSubmatchIndex(b.textOf(l.Span)) // it matches any text
	l.dash = match[2]
	l.content = l.Start + match[4]
	l.value = l.Start + match[1]
	if match[6] >= 0 {
		l.key = strings.TrimSpace(b.text[l.content : l.value-1])
	}
	return l
}

// lineAt is the index of the line that holds an offset.
func (b *Buffer) lineAt(offset int) int {
	return sort.Search(len(b.lines), func(i int) bool { return b.lines[i].Start > offset }) - 1
}

// findYAML finds the frontmatter, which may not be closed yet. In a YAML file it is the whole text.
func (b *Buffer) findYAML() Span {
	if !strings.EqualFold(path.Ext(b.Path), ".md") {
		return Span{0, len(b.text)}
	}
	isFence := func(l line) bool { return strings.Trim(b.textOf(l.Span), " \t\ufeff") == "---" }
	open := slices.IndexFunc(b.lines, isFence)
	isNote := open > 0 && strings.HasPrefix(strings.TrimSpace(b.text), "#") // its fence is a rule across the page
	if open < 0 || open == len(b.lines)-1 || isNote {
		return Span{-1, -1}
	}
	inside := b.lines[open+1:]
	if closing := slices.IndexFunc(inside, isFence); closing >= 0 {
		return Span{inside[0].Start, inside[closing].Start - 1}
	}
	return Span{inside[0].Start, len(b.text)}
}

// A cursor is a place in the YAML.
type cursor struct {
	// path leads to the map or the key in which the cursor is.
	path document.KeyPath
	// onKey is set where a key stands, or may be typed.
	onKey bool
	// word is the key or the value there, without quotes. It may be empty.
	word Span
	// hasColon is set for a key that has its colon already.
	hasColon bool
}

// cursorAt reports false outside the YAML, and in a comment.
func (b *Buffer) cursorAt(offset int) (cursor, bool) {
	if !b.yaml.touches(Span{offset, offset}) {
		return cursor{}, false
	}
	i := b.lineAt(offset)
	l := b.line(i)
	offset = min(offset, l.End)
	if before := b.text[l.Start:offset]; strings.Contains(" "+before, " #") {
		return cursor{}, false
	}
	keys := b.parents(i)
	if l.key != "" && offset < l.value {
		return cursor{b.grammar.Resolve(keys), true, Span{l.content, l.content + len(l.key)}, true}, true
	}
	if l.key != "" {
		keys = append(keys, l.key)
	}
	flow := b.scanFlow(keys, Span{min(l.value, offset), offset})
	c := cursor{path: b.grammar.Resolve(flow.keys)}
	c.onKey = flow.expectsKey || flow.depth == 0 && l.key == "" && b.grammar.Keys[c.path] != nil
	c.word = b.wordAt(flow.wordStart, offset, l.End, c.onKey)
	c.hasColon = strings.HasPrefix(b.text[c.word.End:], ":")
	return c, true
}

// parents lists the keys under which a line is indented, outermost first.
func (b *Buffer) parents(i int) (keys []string) {
	// A parent's key starts before this column. It may be in line with a list mark.
	limit := func(l line) int {
		if l.dash >= 0 {
			return l.dash + 1
		}
		return l.content - l.Start
	}
	below := limit(b.line(i))
	for i--; i >= 0 && below > 0 && b.lines[i].Start >= b.yaml.Start; i-- {
		l := b.line(i)
		if l.key != "" && l.content-l.Start < below {
			keys = append(keys, l.key)
			below = limit(l)
		} else if l.dash >= 0 && l.dash < below {
			below = limit(l)
		}
	}
	slices.Reverse(keys)
	return keys
}

// A flow is the state at some point of a value that may be in brackets, as in "[{id: a, estado: ".
type flow struct {
	keys       []string
	depth      int
	expectsKey bool
	wordStart  int
}

// scanFlow reads a value from its start to the cursor. The keys are those that lead to it.
func (b *Buffer) scanFlow(keys []string, value Span) flow {
	type bracket struct {
		isMap bool
		keys  int
	}
	var open []bracket
	f := flow{keys: keys, wordStart: value.Start}
	for i := value.Start; i < value.End; i++ {
		word := strings.TrimSpace(b.text[f.wordStart:i])
		switch c := b.text[i]; {
		case (c == '{' || c == '[') && strings.Trim(word, `"'`) == "":
			open = append(open, bracket{c == '{', len(f.keys)})
			f.expectsKey = c == '{'
		case (c == '}' || c == ']') && len(open) > 0:
			f.keys = f.keys[:open[len(open)-1].keys]
			open = open[:len(open)-1]
			f.expectsKey = false
		case c == ':' && f.expectsKey:
			f.keys = append(f.keys, word)
			f.expectsKey = false
		case c == ',' && len(open) > 0:
			f.keys = f.keys[:open[len(open)-1].keys]
			f.expectsKey = open[len(open)-1].isMap
		case c != ',':
			continue
		}
		f.wordStart = i + 1
	}
	f.depth = len(open)
	return f
}

// wordAt finds the word that begins after start, and reaches at least to the cursor.
func (b *Buffer) wordAt(start, cursor, lineEnd int, isKey bool) Span {
	before := strings.TrimLeft(b.text[start:cursor], " \t\"'@")
	after, _, _ := strings.Cut(b.text[cursor:lineEnd], " #")
	ends := `,]}"'|`
	if isKey {
		ends += ":"
	}
	if end := strings.IndexAny(after, ends); end >= 0 {
		after = after[:end]
	}
	return Span{cursor - len(before), cursor + len(strings.TrimRight(after, " \t"))}
}

var valueWord = document.Pattern(`[^\s,\[\]{}"'@]([^,\[\]{}"'\r\n]*[^\s,\[\]{}"'])?`)

// values lists the words of the value whose key is at an offset: those on its line, and the list under it.
func (b *Buffer) values(key int) (words []Span) {
	add := func(start, end int) {
		text, _, _ := strings.Cut(b.text[start:end], " #")
		for _, match := range valueWord().FindAllStringIndex(text, -1) {
			words = append(words, Span{start + match[0], start + match[1]})
		}
	}
	i := b.lineAt(key)
	colon := strings.IndexByte(b.text[key:max(key, b.lines[i].End)], ':')
	if colon < 0 {
		return nil
	}
	add(key+colon+1, b.lines[i].End)
	for i++; i < len(b.lines) && b.line(i).dash >= 0 && b.line(i).key == ""; i++ {
		add(b.line(i).content, b.lines[i].End)
	}
	return words
}

// siblings lists the other keys of the map in which a line is.
func (b *Buffer) siblings(i int) (keys []string) {
	own := b.line(i)
	column := own.content - own.Start
	for _, step := range []int{-1, 1} {
		for j := i + step; j >= 0 && j < len(b.lines) && b.yaml.touches(b.lines[j].Span); j += step {
			l := b.line(j)
			if l.content == l.End && l.dash < 0 {
				continue
			}
			startsItem := l.dash >= 0 && l.dash < column
			if l.content-l.Start < column || startsItem && step > 0 || own.dash >= 0 && step < 0 {
				break
			}
			if l.content-l.Start == column && l.key != "" {
				keys = append(keys, l.key)
			}
			if startsItem {
				break
			}
		}
	}
	return keys
}

var bodyReference = document.Pattern(`\[\[([^\[\]|\n]*)|(?:^|[\s(])@([\pL\pM\d_-]*)`)

// referenceAt finds the wikilink or the "@name" of a mission's body at an offset. It may be half typed.
func (b *Buffer) referenceAt(offset int) (word Span, isLink, found bool) {
	l := b.lines[b.lineAt(offset)]
	for _, match := range bodyReference().FindAllStringSubmatchIndex(b.textOf(l.Span), -1) {
		word = Span{l.Start + max(match[2], match[4]), l.Start + max(match[3], match[5])}
		if b.Item != nil && word.touches(Span{offset, offset}) {
			return word, match[2] >= 0, true
		}
	}
	return Span{}, false, false
}
