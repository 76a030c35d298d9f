package document

// MergeBody returns our markdown with what theirs has changed since base, in our line ends. It also reports whether
// both changed the same lines, where ours stand.
func MergeBody(base, ours, theirs string) (merged string, clashed bool) {
	base, ours, theirs = mergeMarks(base, ours, theirs)
	merged = mergeLines(base, ours, theirs, func(base, ours, theirs []string) []string {
		if len(base) == 0 { // both have only added lines
			return append(ours, theirs...)
		}
		clashed = true
		return ours
	})
	return merged, clashed
}
