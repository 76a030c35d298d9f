package document

import (
	"cmp"
	"slices"
)

// An Entry is an item of a list, as Align compares it.
type Entry struct {
	// Key is the same in two entries whose text is the same.
	Key string
	// Text tells how like a reworded entry is, and State tells apart entries that are otherwise as like.
	Text, State string
}

// Align finds each entry of a list in a later version of the list, where it may have been moved or reworded.
// It returns the new index of each old entry, or -1 for one that was removed.
func Align(before, after []Entry) []int {
	a := &aligner{before: before, after: after, to: slices.Repeat([]int{-1}, len(before)), taken: make([]bool, len(after))}
	a.pairEqual(true)
	if !slices.Contains(a.to, -1) {
		return a.to
	}
	a.pairRepeated()
	a.pairEqual(false)
	a.pairAlike()
	a.pairByPlace()
	return a.to
}

type aligner struct {
	before, after []Entry
	to            []int
	taken         []bool
}

func (a *aligner) pair(i, j int) {
	if a.to[i] < 0 && !a.taken[j] {
		a.to[i] = j
		a.taken[j] = true
	}
}

// pairEqual pairs, in order, the entries that have the same key. With asMany it leaves out a key that one version has
// more often than the other, since the order does not say which of those came or went.
func (a *aligner) pairEqual(asMany bool) {
	olds, news := map[string][]int{}, map[string][]int{}
	for i, entry := range a.before {
		if a.to[i] < 0 {
			olds[entry.Key] = append(olds[entry.Key], i)
		}
	}
	for j, entry := range a.after {
		if !a.taken[j] {
			news[entry.Key] = append(news[entry.Key], j)
		}
	}
	for key, old := range olds {
		if asMany && len(old) != len(news[key]) {
			continue
		}
		for n := range min(len(old), len(news[key])) {
			a.pair(old[n], news[key][n])
		}
	}
}

// pairRepeated tells entries with the same key apart by their states and their neighbours.
func (a *aligner) pairRepeated() {
	lines := func(entries []Entry) (texts []string) {
		for _, entry := range entries {
			texts = append(texts, entry.State+" "+entry.Key)
		}
		return texts
	}
	i, j := 0, 0
	for _, h := range append(hunks(lines(a.before), lines(a.after)), hunk{from: len(a.before)}) {
		for ; i < h.from; i, j = i+1, j+1 {
			a.pair(i, j)
		}
		i, j = h.to, j+len(h.lines)
	}
}

// A gap is the entries that have no pair yet, and that follow the same paired one.
type gap struct{ olds, news []int }

// gaps are indexed by the new index of the entry that they follow, plus one.
func (a *aligner) gaps() []gap {
	gaps := make([]gap, len(a.after)+1)
	at := 0
	for i, j := range a.to {
		if j >= 0 {
			at = j + 1
		} else {
			gaps[at].olds = append(gaps[at].olds, i)
		}
	}
	at = 0
	for j, taken := range a.taken {
		if taken {
			at = j + 1
		} else {
			gaps[at].news = append(gaps[at].news, j)
		}
	}
	return gaps
}

// maxComparisons bounds the search for rewordings, which compares every entry that went with every one that came.
const maxComparisons = 250_000

// pairAlike pairs the entries that share most of their words, the most alike first. One that has also moved must be in
// the same state, and share more.
func (a *aligner) pairAlike() {
	type loose struct {
		index, gap int
		words      []string
	}
	var olds, news []loose
	for at, g := range a.gaps() {
		for _, i := range g.olds {
			olds = append(olds, loose{i, at, Words(a.before[i].Text)})
		}
		for _, j := range g.news {
			news = append(news, loose{j, at, Words(a.after[j].Text)})
		}
	}
	if len(olds)*len(news) > maxComparisons {
		return
	}
	type match struct {
		i, j     int
		likeness float64
	}
	var matches []match
	for _, old := range olds {
		for _, next := range news {
			likeness := sharedWords(old.words, next.words)
			sameState := a.before[old.index].State == a.after[next.index].State
			if old.gap == next.gap && likeness >= 0.5 || sameState && likeness > 0.75 {
				matches = append(matches, match{old.index, next.index, likeness})
			}
		}
	}
	slices.SortStableFunc(matches, func(x, y match) int { return cmp.Compare(y.likeness, x.likeness) })
	for _, m := range matches {
		a.pair(m.i, m.j)
	}
}

// sharedWords is the share of two texts' words that both have, from 0 to 1.
func sharedWords(words, others []string) float64 {
	const most = 40
	words, others = words[:min(len(words), most)], others[:min(len(others), most)]
	shared := 0
	for _, word := range words {
		if slices.Contains(others, word) {
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(len(words)+len(others), 1))
}

// pairByPlace takes entries that stand where as many others stood, in the same states, for those others rewritten.
func (a *aligner) pairByPlace() {
	for _, g := range a.gaps() {
		for n := 0; len(g.olds) == len(g.news) && n < len(g.olds); n++ {
			if a.before[g.olds[n]].State == a.after[g.news[n]].State {
				a.pair(g.olds[n], g.news[n])
			}
		}
	}
}
