package document

import (
	"errors"
	"strings"
)

// ErrUneditable means that no edit in place gave the intended value, so none was made.
var ErrUneditable = errors.New("the frontmatter is written in a form that cannot be edited safely")

// ErrTooLarge means that the edit would take the file past a limit.
var ErrTooLarge = errors.New("the change would take the file past its limits of size")

// Rewrite returns the file changed so that its frontmatter means want, which is
// a changed clone of Root. Only the values that differ are touched. The result
// is parsed again and compared with want, and returned parsed as well.
func (d *Document) Rewrite(want *Node) ([]byte, *Document, error) {
	for _, quoted := range []bool{false, true} {
		current := d.withFrontmatter()
		// Changing an anchored value also changes its aliases: a later round writes those out.
		for range 4 {
			e := editor{Document: current, style: style{current.charset, quoted}}
			e.root(want)
			data, err := d.charset.encode(apply(current.text, e.splices))
			if err != nil {
				break
			}
			next, problems := parse(data, d.plain, d.keys)
			if len(data) > MaxSize || next == nil && problems[len(problems)-1].Code == "limit" {
				return nil, nil, ErrTooLarge
			}
			if next == nil || next.Body != d.Body {
				break
			}
			if Equal(next.Root, want) {
				return data, next, nil
			}
			if !quoted {
				break
			}
			current = next
		}
	}
	return nil, nil, ErrUneditable
}

// An editor collects the splices that turn a parsed tree into a wanted one.
type editor struct {
	*Document
	style   style
	splices []splice
}

// A slot is the kind of place where a value stands.
type slot uint8

const (
	afterKey slot = iota
	afterDash
	inBrackets
)

// An entry pairs a field or item of the wanted tree with the parsed one that it keeps, if any.
type entry struct {
	Field
	old *Node
}

func (e *editor) root(want *Node) {
	entries, dropped := pairFields(e.Root, want)
	switch {
	case keepsAny(entries):
		e.collection(e.Root, entries, dropped)
	case e.Root.inline:
		e.splice(e.Root.start, e.Root.end, e.style.flow(want))
	default:
		e.insert(e.to, "", e.style.lines(want))
		for _, old := range dropped {
			e.remove(old)
		}
	}
}

func (e *editor) splice(start, end int, text string) {
	e.splices = append(e.splices, splice{start, end, text})
}

func (e *editor) change(old, want *Node, where slot) {
	if Equal(old, want) {
		return
	}
	if old.Kind == want.Kind && !old.alias && (old.inline || where != inBrackets) {
		entries, dropped := pairFields(old, want)
		if old.Kind == List {
			entries, dropped = pairItems(old, want)
		}
		if keepsAny(entries) {
			e.collection(old, entries, dropped)
			return
		}
	}
	e.replace(old, want, where)
}

func pairFields(old, want *Node) (entries []entry, dropped []*Node) {
	had, wanted := old.byKey(), want.byKey()
	for _, f := range want.Fields {
		o := had[f.Key]
		switch {
		case o != nil && !o.inherited:
			entries = append(entries, entry{f, o})
		case !Equal(o, f.Value):
			entries = append(entries, entry{Field: f})
		}
	}
	for _, f := range old.Fields {
		switch {
		case wanted[f.Key] != nil:
		case f.Value.inherited: // it can only be hidden
			entries = append(entries, entry{Field: Field{Key: f.Key, Value: &Node{}}})
		default:
			dropped = append(dropped, f.Value)
		}
	}
	return entries, dropped
}

// pairItems knows an item by its origin, else by its value, else by its place.
func pairItems(old, want *Node) (entries []entry, dropped []*Node) {
	index := make(map[*Node]int, len(old.Items))
	for i, item := range old.Items {
		index[item] = i
	}
	claimed := make(map[*Node]bool, len(want.Items))
	for _, item := range want.Items {
		claimed[item.origin] = true
	}
	next := 0
	for n, item := range want.Items {
		i, found := index[item.origin]
		for j := next; !found && item.Kind == Scalar && j < len(old.Items); j++ {
			i, found = j, !claimed[old.Items[j]] && Equal(old.Items[j], item)
		}
		if !found && len(old.Items) == len(want.Items) {
			i, found = n, !claimed[old.Items[n]]
		}
		kept := entry{Field: Field{Value: item}}
		if found && i >= next {
			dropped = append(dropped, old.Items[next:i]...)
			kept.old, next = old.Items[i], i+1
		}
		entries = append(entries, kept)
	}
	return entries, append(dropped, old.Items[next:]...)
}

func keepsAny(entries []entry) bool { return firstKept(entries) != nil }

func firstKept(entries []entry) *Node {
	for _, entry := range entries {
		if entry.old != nil {
			return entry.old
		}
	}
	return nil
}

func (e *editor) collection(old *Node, entries []entry, dropped []*Node) {
	where, first := afterKey, firstKept(entries)
	if old.inline {
		where = inBrackets
	} else if old.Kind == List {
		where = afterDash
	}
	// Values first: where they end together, the inner insertion must precede the outer.
	for _, entry := range entries {
		if entry.old != nil {
			e.change(entry.old, entry.Value, where)
		}
	}
	var previous *Node
	for _, entry := range entries {
		switch {
		case entry.old != nil:
			previous = entry.old
		case old.inline:
			e.addInline(old.Kind, entry.Field, previous, first)
		default:
			e.add(old.Kind, entry.Field, previous, first)
		}
	}
	for _, gone := range dropped {
		if old.inline {
			e.removeInline(old, gone, first)
		} else {
			e.remove(gone)
		}
	}
}

func (e *editor) add(kind Kind, f Field, previous, first *Node) {
	lines := e.style.item(f.Value)
	if kind == Map {
		lines = e.style.field(f)
	}
	switch {
	case previous != nil:
		e.insert(nextLine(e.text, previous.end), e.margin(previous), lines)
	case e.startsLine(first):
		e.insert(lineStart(e.text, first.lead), e.margin(first), lines)
	default: // the line of a dash keeps its key
		e.insert(nextLine(e.text, first.end), e.margin(first), lines)
	}
}

func (e *editor) addInline(kind Kind, f Field, previous, first *Node) {
	text := e.style.flow(f.Value)
	if kind == Map {
		text = e.style.flowField(f)
	}
	if previous == nil {
		e.splice(first.lead, first.lead, text+", ")
	} else {
		e.splice(previous.end, previous.end, ", "+text)
	}
}

// remove deletes an entry's lines. A comment beside it is the person's, and stays.
func (e *editor) remove(old *Node) {
	rest := e.text[old.end:lineEnd(e.text, old.end)]
	if comment := strings.TrimLeftFunc(rest, isBlank); comment != "" || !e.startsLine(old) {
		e.splice(old.lead, old.end+len(rest)-len(comment), "")
		return
	}
	e.splice(lineStart(e.text, old.lead), nextLine(e.text, old.end), "")
}

// removeInline deletes an entry with the comma after it, or before it if an earlier entry stays.
func (e *editor) removeInline(parent, old, first *Node) {
	const between = " \t\r\n"
	if old.lead < first.lead {
		rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(e.text[old.end:parent.end], between), ","), " ")
		e.splice(old.lead, parent.end-len(rest), "")
		return
	}
	before := strings.TrimSuffix(strings.TrimRight(e.text[:old.lead], between), ",")
	e.splice(len(before), old.end, "")
}

func (e *editor) replace(old, want *Node, where slot) {
	if want.Kind == Scalar && old.quote != 0 {
		same := *want
		same.quote, want = old.quote, &same
	}
	var head string
	var tail []string
	switch where {
	case inBrackets:
		head = e.style.flow(want)
	case afterDash:
		head, tail = e.style.itemValue(want)
	case afterKey:
		head, tail = e.style.value(want)
	}
	start := old.start
	below := where != inBrackets && lineStart(e.text, start) > old.lead
	block := where == afterKey && !old.inline && !old.alias && (old.Kind == List || old.Kind == Map)
	switch {
	case below || block: // the old value has lines of its own, and the key's line may hold a comment
		anchor := strings.TrimRight(property().FindString(strings.TrimLeft(e.text[old.after:lineEnd(e.text, old.after)],
			" ")), " \t")
		at := old.after + strings.Index(e.text[old.after:], anchor) + len(anchor)
		e.splice(at, at, strings.TrimRight(" "+head, " "))
		e.splice(lineStart(e.text, start), nextLine(e.text, old.end), "")
		e.insert(lineStart(e.text, start), e.margin(old)+"  ", tail)
		return
	case head == "":
		start = max(old.after, len(strings.TrimRightFunc(e.text[:start], isBlank)))
	case start == old.end && start > 0 && e.text[start-1] != ' ':
		head = " " + head
	}
	e.splice(start, old.end, head)
	if len(tail) > 0 {
		e.insert(nextLine(e.text, old.end), e.margin(old)+"  ", tail)
	}
}

// insert adds whole lines at the start of a line, ended like the line above.
func (e *editor) insert(at int, margin string, lines []string) {
	if len(lines) == 0 {
		return
	}
	eol := "\n"
	if above := strings.LastIndexByte(e.text[:at], '\n'); above > 0 && e.text[above-1] == '\r' {
		eol = "\r\n"
	}
	text := strings.Join(indented(margin, lines), eol)
	if at > 0 && e.text[at-1] != '\n' { // the file has no final line break
		e.splice(at, at, eol+text)
		return
	}
	e.splice(at, at, text+eol)
}

// margin is the indentation that lines up with an entry's key or dash.
func (e *editor) margin(n *Node) string {
	return strings.Map(func(r rune) rune {
		if r == '\u200b' || r == '\ufeff' {
			return -1
		}
		if r == '\t' {
			return r
		}
		return ' '
	}, e.text[lineStart(e.text, n.lead):n.lead])
}

func (e *editor) startsLine(n *Node) bool {
	return trim(e.text[lineStart(e.text, n.lead):n.lead]) == ""
}
