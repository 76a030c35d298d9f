package checklist

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// MaxLinks is the most dependencies that a plan's layout may give. Two phases of n parallel items each give n².
const MaxLinks = 20_000

// order sets what each item comes after: what its place in the plan implies, and what it says that it depends on.
func order(root *node, items []*Item) {
	root.layOut(nil)
	if (List{Items: items}).Links() > MaxLinks {
		return
	}
	stated := make([][]*Item, len(items))
	forward := false
	var names *index
	for i, item := range items {
		if item.needs == nil {
			continue
		}
		if names == nil {
			names = newIndex(root, items)
		}
		// An item's children start before it, and so must wait for what it does.
		family := item.family()
		for _, need := range names.resolve(item) {
			if slices.Contains(family, need) || slices.Contains(need.family(), item) {
				continue
			}
			forward = forward || need.Index > i
			for _, member := range family {
				stated[member.Index] = append(stated[member.Index], need)
			}
		}
		for _, member := range family[1:] {
			member.Outside = append(member.Outside, item.Outside...)
		}
	}
	implied := make([][]*Item, len(items))
	for i, item := range items {
		implied[i], item.After = item.After, slices.Concat(stated[i], item.Children)
	}
	// Only a dependency on a later item can contradict the layout, which then gives way.
	for i, item := range items {
		for _, before := range implied[i] {
			if !forward || !before.Reaches(item) {
				item.After = append(item.After, before)
			}
		}
		item.After = inListOrder(item.After)
	}
}

// family lists the item and all that are under it.
func (it *Item) family() []*Item {
	family := []*Item{it}
	for i := 0; i < len(family); i++ {
		family = append(family, family[i].Children...)
	}
	return family
}

// Reaches reports whether the item comes after another, directly or not.
func (it *Item) Reaches(other *Item) bool {
	seen := map[*Item]bool{}
	for queue := slices.Clone(it.After); len(queue) > 0; queue = queue[1:] {
		if queue[0] == other {
			return true
		}
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, queue[0].After...)
		}
	}
	return false
}

// layOut makes the items under a node come after some others, and returns those with which the node ends.
func (n *node) layOut(after []*Item) (last []*Item) {
	sequence := n.isSequence()
	for i, child := range n.children {
		if sequence && i > 0 && (!child.isParallel() || !n.children[i-1].isParallel()) {
			after, last = last, nil
		}
		last = append(last, child.layOut(after)...)
	}
	if n.item == nil {
		return last
	}
	if last == nil { // a parent comes after its children, and they after the rest
		n.item.After = after
	}
	return []*Item{n.item}
}

func (n *node) isParallel() bool { return saysParallel(n.title) }

// isSequence reports whether a node's children are done one after another. They are if one is a phase, if several are
// numbered, or if some are singled out as parallel.
func (n *node) isSequence() bool {
	numbered := 0
	for _, child := range n.children {
		if child.isParallel() || child.level != 0 && child.isPhase() {
			return true
		}
		if child.isNumbered() {
			numbered++
		}
	}
	return numbered > 1
}

// isNumbered reports whether a node has a number that gives its turn. A group has that of its first item, unless the
// numbers may start again in each group.
func (n *node) isNumbered() bool {
	if n.ordered || n.kind == taskNode || n.number != "" && !isID(n.number) {
		return true
	}
	first := n.first()
	return first.kind == taskNode || strings.Contains(first.number, ".") || isID(first.number) && n.inPhase()
}

// isID reports whether a label is like "T001". Outside a phase such a label only names its item.
func isID(label string) bool { return strings.HasPrefix(label, "T") }

func (n *node) inPhase() bool {
	return n != nil && (n.isPhase() || n.parent.inPhase())
}

func (n *node) isPhase() bool {
	return n.kind == groupNode && (n.number != "" || phaseTitle().MatchString(n.title))
}

// An index finds items by what "depends on" may call them.
type index struct {
	items []*Item
	// byWord has the items under their labels and names, and groups the last items of each numbered group.
	byWord, groups map[string][]*Item
}

func newIndex(root *node, items []*Item) *index {
	x := &index{items, map[string][]*Item{}, map[string][]*Item{}}
	for _, item := range items {
		for _, word := range append([]string{item.Name, withoutNumber(item.Name), numberOf(item.Name)}, item.labels...) {
			key := indexKey(word)
			x.byWord[key] = append(x.byWord[key], item)
		}
	}
	x.addGroups(root)
	return x
}

func (x *index) addGroups(n *node) (items []*Item) {
	for _, child := range n.children {
		items = append(items, x.addGroups(child)...)
	}
	if n.item != nil {
		return []*Item{n.item}
	}
	if n.number != "" {
		x.groups[indexKey(n.number)] = items
	}
	return items
}

func indexKey(text string) string { return strings.Join(document.Words(text), " ") }

// resolve finds the items that an item says that it depends on, and notes what names none.
func (x *index) resolve(item *Item) (found []*Item) {
	for _, need := range item.needs {
		if link, isLink := document.ParseWikilink(need); isLink {
			var named []*Item
			if len(link.Path) == 0 || len(link.Path) == 1 && link.Anchor == "" {
				named = x.find(strings.Join(link.Path, "")+link.Anchor, item)
			}
			if named == nil {
				item.Outside = append(item.Outside, need)
			}
			found = append(found, named...)
			continue
		}
		from, to, isRange := strings.Cut(need, rangeSign)
		named := x.find(from, item)
		if last := x.find(to, item); isRange && named != nil && last != nil && named[0].Index <= last[0].Index {
			named = x.items[named[0].Index : last[len(last)-1].Index+1]
		} else if isRange {
			named = nil
		}
		if named == nil {
			item.Unknown = append(item.Unknown, strings.Replace(need, rangeSign, "-", 1))
		}
		found = append(found, named...)
	}
	return found
}

var (
	taskPrefix  = document.Pattern(`^(?i:(?:` + taskWords + `|step|paso)s? +)?#?`)
	phasePrefix = document.Pattern(`^(?i:` + phaseWords + `)s? +`)
)

// find returns the item that a word names, or the items of the group that it names. Of several items with one label,
// it takes the last before the one that asks.
func (x *index) find(word string, from *Item) []*Item {
	for _, key := range []string{indexKey(word), indexKey(taskPrefix().ReplaceAllString(word, ""))} {
		if named := x.byWord[key]; named != nil && key != "" {
			at, _ := slices.BinarySearchFunc(named, from.Index, func(it *Item, i int) int { return it.Index - i })
			return named[max(at-1, 0):][:1]
		}
	}
	return x.groups[indexKey(phasePrefix().ReplaceAllString(word, ""))]
}

// Waits lists, for each item, those that it waits for: the items just before it, and any open one behind those that
// were finished ahead of their turn. An item that is finished already waits for no open one.
func (l List) Waits(isOpen func(*Item) bool) [][]*Item {
	behind := map[*Item][]*Item{}
	var openBehind func(*Item) []*Item
	openBehind = func(item *Item) []*Item {
		if isOpen(item) {
			return []*Item{item}
		}
		if _, known := behind[item]; !known {
			behind[item] = nil // a cycle ends here
			var open []*Item
			for _, before := range item.After {
				open = append(open, openBehind(before)...)
			}
			behind[item] = inListOrder(open)
		}
		return behind[item]
	}
	waits := make([][]*Item, len(l.Items))
	for i, item := range l.Items {
		after := slices.Clone(item.After)
		if isOpen(item) {
			for _, before := range item.After {
				after = append(after, openBehind(before)...)
			}
		} else {
			after = slices.DeleteFunc(after, isOpen)
		}
		waits[i] = inListOrder(after)
	}
	return waits
}

func inListOrder(items []*Item) []*Item {
	slices.SortFunc(items, func(a, b *Item) int { return a.Index - b.Index })
	return slices.Compact(items)
}
