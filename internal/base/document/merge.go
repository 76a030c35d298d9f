package document

import (
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// A hunk replaces base[from:to] with lines.
type hunk struct {
	from, to int
	lines    []string
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func hunks(base, side []string) []hunk {
	ids := map[string]rune{}
	encode := func(lines []string) []rune {
		out := make([]rune, len(lines))
		for i, line := range lines {
			line = strings.TrimRight(line, "\r\n")
			if ids[line] == 0 {
				ids[line] = 0xE000 + rune(len(ids)) // past the surrogates, which a string cannot hold
			}
			out[i] = ids[line]
		}
		return out
	}
	var out []hunk
	b, s, open := 0, 0, false
	for _, d := range diffmatchpatch.New().DiffMainRunes(encode(base), encode(side), false) {
		n := len([]rune(d.Text))
		if d.Type == diffmatchpatch.DiffEqual {
			b, s, open = b+n, s+n, false
			continue
		}
		if !open {
			out, open = append(out, hunk{from: b, to: b}), true
		}
		last := &out[len(out)-1]
		if d.Type == diffmatchpatch.DiffDelete {
			b += n
			last.to = b
		} else {
			last.lines, s = append(last.lines, side[s:s+n]...), s+n
		}
	}
	return out
}

// mergeLines merges by line. Where both sides changed the same lines, resolve chooses the result.
func mergeLines(baseText, ourText, theirText string, resolve func(base, ours, theirs []string) []string) string {
	base := splitLines(baseText)
	sides := [2][]hunk{hunks(base, splitLines(ourText)), hunks(base, splitLines(theirText))}
	var out []string
	done := 0
	for len(sides[0])+len(sides[1]) > 0 {
		first := 0
		if len(sides[0]) == 0 || len(sides[1]) > 0 && (sides[1][0].from < sides[0][0].from ||
			sides[1][0].from == sides[0][0].from && sides[1][0].to < sides[0][0].to) {
			first = 1
		}
		from, to := sides[first][0].from, sides[first][0].to
		var taken [2][]hunk
		taken[first], sides[first] = sides[first][:1:1], sides[first][1:]
		for grew := true; grew; {
			grew = false
			for i := range sides {
				for len(sides[i]) > 0 && (sides[i][0].from < to || sides[i][0].to == from) {
					to, grew = max(to, sides[i][0].to), true
					taken[i], sides[i] = append(taken[i], sides[i][0]), sides[i][1:]
				}
			}
		}
		ours, theirs := patched(base, from, to, taken[0]), patched(base, from, to, taken[1])
		out = append(out, base[done:from]...)
		switch {
		case taken[0] == nil:
			out = append(out, theirs...)
		case taken[1] == nil || slices.EqualFunc(ours, theirs, sameLine):
			out = append(out, ours...)
		default:
			out = append(out, resolve(base[from:to], ours, theirs)...)
		}
		done = to
	}
	return joinLines(append(out, base[done:]...), ourText)
}

func sameLine(a, b string) bool { return strings.TrimRight(a, "\r\n") == strings.TrimRight(b, "\r\n") }

// joinLines ends every line as the model does, since the sides may have been saved differently.
func joinLines(lines []string, model string) string {
	eol := "\n"
	if strings.Contains(model, "\r\n") {
		eol = "\r\n"
	}
	var out strings.Builder
	for i, line := range lines {
		out.WriteString(strings.TrimRight(line, "\r\n"))
		if i < len(lines)-1 || strings.HasSuffix(line, "\n") {
			out.WriteString(eol)
		}
	}
	return out.String()
}

func patched(base []string, from, to int, changes []hunk) []string {
	var out []string
	for _, h := range changes {
		out, from = append(append(out, base[from:h.from]...), h.lines...), h.to
	}
	return append(out, base[from:to]...)
}

// MergeText returns the text that a merge of meanings is then written into: ours,
// with the comments, layout and markdown that theirs changed since base. It
// also reports whether both changed the same lines of markdown, in which case
// it holds both versions, ours first.
func MergeText(base, ours, theirs *Document) (data []byte, clashed bool) {
	base, ours, theirs = base.withFrontmatter(), ours.withFrontmatter(), theirs.withFrontmatter()
	both := func(base, ours, theirs []string) []string {
		clashed = clashed || len(base) > 0
		return append(ours, slices.DeleteFunc(theirs, func(line string) bool {
			same := func(other string) bool { return sameLine(line, other) }
			return trim(line) != "" && (slices.ContainsFunc(ours, same) || slices.ContainsFunc(base, same))
		})...)
	}
	merge := func(b, o, t string, resolve func(base, ours, theirs []string) []string) string {
		switch {
		case b == t || o == t:
			return o
		case b == o:
			return joinLines(splitLines(t), ours.text)
		default:
			return joinLines(splitLines(mergeLines(b, o, t, resolve)), ours.text)
		}
	}
	above := merge(base.text[:base.from], ours.text[:ours.from], theirs.text[:theirs.from], both)
	matter := merge(base.text[base.from:base.to], ours.text[ours.from:ours.to], theirs.text[theirs.from:theirs.to],
		func(_, ours, _ []string) []string { return ours })
	closing := ours.text[ours.to : len(ours.text)-len(ours.Body)]
	baseBody, ourBody, theirBody := mergeMarks(base.Body, ours.Body, theirs.Body)
	body := merge(baseBody, ourBody, theirBody, both)
	if body != "" && !strings.HasSuffix(closing, "\n") {
		closing += "\n"
	}
	// Lines from both sides may not make YAML together; then ours serve.
	for _, yaml := range []string{matter, ours.text[ours.from:ours.to]} {
		text := above + yaml + lostComments(base, ours, theirs, yaml) + closing + body
		var err error
		data, err = ours.charset.encode(text)
		if err != nil {
			data = []byte(text) // theirs has characters that only UTF-8 holds
		}
		if d, _ := parse(data, ours.plain, ours.keys); d != nil {
			break
		}
	}
	return data, clashed
}

// lostComments returns, as lines of their own, the comments that theirs added or moved and the merged YAML lacks.
// A move can lose one: the merge takes it from its old place, and has our lines in its new one.
func lostComments(base, ours, theirs *Document, merged string) string {
	var lost []string
	for _, comment := range theirs.Comments() {
		deleted := strings.Contains(base.text, comment) && !strings.Contains(ours.text, comment)
		if !deleted && !strings.Contains(merged, comment) {
			lost = append(lost, comment+"\n")
		}
	}
	return joinLines(lost, ours.text)
}

// Comments lists the comments of the YAML: all that starts with "#" outside a value.
func (d *Document) Comments() []string {
	var found []string
	at := d.from
	scan := func(to int) {
		for at < to {
			i := strings.IndexByte(d.text[at:to], '#')
			if i < 0 {
				break
			}
			end := lineEnd(d.text, at+i)
			found, at = append(found, trim(d.text[at+i:end])), end
		}
	}
	var walk func(*Node)
	walk = func(n *Node) {
		if n.Kind == Scalar && n.origin != nil {
			scan(n.start)
			at = max(at, n.end)
		}
		for _, item := range n.Items {
			walk(item)
		}
		for _, f := range n.Fields {
			walk(f.Value)
		}
	}
	walk(d.Root)
	scan(d.to)
	return found
}
