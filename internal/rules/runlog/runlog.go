// Package runlog is the format of a run's log: plain lines, of which some start with a mark.
package runlog

import (
	"encoding/json"
	"strings"

	"control-mision/internal/base/document"
)

// The marks that start a line.
const (
	StepMark    = "== "
	ToolMark    = "→ "
	WarningMark = "! "
)

const checkPrefix, setupPrefix = "check ", "setup: "

// CommandStep is the step that announces a check or, with no name, the setup. What it writes follows in the log.
func CommandStep(check, command string) string {
	if check == "" {
		return setupPrefix + command
	}
	return checkPrefix + check + ": " + command
}

// A Kind is what an entry tells of.
type Kind string

// The kinds. A Step is mision's own, and Words are all that has no mark.
const (
	Step    Kind = "step"
	Setup   Kind = "setup"
	Check   Kind = "check"
	Tool    Kind = "tool"
	Warning Kind = "warning"
	Words   Kind = "words"
)

// An Entry is one thing that happened in a run.
type Entry struct {
	Kind Kind
	// Name is that of the check or the tool, and Text then its command or what it acts on.
	Name, Text string
	// Output is what the setup or the check wrote.
	Output string
}

// Parse reads a log, or the end of one.
func Parse(log string) (entries []Entry) {
	// unmarked are the lines since the last mark.
	var unmarked strings.Builder
	flush := func() {
		text := strings.Trim(unmarked.String(), "\n")
		unmarked.Reset()
		if inCommand(entries) {
			entries[len(entries)-1].Output = text
		} else if strings.TrimSpace(text) != "" {
			entries = append(entries, Entry{Kind: Words, Text: text})
		}
	}
	for line := range strings.Lines(log) {
		entry, marked := parseLine(strings.TrimSuffix(line, "\n"))
		// Only a partner warns, so in a command's output that mark is the command's own.
		if !marked || entry.Kind == Warning && inCommand(entries) {
			unmarked.WriteString(line)
			continue
		}
		flush()
		entries = append(entries, entry)
	}
	flush()
	return entries
}

func inCommand(entries []Entry) bool {
	return len(entries) > 0 && (entries[len(entries)-1].Kind == Setup || entries[len(entries)-1].Kind == Check)
}

func parseLine(line string) (entry Entry, marked bool) {
	if command, ok := strings.CutPrefix(line, StepMark+setupPrefix); ok {
		return Entry{Kind: Setup, Text: command}, true
	}
	if rest, ok := strings.CutPrefix(line, StepMark+checkPrefix); ok {
		name, command, _ := strings.Cut(rest, ": ")
		return Entry{Kind: Check, Name: name, Text: command}, true
	}
	if text, ok := strings.CutPrefix(line, StepMark); ok {
		return Entry{Kind: Step, Text: text}, true
	}
	if call, ok := strings.CutPrefix(line, ToolMark); ok {
		name, input, _ := strings.Cut(call, " ")
		return Entry{Kind: Tool, Name: name, Text: subjectOf(input)}, true
	}
	text, ok := strings.CutPrefix(line, WarningMark)
	return Entry{Kind: Warning, Text: text}, ok
}

// subject finds the argument that says most of a call. The JSON may be cut short anywhere, so it cannot be decoded whole.
var subject = document.Pattern(
	`^\{.*?"(?:command|file_path|filePath|path|pattern|url|query|name)": ?"((?:[^"\\]|\\.)*)`)

func subjectOf(input string) string {
	var text string
	match := subject().FindStringSubmatch(input)
	if match == nil || json.Unmarshal([]byte(`"`+match[1]+`"`), &text) != nil {
		return input
	}
	return document.Printable(text)
}
