package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

const beadsHint = `give the file that "bd export -o issues.jsonl" writes, with one issue a line`

// ReadBeads reads the JSON Lines that "bd export" writes. The name is for the report.
func ReadBeads(name string, data []byte) (*Export, error) {
	if len(data) > MaxSize {
		return nil, tooLarge()
	}
	// A redirection in PowerShell writes UTF-16.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, mission.Refuse(beadsHint, "%s cannot be decoded: %v", name, err)
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	e, n, readable := &Export{format: Beads}, 0, false
	seen := map[string]int{}
	for raw := range bytes.Lines(data) {
		n++
		raw = bytes.TrimSpace(raw)
		if len(raw) == 0 {
			continue
		}
		if len(e.records) == MaxRecords {
			return nil, tooLarge()
		}
		r := record{path: name, line: n}
		r.readBead(raw)
		readable = readable || r.id != ""
		if first := seen[string(raw)]; first == 0 {
			seen[string(raw)] = n
		} else if r.refusal == nil {
			r.refuse(document.Top.Warning("repeated-record", i18n.Textf("it is a copy of line %d", first), "nothing is lost"))
		}
		e.records = append(e.records, r)
	}
	if !readable {
		return nil, mission.Refuse(beadsHint, "%s holds no Beads issue", name)
	}
	return e, nil
}

// A bead is an issue's fields. Each is removed as it is mapped, so that what is left is what was not.
type bead map[string]json.RawMessage

func (b bead) text(key string) string {
	raw := b[key]
	delete(b, key)
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return prose(text)
	}
	return prose(string(raw))
}

// list leaves a field that has another shape.
func list[T any](r *record, b bead, key string) (items []T) {
	if raw, ok := b[key]; ok && json.Unmarshal(raw, &items) != nil {
		r.warn("invalid-value", "it is kept in the text", "%s is not a list as Beads writes it", key)
		return nil
	}
	delete(b, key)
	return items
}

func (r *record) readBead(raw []byte) {
	text, problems := document.Decode(raw)
	if problems.Failed() {
		r.refuse(problems.Errors()[0])
		return
	}
	var b bead
	if err := json.Unmarshal([]byte(text), &b); err != nil {
		r.refuse(document.Top.Error(
			"invalid-record",
			i18n.Textf(
				"the line is not a JSON object: %s",
				document.Quote(document.Shorten(text, 60)),
			),
			"mend the line, or export again",
		))
		return
	}
	r.id, r.title = line(b.text("id")), line(b.text("title"))
	status := b.text("status")
	switch {
	case r.id == "":
		r.refuse(
			document.Top.Error(
				"invalid-record",
				i18n.Textf("the line has no id: %s", document.Quote(document.Shorten(text, 60))),
				"give it one, or remove the line if it is no issue",
			),
		)
		return
	case status == "tombstone":
		r.refuse(document.Top.Warning("deleted-record", "it was deleted in Beads", "restore it there if it is wanted"))
		return
	}
	r.setState(status)
	r.beadPriority(b.text("priority"))
	r.creator = line(b.text("created_by"))
	r.owner = line(b.text("owner"))
	r.result = b.text("close_reason")
	r.assignees, r.labels = lines([]string{b.text("assignee")}),
		lines(append(list[string](r, b, "labels"), b.text("issue_type")))
	r.created = r.date("created_at", b.text("created_at"), "", false)
	r.updated = r.date("updated_at", b.text("updated_at"), "", false)
	r.started = r.date("started_at", b.text("started_at"), "", false)
	r.closed = r.date("closed_at", b.text("closed_at"), "", false)
	r.due = r.date("due_at", b.text("due_at"), "", true)
	r.beadEstimate(b.text("estimated_minutes"))
	r.beadText(b)
	r.beadLinks(b)
	for _, key := range slices.Sorted(maps.Keys(b)) {
		// The counts follow from the lists.
		if !slices.Contains([]string{"dependency_count", "dependent_count", "comment_count"}, key) {
			r.keep(key, b.text(key))
		}
	}
}

// maxEstimate is about two years, in minutes.
const maxEstimate = 1 << 20

// beadEstimate takes minutes as any number, also in quotes, and a length of time such as "1h30m".
func (r *record) beadEstimate(text string) {
	minutes, err := strconv.ParseFloat(text, 64)
	if length, isLength := document.ParseDuration(text); err != nil && isLength {
		minutes, err = length.Minutes(), nil
	}
	switch {
	case text == "" || err == nil && minutes == 0:
	case err == nil && minutes > 0 && minutes < maxEstimate:
		r.estimate = fmt.Sprintf("%dm", max(int(math.Round(minutes)), 1))
	default:
		r.warn("invalid-value", "it is kept in the text; set the estimate by hand",
			"estimated_minutes, %s, is not a number of minutes", document.Quote(text))
		r.keep("estimated_minutes", text)
	}
}

func (r *record) beadPriority(word string) {
	scale := []mission.Priority{mission.Critical, mission.High, mission.Medium, mission.Low, mission.Low}
	n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(strings.ToUpper(word), "P"), ".0"))
	if err != nil || n < 0 || n >= len(scale) {
		r.setPriority(word)
		return
	}
	r.priority = scale[n]
	if n == len(scale)-1 {
		r.keep("priority", word)
	}
}

func (r *record) beadText(b bead) {
	type comment struct {
		Author  string `json:"author"`
		Text    string `json:"text"`
		Created string `json:"created_at"`
	}
	var comments []string
	for _, c := range list[comment](r, b, "comments") {
		comments = append(comments, fmt.Sprintf("### %s\n\n%s", line(c.Author+" "+c.Created), prose(c.Text)))
	}
	r.text = b.text("description")
	criteria := b.text("acceptance_criteria")
	r.criteria = checklist(criteria)
	for _, part := range []extra{{"Design", b.text("design")}, {"Acceptance Criteria", criteria},
		{"Notes", b.text("notes")}, {"Comments", strings.Join(comments, "\n\n")}} {
		if part.value != "" {
			r.text = strings.TrimSpace(fmt.Sprintf("%s\n\n## %s\n\n%s", r.text, part.key, part.value))
		}
	}
}

func (r *record) beadLinks(b bead) {
	type link struct {
		To   string `json:"depends_on_id"`
		Type string `json:"type"`
	}
	r.parent = line(b.text("parent"))
	for _, l := range list[link](r, b, "dependencies") {
		to, kind := line(l.To), cmp.Or(l.Type, "blocks")
		switch {
		case kind == "blocks":
			r.needs = append(r.needs, to)
		case kind == "parent-child" && (r.parent == "" || r.parent == to):
			r.parent = to
		default:
			r.keep(kind, to)
		}
	}
}
