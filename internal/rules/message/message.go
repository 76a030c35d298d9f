// Package message holds the rules of messages: what a message file means,
// which ones a change to a mission causes, and when a question is overdue.
package message

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// ID is the name of a message's file, without ".md".
type ID string

// Kind is the type of a message.
type Kind string

// The kinds.
const (
	Question Kind = "consulta"
	Answer   Kind = "respuesta"
	Report   Kind = "informe"
	Order    Kind = "orden"
	Decision Kind = "decision"
	// A Comment asks nothing of anyone.
	Comment Kind = "comentario"
)

// Terms implements i18n.Termer.
func (k Kind) Terms() i18n.Terms { return i18n.Terms(k) }

// A Message is what a message file says. One that is shared is never changed.
type Message struct {
	ID ID `json:"id"`
	// Mission is the one in whose folder the file is, if any.
	Mission mission.ID        `json:"mision,omitempty"`
	From    string            `json:"de"`
	To      string            `json:"para"`
	Kind    Kind              `json:"tipo"`
	SentAt  time.Time         `json:"enviado_en,omitzero"`
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	ReplyTo ID                `json:"responde_a,omitempty"`
	// Repeats and Escalates name the question that went unanswered.
	Repeats   ID `json:"reenvio_de,omitempty"`
	Escalates ID `json:"escala,omitempty"`

	State       string `json:"estado,omitempty"`
	Block       string `json:"bloqueo,omitempty"`
	Request     string `json:"solicitud,omitempty"`
	Context     string `json:"contexto,omitempty"`
	Expectation string `json:"expectativa,omitempty"`
	Body        string `json:"body"`
}

type term = document.Term

// Kinds are the values of "tipo".
var Kinds = document.NewVocabulary(
	term{Name: string(Question), Aliases: []string{"question", "pregunta", "query"}},
	term{Name: string(Answer), Aliases: []string{"answer", "reply", "response"}},
	term{Name: string(Report), Aliases: []string{"report", "reporte"}},
	term{Name: string(Order), Aliases: []string{"order"}},
	term{Name: string(Decision)},
	term{Name: string(Comment), Aliases: []string{"comment"}},
)

// Keys are the keys of the frontmatter, in the order in which they are written.
var Keys = document.NewVocabulary(
	term{Name: "de", Aliases: []string{"from", "remitente"}},
	term{Name: "para", Aliases: []string{"to", "destinatario"}},
	term{Name: "tipo", Aliases: []string{"type"}},
	term{Name: sentKey, Aliases: []string{"sent_at", "enviada_en", "fecha", "date"}},
	term{Name: "subtarea", Aliases: []string{"subtask"}},
	term{Name: "responde_a", Aliases: []string{"reply_to", "in_reply_to"}},
	term{Name: "reenvio_de", Aliases: []string{"repeats"}},
	term{Name: "escala", Aliases: []string{"escalates"}},
	term{Name: "estado", Aliases: []string{"status", "state"}, Prose: true},
	term{Name: "bloqueo", Aliases: []string{"blocker", "block"}, Prose: true},
	term{Name: "solicitud", Aliases: []string{"request"}, Prose: true},
	term{Name: "contexto", Aliases: []string{"context"}, Prose: true},
	term{Name: "expectativa", Aliases: []string{"expectation"}, Prose: true},
)

const sentKey = "enviado_en"

// A Field is a text that one kind of message must have.
type Field struct {
	Key   string
	Value *string
	kind  Kind
	about i18n.Text
}

// Fields lists the texts of reports and orders.
func (m *Message) Fields() []Field {
	return []Field{
		{"estado", &m.State, Report, "where the work stands"},
		{"bloqueo", &m.Block, Report, "what stops it, or ninguno"},
		{"solicitud", &m.Request, Report, "what you need"},
		{"contexto", &m.Context, Order, "what the agent must know"},
		{"expectativa", &m.Expectation, Order, "what must come back"},
	}
}

// texts lists every key but the time, which is not text.
func (m *Message) texts() []Field {
	return append([]Field{
		{Key: "de", Value: &m.From}, {Key: "para", Value: &m.To}, {Key: "tipo", Value: (*string)(&m.Kind)},
		{Key: "subtarea", Value: (*string)(&m.Subtask)}, {Key: "responde_a", Value: (*string)(&m.ReplyTo)},
		{Key: "reenvio_de", Value: (*string)(&m.Repeats)}, {Key: "escala", Value: (*string)(&m.Escalates)},
	}, m.Fields()...)
}

// Parse reads a message file. The message is nil if there is an error.
func Parse(id ID, owner mission.ID, data []byte, calendar document.Calendar) (*Message, document.Diagnostics) {
	doc, problems := document.Parse(data, Keys)
	if doc == nil {
		return nil, problems
	}
	r := document.Reader{Diagnostics: problems}
	fields, _ := r.Fields(doc.Root, Keys)
	m := &Message{
		ID: id, Mission: owner, Body: strings.TrimSpace(doc.Body),
		SentAt: r.Time(fields[sentKey], calendar, false).UTC().Truncate(time.Second),
	}
	for _, f := range m.texts() {
		switch f.Key {
		case "de", "para":
			*f.Value = strings.TrimPrefix(r.Required(fields, f.Key, doc.Root), "@")
		case "tipo":
			*f.Value = r.Choice(fields[f.Key], Kinds)
		default:
			*f.Value = r.Text(fields[f.Key])
		}
	}
	m.ReplyTo = ParseID(string(m.ReplyTo))
	if !r.Diagnostics.Failed() {
		refusal := m.Complete()
		if refusal != nil {
			r.Report(cmp.Or(fields["tipo"].Position, document.Top).Error("missing-key", refusal.Message, refusal.Hint))
		}
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return m, r.Diagnostics
}

// ParseID also takes the name or the path of a message's file.
func ParseID(text string) ID {
	text = text[strings.LastIndexAny(text, `/\`)+1:]
	if n := len(text) - len(".md"); n > 0 && strings.EqualFold(text[n:], ".md") {
		text = text[:n]
	}
	return ID(text)
}

// Complete fills in the kind, and moves "key: value" lines of the body to the fields that the kind needs. It refuses a
// message that still lacks one.
func (m *Message) Complete() *mission.Refusal {
	if m.Kind == "" {
		m.Kind = Question
		if m.ReplyTo != "" {
			m.Kind = Answer
		}
	}
	var missing []string
	var template []i18n.Text
	for _, f := range m.Fields() {
		if f.kind != m.Kind {
			continue
		}
		if *f.Value == "" {
			*f.Value = m.takeLine(f.Key)
		}
		template = append(template, i18n.Textf(`"%s: <%s>"`, i18n.Terms(f.Key), f.about))
		if *f.Value == "" {
			missing = append(missing, f.Key)
		}
	}
	switch {
	case missing != nil:
		return mission.Refuse(i18n.Textf("add these lines: %s", i18n.Join(template, ", ")), "the %s lacks %s",
			m.Kind, i18n.Terms(strings.Join(missing, ", ")))
	case template == nil && m.Body == "":
		return mission.Refuse("write what you have to say; in a file it goes below the closing ---",
			"the %s has no text", m.Kind)
	}
	return nil
}

// takeLine removes from the body the line that starts with a key, and returns its value.
func (m *Message) takeLine(key string) string {
	at := 0
	for line := range strings.Lines(m.Body) {
		if word, value, ok := strings.Cut(line, ":"); ok && Keys.Lookup(word) == key {
			m.Body = strings.TrimSpace(m.Body[:at] + m.Body[at+len(line):])
			return strings.TrimSpace(strings.TrimPrefix(value, "**"))
		}
		at += len(line)
	}
	return ""
}

// Bytes writes the message's file, with its keys and its kind in a language.
func (m *Message) Bytes(language i18n.Language) []byte {
	root := &document.Node{Kind: document.Map}
	for _, f := range m.texts() {
		text := mission.Clean(*f.Value)
		if f.Key == "tipo" {
			text = m.Kind.Terms().In(language)
		}
		if text != "" {
			root.Set(i18n.Terms(f.Key).In(language), document.Text(text))
		}
	}
	Keys.Set(root, i18n.Terms(sentKey).In(language), instant(m.SentAt))
	body := mission.Clean(m.Body)
	if body != "" {
		body += "\n"
	}
	return document.New(root, body)
}

func instant(t time.Time) *document.Node { return document.Literal(t.UTC().Format(time.RFC3339)) }

// Dated adds the time of sending to a file that was written by hand.
func Dated(data []byte, sent time.Time, language i18n.Language) ([]byte, error) {
	doc, _ := document.Parse(data, Keys)
	if doc == nil {
		return nil, document.ErrUneditable
	}
	root := doc.Root.Clone()
	Keys.Set(root, i18n.Terms(sentKey).In(language), instant(sent))
	data, _, err := doc.Rewrite(root)
	return data, err
}

// Strict rewrites a file as strict YAML. One that cannot be read stays as it is.
func Strict(data []byte) ([]byte, error) {
	if doc, _ := document.Parse(data, Keys); doc != nil {
		return doc.Strict()
	}
	return data, nil
}

// Name makes the id of a message.
func Name(sent time.Time, from, suffix string) ID {
	sender := document.Slug(from, 30)
	return ID(sent.UTC().Format("20060102T150405Z") + "-" + cmp.Or(sender, "x") + "-" + suffix)
}

// suffix makes the end of an id from a message's cause, so that two clones that generate it write the same file.
// Its hash is the same in every language.
func (d Desk) suffix(label string, cause ...string) string {
	return fmt.Sprintf(
		"%s-%.4x",
		d.Spell(i18n.Terms(label)),
		sha256.Sum256([]byte(label+"\x00"+strings.Join(cause, "\x00"))),
	)
}

// Gist is the message on one line.
func (m *Message) Gist() string {
	return document.Shorten(cmp.Or(m.Block, m.Expectation, m.Body), 200)
}
