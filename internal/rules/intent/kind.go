package intent

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// A Kind is the trade that a request is for.
type Kind string

// The kinds.
const (
	Unknown   Kind = ""
	Code      Kind = "code"
	Interface Kind = "interface"
	Design    Kind = "design"
	Docs      Kind = "docs"
	Review    Kind = "review"
	Planning  Kind = "planning"
	// Other is work that is not about code, such as research or a note.
	Other Kind = "other"
)

// maxRead is how much of a text is read. What it asks for comes first.
const maxRead = 600

// Of says what kind of work a request is. A change is code unless it is plainly something else, and a request with
// code in any clause is code, as in "review the parser and fix what you find".
func Of(request string) Kind {
	request = document.Shorten(request, maxRead)
	aboutCode := MentionsCode(request)
	var kinds []Kind
	for _, part := range Clauses(request) {
		if clause, _ := Strip(part); clause != "" {
			kinds = append(kinds, byVerb(clause, aboutCode))
		}
	}
	kinds = slices.DeleteFunc(kinds, func(kind Kind) bool { return kind == Unknown })
	switch {
	case len(kinds) == 0:
		return byNoun(words(request), aboutCode)
	// "Write a note, and send it" has no code in it, whatever its second verb.
	case slices.Contains(kinds, Code) && (kinds[0] != Other || aboutCode):
		return Code
	}
	return kinds[0]
}

// NotAboutCode reports whether a request is plainly for an office or for research, even as a review or a document.
func NotAboutCode(request string) bool {
	request = document.Shorten(request, maxRead)
	kind := Of(request)
	return kind == Other || kind != Code && officeMatter().MatchString(words(request)) && !MentionsCode(request)
}

// IsResearch reports whether a request asks, in any clause, for something to be found out.
func IsResearch(request string) bool {
	return slices.ContainsFunc(Clauses(document.Shorten(request, maxRead)), func(part string) bool {
		clause, _ := Strip(part)
		return researching().MatchString(clause)
	})
}

// MentionsCode reports whether a text has a source file, an identifier, or a word that only programmers use.
func MentionsCode(text string) bool {
	text = document.Shorten(text, maxRead)
	return codeSpelling().MatchString(text) || codeWord().MatchString(words(text))
}

func words(text string) string { return strings.Join(document.Words(text), " ") }

// byVerb judges a stripped clause by its first words.
func byVerb(clause string, aboutCode bool) Kind {
	is := func(p Pattern) bool { return p().MatchString(clause) }
	switch {
	case is(reviewing), is(trying) && !aboutCode:
		return Review
	case is(designing) && is(interfaceWord):
		return Interface
	case is(designing):
		return Design
	case is(researching), is(writingNote), is(errand) && !aboutCode && !is(docsWord) && !is(conditional):
		return Other
	case is(planning) && is(officeMatter) && !aboutCode:
		return Other
	case is(planning):
		return Planning
	case is(documenting):
		return Docs
	case !Changes(clause) && !is(programming):
		return Unknown
	case is(testOrValidation):
		return Code
	case leads(docsWord, clause), is(endsInDocs):
		return Docs
	case leads(interfaceWord, clause):
		return Interface
	}
	return Code
}

// leads reports whether a clause names a thing before any word of code, and not as part of one, as in "docs generator".
func leads(thing Pattern, clause string) bool {
	_, object, _ := strings.Cut(clause, " ")
	at := thing().FindStringIndex(object)
	if at == nil {
		return false
	}
	code := codeWord().FindStringIndex(object)
	if code == nil || code[0] < at[1] {
		return code == nil
	}
	between := object[at[1]:code[0]]
	return len(strings.Fields(between)) > 1 || preposition().MatchString(between)
}

// byNoun judges a title that has no verb, such as "Security review" or "Tests for the parser".
func byNoun(title string, aboutCode bool) Kind {
	is := func(p Pattern) bool { return p().MatchString(title) }
	switch {
	case is(reviewWord):
		return Review
	case is(docsWord):
		return Docs
	case is(interfaceWord):
		return Interface
	case is(designWord):
		return Design
	case aboutCode, is(expectation):
		return Code
	case is(officeMatter):
		return Other
	}
	return Unknown
}
