package pairing

import (
	"hash/fnv"
	"strconv"
	"strings"

	"control-mision/internal/rules/checklist"
)

// A Record ties a subtask to its item in the body's checklist, and says what that item was when the two last
// agreed. Whichever of them differs from it has changed since, so the rules need no earlier version of the file, and it
// does not matter how the change came: by a save, a merge or a pull request.
//
// This is a stored format: a letter for the mark, and then a fingerprint of each part, with dots between.
type Record string

// A Part is one of the things that an item says.
type Part int

// The parts, in the order in which a record has them.
const (
	Mark Part = iota
	Name
	Order
	Description
	Assignee
	Due
	Criteria
	Optional
	partCount
)

// Parts is a Record, split.
type Parts [partCount]string

// Parts splits the record.
func (r Record) Parts() (parts Parts) {
	copy(parts[:], strings.Split(string(r), "."))
	return parts
}

// Record joins the parts.
func (parts Parts) Record() Record {
	return Record(strings.TrimRight(strings.Join(parts[:], "."), "."))
}

var letters = map[checklist.Mark]string{checklist.Open: "o", checklist.Done: "x", checklist.Cancelled: "c"}

// Letter is how a record has a mark.
func Letter(mark checklist.Mark) string { return letters[mark] }

// Fingerprint is a short hash of some texts. It is empty if they are.
func Fingerprint(texts ...string) string {
	text := strings.Join(texts, "\n")
	if text == "" {
		return ""
	}
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return strconv.FormatUint(uint64(hash.Sum32()), 36)
}

// Merge joins the changes that two sides made to a record, part by part, as their bodies are joined.
func (r Record) Merge(base, theirs Record) Record {
	switch {
	case r == base:
		return theirs
	case theirs == base:
		return r
	case r == "" || theirs == "": // one side removed the item
		return ""
	}
	merged, old, other := r.Parts(), base.Parts(), theirs.Parts()
	for p := range merged {
		if merged[p] == old[p] {
			merged[p] = other[p]
		}
	}
	if ticked := Letter(checklist.Done); other[Mark] == ticked && old[Mark] != ticked {
		merged[Mark] = ticked
	}
	return merged.Record()
}
