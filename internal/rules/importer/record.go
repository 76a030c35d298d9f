// Package importer turns another tracker's export into missions, and reports what it could not map.
package importer

import (
	"cmp"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// The limits on one export.
const (
	MaxSize    = 128 << 20
	MaxRecords = 20_000
)

// Format names a tracker.
type Format string

// The formats.
const (
	Backlog Format = "backlog"
	Beads   Format = "beads"
)

// An Export is what a tracker's files say, in the words of missions.
type Export struct {
	format  Format
	records []record
	// problems are about files that are no records.
	problems document.Diagnostics
}

// A record is one task or issue.
type record struct {
	path string
	line int
	// refusal is why it cannot be imported, or is not meant to be.
	refusal *document.Diagnostic
	notes   document.Diagnostics

	id, title, text, result, estimate string
	state                             mission.State
	draft                             bool
	priority                          mission.Priority
	creator, owner, parent            string
	assignees, labels, criteria       []string
	needs                             []string
	created, updated, started, closed time.Time
	due                               time.Time
	// extras have no key in a mission, and are kept in its text.
	extras []extra
}

type extra struct{ key, value string }

func (r *record) at(d document.Diagnostic) document.Diagnostic {
	d.Path, d.Line = r.path, cmp.Or(r.line, d.Line)
	if r.id != "" {
		d.Message = i18n.Textf("%s: %s", document.Shorten(r.id, 80), d.Message)
	}
	return d
}

func (r *record) warn(code document.Code, hint i18n.Text, format string, args ...any) {
	r.notes = append(r.notes, r.at(document.Top.Warning(code, i18n.Textf(format, args...), hint)))
}

func (r *record) refuse(d document.Diagnostic) {
	d.Message = i18n.Textf("not imported: %s", d.Message)
	d = r.at(d)
	r.refusal = &d
}

func (r *record) keep(key, value string) {
	value = mission.Clean(value)
	if value != "" {
		r.extras = append(r.extras, extra{line(key), value})
	}
}

// setState reads any word that a mission file may have for a state.
func (r *record) setState(word string) {
	r.state = mission.State(mission.States.Lookup(word))
	if r.state != "" {
		return
	}
	switch document.Squash(word) {
	case "":
		r.state = mission.Pending
		return
	case "closed":
		r.state = mission.Completed
		return
	case "draft", "deferred":
		r.state, r.draft = mission.Pending, true
	case "hooked", "review", "inreview", "testing":
		r.state = mission.InProgress
	case "wontdo", "wontfix":
		r.state = mission.Cancelled
	default:
		r.state = mission.Pending
		r.warn("unknown-state", "it is kept in the text; set the state by hand",
			"the status %s has no equivalent, and is read as %s", document.Quote(word), r.state)
	}
	r.keep("status", word)
}

func (r *record) setPriority(word string) {
	r.priority = mission.Priority(mission.Priorities.Lookup(word))
	if r.priority == "" && word != "" {
		r.warn("unknown-priority", "it is kept in the text; set the priority by hand",
			"the priority %s has no equivalent, and is read as %s", document.Quote(word), mission.Medium)
		r.keep("priority", word)
	}
}

// date takes a time with no zone as UTC, which is how both trackers store them.
func (r *record) date(key, text string, order document.DateOrder, deadline bool) time.Time {
	if text == "" {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		var problem *document.DateError
		t, problem = (document.Calendar{Order: order}).Parse(text, deadline)
		if problem != nil {
			r.warn("invalid-date", problem.Hint, "%s is only kept in the text: %s", key, problem.Problem)
			r.keep(key, text)
			return time.Time{}
		}
	}
	return t.UTC().Truncate(time.Second)
}

// line makes text fit for a key that holds one line.
func line(text string) string { return strings.TrimSpace(document.OneLine(text)) }

func lines(texts []string) (kept []string) {
	for _, text := range texts {
		text = line(text)
		if text != "" {
			kept = append(kept, text)
		}
	}
	return kept
}

// prose makes text fit for a file, with its lines.
func prose(text string) string { return mission.Clean(strings.ReplaceAll(text, "\r\n", "\n")) }

func tooLarge() error {
	return mission.Refuse("split it, and import each part", "the export is past the limit of %d records or %d MiB",
		MaxRecords, MaxSize>>20)
}
