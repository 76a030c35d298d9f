package checklist

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"control-mision/internal/base/document"
)

type nodeKind uint8

const (
	// A groupNode is a heading, a caption or a bullet with no box, with what is under it.
	groupNode nodeKind = iota
	// A listNode holds the items that stand directly under a heading.
	listNode
	boxNode
	taskNode
	criteriaNode
)

// A node is a part of the body's outline.
type node struct {
	kind  nodeKind
	title string
	// number is the one that its title starts with, if any.
	number string
	// level is that of a heading, and is zero for a bullet, which has an indent.
	level, indent int
	ordered       bool
	item          *Item
	text          []string
	criteria      []string
	parent        *node
	children      []*node
}

// captionLevel is the level of a line of text that serves as a heading, such as "Acceptance criteria:".
const captionLevel = 7

// A parser builds the outline, line by line. open is the innermost node that the next line may belong to.
type parser struct {
	open *node
	// wrapped is the text that the next line may continue.
	wrapped *string
}

func parse(lines []document.Line) *node {
	root := &node{level: -1}
	p := &parser{open: root}
	for i, line := range lines {
		wrapped := p.wrapped
		p.wrapped = nil
		switch {
		case line.Kind == document.HeadingLine:
			p.heading(i, line)
		case line.Kind == document.ItemLine:
			p.bullet(i, line)
		case line.Kind == document.TextLine && wrapped != nil && continues(*wrapped, line.Text):
			*wrapped += " " + oneLine(line.Text)
			p.wrapped = wrapped
		case line.Kind == document.TextLine && isCaption(line.Text):
			p.caption(line)
		case line.Kind == document.BlankLine || wrapped != nil && !isRule(line.Text):
			p.describe(line.Raw)
		default:
			p.prose(line, lines[i+1:])
		}
	}
	return root
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// maxWrapped is the length past which an item's text takes no more lines.
const maxWrapped = 2000

// continues reports whether a line is the rest of a sentence that was wrapped, and not the start of a description.
func continues(text, next string) bool {
	if len(text) > maxWrapped {
		return false
	}
	first, _ := utf8.DecodeRuneInString(next)
	last, _ := utf8.DecodeLastRuneInString(text)
	return last == ',' || (unicode.IsLower(first) || first == '(' || first == '@') && last != '.' && last != ':'
}

func isRule(text string) bool { return len(text) >= 3 && strings.Trim(text, "-*_") == "" }

func (p *parser) push(n *node) {
	n.parent = p.open
	p.open.children = append(p.open.children, n)
	p.open = n
}

func (p *parser) closeWhile(ended func(*node) bool) {
	for p.open.parent != nil && ended(p.open) {
		p.open = p.open.parent
	}
}

// within returns the innermost open node of one of some kinds, or nil.
func (p *parser) within(kinds ...nodeKind) *node {
	n := p.open
	for n != nil && !slices.Contains(kinds, n.kind) {
		n = n.parent
	}
	return n
}

// describe adds a line to the description of the item that it is under, if any.
func (p *parser) describe(text string) {
	if owner := p.within(boxNode, taskNode); owner != nil {
		owner.text = append(owner.text, text)
	}
}

func (p *parser) heading(at int, line document.Line) {
	p.closeWhile(func(n *node) bool { return n.level == 0 || n.level >= line.Level })
	n := &node{title: line.Text, number: numberOf(line.Text), level: line.Level}
	switch title := plain(line.Text); {
	case taskHeading().MatchString(title):
		n.kind = taskNode
		n.item = &Item{Line: at, Text: line.Text, line: line}
	case isCriteria(title):
		n.kind = criteriaNode
	default:
		p.describe(line.Raw)
	}
	p.push(n)
}

// caption starts a group at a line of text. Under an item it holds the bullets that are indented as far as it is.
func (p *parser) caption(line document.Line) {
	p.closeBullets(line.Indent)
	n := &node{title: line.Text, number: numberOf(line.Text), indent: line.Indent - 1}
	if p.within(boxNode) == nil {
		p.closeWhile(func(n *node) bool { return n.level == 0 || n.level == captionLevel })
		n.level = captionLevel
	}
	if isCriteria(plain(line.Text)) {
		n.kind = criteriaNode
	}
	p.describe(line.Raw)
	p.push(n)
}

func (p *parser) closeBullets(indent int) {
	p.closeWhile(func(n *node) bool { return n.level == 0 && n.kind != listNode && n.indent >= indent })
}

// prose takes a line that is neither a heading nor an item. following are the lines after it.
func (p *parser) prose(line document.Line, following []document.Line) {
	if p.open.kind == boxNode && line.Indent <= p.open.indent && p.explains(line, following) {
		p.describe(line.Raw)
		return
	}
	p.closeBullets(line.Indent)
	// The criteria under a caption end with their list.
	if n := p.open; n.kind == criteriaNode && n.level == captionLevel && len(n.children) > 0 {
		p.open = n.parent
	}
	p.describe(line.Raw)
}

// explains reports whether a line that is not indented belongs to the item above it all the same. It does in a list
// whose items each have such a text under them.
func (p *parser) explains(line document.Line, following []document.Line) bool {
	n := p.open
	if n.parent.kind != listNode || isRule(line.Text) {
		return false
	}
	if siblings := n.parent.children; len(siblings) > 1 {
		return n.hasLooseText() || siblings[len(siblings)-2].hasLooseText()
	}
	if n.hasLooseText() {
		return true
	}
	// The first item of the list has only the next to go by, which must stand alone too.
	for i, next := range following {
		if next.Box != nil || next.Kind == document.HeadingLine {
			return next.Box == nil || i+1 == len(following) || following[i+1].Box == nil
		}
	}
	return true
}

func (n *node) hasLooseText() bool {
	return n.kind == boxNode && slices.ContainsFunc(n.text, func(text string) bool {
		return text != "" && text[0] != ' ' && text[0] != '\t'
	})
}

func (p *parser) bullet(at int, line document.Line) {
	if line.Box == nil && p.open.hasLooseText() && !isCaption(line.Text) {
		p.describe(line.Raw)
		return
	}
	// "1.1" is under "1", however it is indented.
	label := numberOf(line.Text)
	p.closeWhile(func(n *node) bool {
		isParent := n.kind == boxNode && n.number != "" && strings.HasPrefix(label, n.number+".")
		return n.level == 0 && n.kind != listNode && n.indent >= line.Indent && !isParent
	})
	n := &node{title: line.Text, number: label, indent: line.Indent, ordered: line.Ordered}
	criteria, task := p.within(criteriaNode), p.within(taskNode)
	switch {
	case line.Box == nil:
		if isCaption(line.Text) && isCriteria(line.Text) {
			n.kind = criteriaNode
		}
		p.describe(line.Raw)
	case criteria != nil:
		criteria.criteria = append(criteria.criteria, oneLine(line.Text))
		p.wrapped = &criteria.criteria[len(criteria.criteria)-1]
	case task != nil:
		task.item.addStep(line)
		// The description has no marks, so that it does not change with a tick.
		p.describe(line.Raw[:line.Box.Start-line.Start-len("[")] + line.Text)
	default:
		n.kind = boxNode
		n.item = &Item{Line: at, Text: oneLine(line.Text), Optional: line.Box.Starred, line: line}
		n.item.Boxes = []document.Box{*line.Box}
		p.wrapped = &n.item.Text
	}
	if p.open.level != 0 && criteria == nil {
		p.push(&node{kind: listNode})
	}
	p.push(n)
}

// collect completes the items under a node and lists them. It drops the groups that hold nothing.
func (n *node) collect(list *List, parent *Item) {
	if n.kind == taskNode && n.item.Boxes == nil && n.number == "" {
		n.kind, n.item = groupNode, nil // "Task: …" with no step is a remark
	}
	if item := n.item; item != nil {
		item.Index = len(list.Items)
		item.Description = dedent(n.text)
		item.readNotes()
		item.inherit(parent)
		for group := n.parent; group != nil; group = group.parent {
			item.Optional = item.Optional || group.item == nil && saysOptional(group.title)
		}
		list.Items = append(list.Items, item)
		parent = item
	}
	for _, child := range n.children {
		child.collect(list, parent)
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool {
		return child.item == nil && child.criteria == nil && len(child.children) == 0
	})
}

// giveCriteria gives each list of criteria to the item that it is under or, with none, to the last item of the
// smallest group around it that has any. It returns those that are left for a larger group.
func (n *node) giveCriteria() (left []string) {
	left = n.criteria
	for _, child := range n.children {
		left = append(left, child.giveCriteria()...)
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.first() == nil })
	last := n
	for last.item == nil && len(last.children) > 0 {
		last = last.children[len(last.children)-1]
	}
	if last.item == nil {
		return left
	}
	last.item.Criteria = append(last.item.Criteria, left...)
	return nil
}

// first returns the first node with an item, at or under this one. It is nil if there is none.
func (n *node) first() *node {
	if n.item != nil {
		return n
	}
	for _, child := range n.children {
		if found := child.first(); found != nil {
			return found
		}
	}
	return nil
}

// dedent joins some lines without the indentation that they share, and without a rule at their end.
func dedent(lines []string) string {
	for len(lines) > 0 {
		if last := strings.TrimSpace(lines[len(lines)-1]); last != "" && !isRule(last) && !isCaption(last) {
			break
		}
		lines = lines[:len(lines)-1]
	}
	shared := -1
	for _, line := range lines {
		if margin := len(line) - len(strings.TrimLeft(line, " \t")); margin < len(line) && (shared < 0 || margin < shared) {
			shared = margin
		}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimRight(line[min(shared, len(line)):], " \t") + "\n")
	}
	return strings.TrimSpace(text.String())
}
