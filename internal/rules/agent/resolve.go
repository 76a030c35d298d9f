package agent

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A MatchKind is how a name was matched.
type MatchKind string

// The steps, in the order in which they are tried.
const (
	BySystemName  MatchKind = "name"
	ByDisplayName MatchKind = "display_name"
	BySubstring   MatchKind = "substring"
	ByDistance    MatchKind = "distance"
)

// A Match is the agent that a name stands for. With no agent, there was no match.
type Match struct {
	*Agent
	Step MatchKind
	// Typed is the name as it was given, or as it stood in a sentence.
	Typed string
}

// Notice says what a loose match took a name for. It is empty for an exact one.
func (m Match) Notice() string {
	if m.Step != BySubstring && m.Step != ByDistance {
		return ""
	}
	return fmt.Sprintf("%s matched %s", document.Quote(m.Typed), m.Label())
}

// An AmbiguousError is a name that stands for several agents equally well.
type AmbiguousError struct {
	Typed      string
	Candidates Roster
}

func (t *AmbiguousError) Error() string { return t.Text().String() }

// Text implements i18n.Error.
func (t *AmbiguousError) Text() i18n.Text {
	labels := make([]string, len(t.Candidates))
	for i, a := range t.Candidates {
		labels[i] = a.Label()
	}
	return i18n.Textf("%s is ambiguous: it matches %s",
		document.Quote(t.Typed), document.Shorten(strings.Join(labels, ", "), 500))
}

// maxName bounds what is compared letter by letter.
const maxName = 100

// Resolve finds an agent by system name, display name, substring and then
// Levenshtein distance, ignoring case and accents. The error is a *Tie.
func (r Roster) Resolve(typed string) (Match, error) {
	return r.resolve(typed, func(word, name string) bool {
		return len(word) > 1 && strings.Contains(document.Squash(name), word)
	}, typos)
}

// ResolveStrict is Resolve for a name that may also be a person's, so its loose
// steps are strict: "ana" is not Diana, "marta" not Martha, "claudio" not Claudia.
func (r Roster) ResolveStrict(typed string) (Match, error) {
	return r.resolve(typed, startsWord, func(word, name string) int {
		if len(word) < 6 || name == "" || word[len(word)-1] != name[len(name)-1] || typos(word, name) != 1 {
			return -1
		}
		return 1
	})
}

func (r Roster) resolve(
	typed string, within func(word, name string) bool, distance func(word, name string) int,
) (Match, error) {
	word := document.Squash(typed)
	if word == "" || len(word) > maxName {
		return r.exact(typed)
	}
	if match, err := r.exact(typed); match.Agent != nil || err != nil {
		return match, err
	}
	if found := r.where(func(a *Agent) bool { return within(word, a.Name) || within(word, a.DisplayName) }); found != nil {
		return found.one(typed, BySubstring)
	}
	var nearest Roster
	least := maxName
	for _, a := range r {
		for _, name := range []string{a.Name, a.DisplayName} {
			d := distance(word, document.Squash(name))
			switch {
			case d < 0:
			case d < least:
				nearest, least = Roster{a}, d
			case d == least && !slices.Contains(nearest, a):
				nearest = append(nearest, a)
			}
		}
	}
	return nearest.one(typed, ByDistance)
}

func (r Roster) exact(typed string) (Match, error) {
	word := document.Squash(typed)
	if found := r.where(func(a *Agent) bool { return a.Name == typed }); found != nil || word == "" {
		return found.one(typed, BySystemName)
	}
	if found := r.where(func(a *Agent) bool { return document.Squash(a.Name) == word }); found != nil {
		return found.one(typed, BySystemName)
	}
	return r.where(func(a *Agent) bool { return document.Squash(a.DisplayName) == word }).one(typed, ByDisplayName)
}

func (r Roster) one(typed string, step MatchKind) (Match, error) {
	switch len(r) {
	case 0:
		return Match{}, nil
	case 1:
		return Match{r[0], step, typed}, nil
	}
	return Match{}, &AmbiguousError{typed, r}
}

// startsWord reports whether four letters or more start one of a name's words.
func startsWord(word, name string) bool {
	words := document.Words(name)
	for i := range words {
		if len(word) >= 4 && strings.HasPrefix(strings.Join(words[i:], ""), word) {
			return true
		}
	}
	return false
}

// typos counts the slips between a word and a name, or is -1 if they are too many for its length.
func typos(word, name string) int {
	d := levenshtein.ComputeDistance(word, name)
	for i := 1; d == 2 && i < len(word); i++ {
		if word[:i-1]+word[i:i+1]+word[i-1:i]+word[i+1:] == name { // two letters swapped are one slip
			d = 1
		}
	}
	if name == "" || d > min(len(word)/3, 3) {
		return -1
	}
	return d
}

var (
	// calls are the verbs after which a name is that of who is addressed, and links what may stand between.
	calls = strings.Fields(
		`pregunta preguntale preguntar preguntarle pide pidele pedir pedirle di dile decir decirle habla hablar consulta
		consultale consultar avisa avisale encarga encargale cuentale escribe escribele hola oye ask tell talk speak consult ping hi hey hello`)
	links = strings.Fields("a al con la el to with the")
)

// Addressee finds who a sentence is for: an @name, else a name that opens it
// ("Theodor, …"), else one after a verb ("pregúntale a Theodor"), else the only
// one that it mentions. The error is a *Tie.
func (r Roster) Addressee(sentence string) (Match, error) {
	words := strings.Fields(document.Shorten(sentence, 2000))
	for i, word := range words {
		if strings.HasPrefix(strings.TrimLeft(word, "¿¡("), "@") {
			if match, err := r.nameAt(words[i:], r.ResolveStrict); match.Agent != nil || err != nil {
				return match, err
			}
		}
	}
	if end := strings.IndexAny(sentence, ",:"); end > 0 {
		if match, _ := r.ResolveStrict(bare(sentence[:end])); match.Agent != nil {
			return match, nil
		}
	}
	for i := 0; i+1 < len(words); i++ {
		if !slices.Contains(calls, document.Squash(words[i])) {
			continue
		}
		for i+2 < len(words) && slices.Contains(links, document.Squash(words[i+1])) {
			i++
		}
		if match, err := r.nameAt(words[i+1:], r.ResolveStrict); match.Agent != nil || err != nil {
			return match, err
		}
	}
	return r.mentioned(sentence, words)
}

// mentioned takes only what is written as a name, since "clara" and "seguros" are also words.
func (r Roster) mentioned(sentence string, words []string) (found Match, err error) {
	var all Roster
	for i, word := range words {
		if !strings.ContainsFunc(word, unicode.IsUpper) && !strings.Contains(word, "-") {
			continue
		}
		if match, _ := r.nameAt(words[i:], r.exact); match.Agent != nil && !slices.Contains(all, match.Agent) {
			all, found = append(all, match.Agent), match
		}
	}
	if len(all) > 1 {
		return Match{}, &AmbiguousError{sentence, all}
	}
	return found, nil
}

// nameAt matches the name that some words start with. One of several words must be exact.
func (r Roster) nameAt(words []string, single func(string) (Match, error)) (Match, error) {
	for n := min(len(words), 3); n > 1; n-- {
		if match, _ := r.exact(bare(strings.Join(words[:n], " "))); match.Agent != nil {
			return match, nil
		}
	}
	return single(bare(words[0]))
}

func bare(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) })
}
