package mission

// SameStamps reports whether two versions have the same times on record. An
// editor that has not reloaded still has the stamps of the version that it read.
func SameStamps(a, b *Mission) bool {
	if !missionKeys.sameStamps(a, b) {
		return false
	}
	var none Subtask
	others := b.index()
	for i := range a.Subtasks {
		other := others[a.Subtasks[i].ID]
		if other == nil {
			other = &none
		}
		if !subtaskKeys.sameStamps(&a.Subtasks[i], other) {
			return false
		}
		delete(others, other.ID)
	}
	for _, other := range others {
		if !subtaskKeys.sameStamps(&none, other) {
			return false
		}
	}
	return true
}

func (tb *table[T]) sameStamps(a, b *T) bool {
	for i := range tb.keys {
		if k := &tb.keys[i]; k.instant != nil && !k.same(a, b) {
			return false
		}
	}
	return true
}

// Distance counts the values in which two versions differ. Of the versions
// with a save's stamps, the nearest is the one that the editor read.
func Distance(a, b *Mission) int {
	n := missionKeys.distance(a, b)
	if a.Body != b.Body {
		n++
	}
	others := b.index()
	for i := range a.Subtasks {
		if other := others[a.Subtasks[i].ID]; other != nil {
			n += subtaskKeys.distance(&a.Subtasks[i], other)
			delete(others, other.ID)
		} else {
			n++
		}
	}
	return n + len(others)
}
