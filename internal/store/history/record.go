// Package history writes what happened as commit messages, and reads it back from the git log.
package history

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// Key is the name of a trailer.
type Key string

// The trailers.
const (
	Mission Key = "Mission"
	Subtask Key = "Subtask"
	Event   Key = "Event"
	From    Key = "From"
	To      Key = "To"
	Actor   Key = "Actor"
	// Via is ViaEditor on the commit of a hand edit.
	Via Key = "Via"
	// StaleSave is the blob id of a save that was merged, and so is not itself in the history.
	StaleSave Key = "Stale-Save"
	// RenamedFrom is the path that a mission's file had.
	RenamedFrom Key = "Renamed-From"
	// The rest are those of a run.
	Run            Key = "Run"
	Partner        Key = "Partner"
	ReservedTokens Key = "Reserved-Tokens"
	TokensIn       Key = "Tokens-In"
	TokensCached   Key = "Tokens-Cached" // a part of TokensIn
	TokensOut      Key = "Tokens-Out"
	CostUSD        Key = "Cost-USD"
	Attempt        Key = "Attempt"
	Tier           Key = "Tier"
	Model          Key = "Model"
	WorkCommit     Key = "Work-Commit"
	Checks         Key = "Checks"
	// BaseCommit is the commit of the base with which some work was proved, and MergeCommit the one that put it there.
	BaseCommit  Key = "Base-Commit"
	MergeCommit Key = "Merge-Commit"
	// MergedTip is the commit at which a branch was merged, if it had commits beyond the recorded work.
	MergedTip Key = "Merged-Tip"
	// Sandbox names the sandbox in which a run's partner worked. It is absent if there was none.
	Sandbox Key = "Sandbox"
	// Estimated is set when a run's usage is unknown, and its tokens are its reservation.
	Estimated Key = "Estimated"
)

// ViaEditor marks a hand edit.
const ViaEditor = "editor"

// A Trailer is one "Key: value" line.
type Trailer struct {
	Key   Key
	Value string
}

// A Record is one commit's message.
type Record struct {
	// Mission is empty for a change to the catalog, which has a Topic instead.
	Mission mission.ID
	Topic   string
	mission.Transition
	Actor string
	// Summary is the subject of a change that is not one of state.
	Summary string
	Body    string
	More    []Trailer
	// Language spells the states in the subject. Trailers are always canonical.
	Language i18n.Language
}

// Subject is the first line of the message.
func (r Record) Subject() string {
	topic, summary := r.Topic, r.Summary
	if r.Mission != "" {
		topic = mission.Ref{Mission: r.Mission, Subtask: r.Subtask}.String()
	}
	switch {
	case r.From != "" && r.To != "":
		from, to := r.From.Terms().In(r.Language), r.To.Terms().In(r.Language)
		summary = strings.TrimSuffix(fmt.Sprintf("%s → %s, %s", from, to, summary), ", ")
	case summary == "":
		summary = string(r.Event)
	}
	return document.OneLine(topic) + ": " + document.Shorten(summary, 100)
}

// maxBody keeps the log readable. The file has the whole text.
const maxBody = 4000

// issueKeyword finds the words, such as "fixes #12", by which a pushed commit closes or reopens an issue in a forge.
// With a no-break space in the middle they read the same, and do nothing.
var issueKeyword = document.Pattern(`(?i)\b((?:clos|fix|resolv|reopen)\w*:?) (\S*[#!]\d|https?://)`)

// Message is the whole message. No text in it can pass for a trailer, or close an issue.
func (r Record) Message() string {
	var out strings.Builder
	out.WriteString(issueKeyword().ReplaceAllString(r.Subject()+"\n\n"+Body(r.Body), "$1\u00a0$2"))
	trailers := []Trailer{
		{Mission, string(r.Mission)}, {Subtask, string(r.Subtask)}, {Event, string(r.Event)},
		{From, string(r.From)}, {To, string(r.To)}, {Actor, r.Actor},
	}
	for _, t := range append(trailers, r.More...) {
		if value := document.OneLine(t.Value); value != "" {
			fmt.Fprintf(&out, "%s: %s\n", t.Key, value)
		}
	}
	return out.String()
}

// Body is a text as the body of a message, with the empty line that ends it. No line of it can pass for a trailer.
func Body(text string) string {
	body := []rune(strings.TrimSpace(document.Printable(text)))
	if len(body) == 0 {
		return ""
	}
	if len(body) > maxBody {
		body = append(body[:maxBody], '…')
	}
	var out strings.Builder
	for line := range strings.Lines(string(body)) {
		line = strings.TrimRight(line, " \t\n")
		if special(line) {
			out.WriteString("  ")
		}
		out.WriteString(line + "\n")
	}
	return out.String() + "\n"
}

// special reports whether git, or a script with grep, would take a line for a trailer, a comment or the start of a
// patch.
func special(line string) bool {
	key, _, found := strings.Cut(line, ":")
	return found && isKey(strings.TrimRight(key, " \t")) || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "#")
}

func isKey(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// Trailers are those of one message.
type Trailers map[Key]string

// ParseTrailers reads the last paragraph of a message.
func ParseTrailers(message string) Trailers {
	message = strings.TrimRight(message, "\r\n")
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return nil
	}
	trailers := Trailers{}
	for line := range strings.Lines(message[start+2:]) {
		if key, value, ok := strings.Cut(line, ":"); ok && isKey(key) {
			trailers[Key(key)] = strings.TrimSpace(value)
		}
	}
	return trailers
}

// HasSource reports whether the commit is that of an external event.
func (r Record) HasSource() bool {
	return slices.ContainsFunc(r.More, func(t Trailer) bool { return t.Key == Source })
}
