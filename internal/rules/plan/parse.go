package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// The limits on a plan.
const (
	MaxSize  = 256 << 10
	MaxSteps = 50
	maxText  = 4000
	maxList  = 100
)

const shapeHint = `a plan is like {"steps": [{"id": "a", "description": "…", "depends_on": []}], "risks": []}`

var (
	planKeys = vocabulary("steps pasos", "remove", "risks riesgos")
	stepKeys = vocabulary("id", "name title nombre", "description descripcion", "agent_action action accion",
		"files_touched files archivos", "tables_touched tables tablas",
		"depends_on dependencies depends depende_de", "agent assignee agente asignada_a", "type tipo", "estimate estimacion",
		"destructive destructiva", "state", "current", "recap")
	opening = regexp.MustCompile(`\{\s*["'}]`)
)

func vocabulary(keys ...string) *document.Vocabulary {
	var terms []document.Term
	for _, key := range keys {
		words := strings.Fields(key)
		terms = append(terms, document.Term{Name: words[0], Aliases: words[1:]})
	}
	return document.NewVocabulary(terms...)
}

// Parse reads a plan's JSON, alone or as models give it: in a fence, or between sentences. The error is a *mission.Refusal.
func Parse(data []byte) (*Plan, error) {
	if len(data) > MaxSize {
		return nil, mission.Refuse("split the mission in two", "the plan is over %d KB", MaxSize>>10)
	}
	text, problems := document.Decode(data)
	if problems.Failed() {
		return nil, mission.Refuse(problems.Errors()[0].Hint, "%s", problems.Errors()[0].Message)
	}
	raw, err := object(text)
	if err != nil {
		return nil, err
	}
	r := &reader{at: "the plan"}
	top := r.fields(raw, planKeys)
	p := &Plan{Remove: r.texts(top, "remove"), Risks: r.texts(top, "risks")}
	var steps []json.RawMessage
	if top["steps"] != nil && json.Unmarshal(top["steps"], &steps) != nil {
		r.fail(shapeHint, `has "steps" that are not a list`)
	}
	if len(steps) > MaxSteps {
		return nil, mission.Refuse("join steps, or split the mission in two", "the plan has %d steps, and the limit is %d",
			len(steps), MaxSteps)
	}
	for i, raw := range steps {
		r.at = fmt.Sprintf("step %d", i+1)
		p.Steps = append(p.Steps, r.step(r.fields(raw, stepKeys)))
	}
	return p.sum(), r.err
}

// object finds the first JSON object that has a plan's keys or, with none, the first of all.
func object(text string) (first json.RawMessage, err error) {
	for at, tries := 0, 0; tries < 20; tries++ {
		found := opening.FindStringIndex(text[at:])
		if found == nil {
			break
		}
		at += found[0]
		var keys map[string]json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		if err := decoder.Decode(&keys); err != nil {
			end := len(strings.TrimRight(text, "\n"))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				end = min(at+int(syntax.Offset)-1, end)
			}
			return nil, mission.Refuse("mend the JSON; "+shapeHint, "line %d is not valid JSON: %v",
				1+strings.Count(text[:end], "\n"), err)
		}
		raw := json.RawMessage(text[at : at+int(decoder.InputOffset())])
		for key := range keys {
			if planKeys.Lookup(key) != "" {
				return raw, nil
			}
		}
		at += len(raw)
		if first == nil {
			first = raw
		}
	}
	if first == nil {
		return nil, mission.Refuse(shapeHint, "there is no JSON object in it")
	}
	return first, nil
}

type fields = map[string]json.RawMessage

// A reader keeps the first fault that it meets.
type reader struct {
	at  string
	err error
}

func (r *reader) fail(hint i18n.Text, format string, args ...any) {
	if r.err == nil {
		r.err = mission.Refuse(hint, "%s %s", r.at, fmt.Sprintf(format, args...))
	}
}

// fields ignores an unknown key, unless it looks like a typo: a lost "depends_on" would change the order of work.
func (r *reader) fields(raw json.RawMessage, keys *document.Vocabulary) fields {
	var all fields
	if json.Unmarshal(raw, &all) != nil {
		r.fail(shapeHint, "is not an object")
	}
	known := fields{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		name := keys.Lookup(key)
		switch {
		case name == "" && document.Nearest(key, keys.Names()) != "":
			r.fail(i18n.Textf("did you mean %q?", document.Nearest(key, keys.Names())), "has the unknown key %s",
				document.Quote(key))
		case name != "" && known[name] != nil:
			r.fail("keep one", "has %q twice", name)
		case name != "" && !bytes.Equal(all[key], []byte("null")):
			known[name] = all[key]
		}
	}
	return known
}

func (r *reader) step(f fields) Step {
	text := func(key string) string { return r.text(key, f[key]) }
	s := Step{
		ID: text("id"), Name: document.OneLine(text("name")), Description: cmp.Or(text("description"), text("name")),
		Action: text("agent_action"),
		Files:  r.texts(f, "files_touched"), Tables: r.texts(f, "tables_touched"), DependsOn: r.texts(f, "depends_on"),
		Agent: strings.TrimPrefix(text("agent"), "@"), Type: text("type"), Estimate: text("estimate"),
	}
	if f["destructive"] != nil && json.Unmarshal(f["destructive"], &s.Destructive) != nil {
		r.fail("write true or false", `has a "destructive" that is neither`)
	}
	for i, file := range s.Files {
		s.Files[i] = path.Clean(strings.ReplaceAll(file, `\`, "/"))
	}
	return s
}

// text takes a number too, as models number their steps.
func (r *reader) text(key string, raw json.RawMessage) (text string) {
	if raw != nil && json.Unmarshal(raw, &text) != nil {
		var number json.Number
		if json.Unmarshal(raw, &number) != nil {
			r.fail("write it in quotes", "has a value in %q that is not a text", key)
		}
		text = number.String()
	}
	if len(text) > maxText {
		r.fail("shorten it", "has a text of over %d bytes in %q", maxText, key)
	}
	return mission.Clean(text)
}

// texts takes one text for a list of one.
func (r *reader) texts(f fields, key string) (texts []string) {
	var items []json.RawMessage
	if json.Unmarshal(f[key], &items) != nil {
		items = []json.RawMessage{f[key]}
	}
	if len(items) > maxList {
		r.fail("shorten the list", "has over %d entries in %q", maxList, key)
		return nil
	}
	for _, item := range items {
		if text := document.OneLine(r.text(key, item)); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
