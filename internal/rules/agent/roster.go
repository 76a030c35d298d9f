package agent

import (
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Roster is some agents, ordered by name.
type Roster []*Agent

// Load is how many open subtasks each agent has, by name.
type Load map[string]int

func (r Roster) where(keep func(*Agent) bool) (kept Roster) {
	for _, a := range r {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

// Handling lists those who handle a type of work.
func (r Roster) Handling(work Work) Roster {
	return r.where(func(a *Agent) bool { return slices.Contains(a.Handles, work) })
}

// Names lists the system names.
func (r Roster) Names() []string {
	names := make([]string, len(r))
	for i, a := range r {
		names[i] = a.Name
	}
	return names
}

// Works lists the types of work that some agent handles.
func (r Roster) Works() []string {
	var works []string
	for _, a := range r {
		for _, work := range a.Handles {
			works = append(works, string(work))
		}
	}
	slices.Sort(works)
	return slices.Compact(works)
}

// WorksIn is Works as a workspace in a language spells them.
func (r Roster) WorksIn(language i18n.Language) []string {
	works := r.Works()
	for i, work := range works {
		works[i] = Work(work).Terms().In(language)
	}
	return works
}

// Route chooses who does a piece of work: among those who handle its type or,
// with no type, those whose keywords match its text best; then the least loaded;
// then the one with most synergies in the team, which is the agents on the mission.
// It returns nil if nobody matches.
func (r Roster) Route(work Work, text string, load Load, team ...string) *Agent {
	var words []string
	if work == "" {
		words = document.Words(document.Shorten(text, 2000))
	}
	var best *Agent
	var top float64
	relations := sync.OnceValue(func() Relations { return NewTeam(r).Relations() })
	for _, a := range r {
		score := a.affinity(words)
		if slices.Contains(a.Handles, work) {
			score = 1
		}
		if score > top || score == top && best != nil && (load[a.Name] < load[best.Name] ||
			load[a.Name] == load[best.Name] && len(team) > 0 &&
				relations().rapport(a, team) > relations().rapport(best, team)) {
			best, top = a, score
		}
	}
	return best
}

// affinity counts the keywords in a text. The first word counts more than any
// two others, as it is usually the verb: "Review the login code" is a review.
func (a *Agent) affinity(words []string) (score float64) {
	if len(words) == 0 {
		return 0
	}
	for _, keyword := range a.Keywords {
		at := indexPhrase(words, document.Words(keyword))
		switch {
		case at == 0:
			score += 2.5
		case at > 0:
			score++
		}
	}
	// "The API for invoices" is code: a subject's expert must match better to take it from a built-in trade.
	if score > 0 && a.HandlesBuiltInWork() {
		score += 0.25
	}
	return score
}

func indexPhrase(words, phrase []string) int {
	for i := 0; len(phrase) > 0 && i+len(phrase) <= len(words); i++ {
		if slices.EqualFunc(words[i:i+len(phrase)], phrase, sameOrPlural) {
			return i
		}
	}
	return -1
}

func sameOrPlural(word, keyword string) bool {
	ending, ok := strings.CutPrefix(word, keyword)
	return ok && (ending == "" || ending == "s" || ending == "es")
}
