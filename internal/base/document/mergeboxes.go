package document

import "strings"

// mergeMarks gives each box that one side marked the same mark in all three bodies. A merge by line then sees no change
// in it, so a tick does not clash with a rewording of that item, or with a change to the next one.
func mergeMarks(base, ours, theirs string) (newBase, newOurs, newTheirs string) {
	if base == ours || base == theirs {
		return base, ours, theirs
	}
	baseBoxes, ourBoxes, theirBoxes := Boxes(base), Boxes(ours), Boxes(theirs)
	toOurs := Align(boxEntries(baseBoxes), boxEntries(ourBoxes))
	toTheirs := Align(boxEntries(baseBoxes), boxEntries(theirBoxes))
	var baseEdits, ourEdits, theirEdits []Edit
	for i, line := range baseBoxes {
		was := line.Box.Mark
		mark := was
		if toTheirs[i] >= 0 {
			mark = theirBoxes[toTheirs[i]].Box.Mark
		}
		if toOurs[i] >= 0 {
			own := ourBoxes[toOurs[i]].Box
			if own.Mark != was && (mark == was || !(Box{Mark: mark}).Ticked()) {
				mark = own.Mark
			}
			ourEdits = append(ourEdits, own.Remark(mark))
		}
		if toTheirs[i] >= 0 {
			theirEdits = append(theirEdits, theirBoxes[toTheirs[i]].Box.Remark(mark))
		}
		baseEdits = append(baseEdits, line.Box.Remark(mark))
	}
	// An item that both added is one item, even if one of them has marked it since.
	ourNew := addedBoxes(ourBoxes, toOurs)
	for text, other := range addedBoxes(theirBoxes, toTheirs) {
		switch own := ourNew[text]; {
		case own == nil:
		case trim(own.Mark) == "" || other.Ticked():
			ourEdits = append(ourEdits, own.Remark(other.Mark))
		default:
			theirEdits = append(theirEdits, other.Remark(own.Mark))
		}
	}
	return Apply(base, baseEdits), Apply(ours, ourEdits), Apply(theirs, theirEdits)
}

func boxEntries(boxes []Line) []Entry {
	entries := make([]Entry, len(boxes))
	for i, line := range boxes {
		entries[i] = Entry{Key: line.Text, Text: line.Text, State: strings.ToLower(line.Box.Mark)}
	}
	return entries
}

// addedBoxes maps the texts of a side's new items to their boxes. kept has the indexes of those that the base had.
func addedBoxes(boxes []Line, kept []int) map[string]*Box {
	old := make(map[int]bool, len(kept))
	for _, i := range kept {
		old[i] = true
	}
	added := map[string]*Box{}
	for i, line := range boxes {
		if !old[i] {
			added[line.Text] = line.Box
		}
	}
	return added
}
