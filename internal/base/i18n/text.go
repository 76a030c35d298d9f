// Package i18n holds the program's messages, and renders them in English or Spanish.
//
// As in gettext, the id of a message is its English format string, and the files under locales/ map ids to
// translations. Where one English text has two translations, the id starts with a context, as in "plural|Completed".
// An id names keys and values by their canonical spelling, as in "remove it from depende_de": see Terms.
package i18n

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/message"
)

// A Text is a message that has not been rendered yet: an id and its arguments. It prints and marshals in English, and
// In renders it for a reader. The empty Text is no message.
//
// It is a string so that a constant is a message as it stands, and so that it can be compared and cached. That string
// is an encoding, so make a Text with Textf, Raw or Join, and never convert, concatenate or sort one.
type Text string

// A Text is encoded as its id, followed for each argument by a separator, its kind and its value in Go quotes.
const (
	separator  = "\x00"
	kindPlain  = "s"
	kindNested = "m"
	kindTerms  = "t"
)

// Textf makes a message. An argument that is a Text or an error is translated with it, and a Termer is spelled for
// the language. Any other is formatted now, as fmt would, and is the same in every language.
func Textf(id string, args ...any) Text {
	if false {
		_ = fmt.Sprintf(id, args...) // makes go vet check the callers' arguments
	}
	return encode(id, args)
}

func encode(id string, args []any) Text {
	encoded := make([]string, 1+len(args))
	encoded[0] = id
	encoders := make([]any, len(args))
	for i, arg := range args {
		encoders[i] = argumentEncoder{arg, &encoded[1+i]}
	}
	// fmt pairs each argument with its verb. It takes %w only for a value that is an error.
	_, _ = fmt.Fprintf(io.Discard, strings.ReplaceAll(id, "%w", "%v"), encoders...)
	return Text(strings.Join(encoded, separator))
}

// An argumentEncoder stores the encoding of an argument when fmt formats it.
type argumentEncoder struct {
	value   any
	encoded *string
}

func (e argumentEncoder) Format(state fmt.State, verb rune) {
	if err, ok := e.value.(error); ok {
		e.value = Of(err)
	}
	format := fmt.FormatString(state, verb)
	if text, ok := e.value.(Text); ok && (format == "%s" || format == "%v") {
		*e.encoded = kindNested + strconv.Quote(string(text))
		return
	}
	if value, ok := e.value.(Termer); ok {
		*e.encoded = kindTerms + strconv.Quote(fmt.Sprintf(format, string(value.Terms())))
		return
	}
	*e.encoded = kindPlain + strconv.Quote(fmt.Sprintf(format, e.value))
}

// Raw makes a message of text that is never translated, such as a user's words or another program's output.
func Raw(text string) Text {
	if text == "" {
		return ""
	}
	return Textf("%s", text)
}

// Join makes one message of several, with sep between them.
func Join(texts []Text, sep string) Text {
	args := make([]any, 0, 2*len(texts))
	for _, text := range texts {
		args = append(args, sep, text)
	}
	if len(args) == 0 {
		return ""
	}
	return encode(strings.Repeat("%s", len(args)-1), args[1:])
}

// Rewrite applies a function that cleans or shortens text. If it changes the English, the result is no longer translated.
func (t Text) Rewrite(clean func(string) string) Text {
	english := t.String()
	if cleaned := clean(english); cleaned != english {
		return Raw(cleaned)
	}
	return t
}

// In renders the message in a language. One that has no translation is rendered in English.
func (t Text) In(language Language) string { return t.render(language, language) }

// String renders the message in English, the language of the command line, JSON and logs, with the workspace's terms.
func (t Text) String() string { return t.render(English, termsLanguage()) }

// render writes the sentences in one language, and the terms in them as another spells them.
func (t Text) render(language, terms Language) string {
	parts := strings.Split(string(t), separator)
	args := make([]any, len(parts)-1)
	for i, part := range parts[1:] {
		value, _ := strconv.Unquote(part[min(len(part), 1):]) // encode quoted it
		switch {
		case strings.HasPrefix(part, kindNested):
			value = Text(value).render(language, terms)
		case strings.HasPrefix(part, kindTerms):
			value = Terms(value).In(terms)
		}
		args[i] = argument(value)
	}
	untranslated := terms.Respell(withoutContext(parts[0]))
	return language.printer().Sprintf(message.Key(parts[0], untranslated), args...)
}

// MarshalText gives the English.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a message that was rendered already, and so stays as it is in every language.
func (t *Text) UnmarshalText(data []byte) error {
	*t = Raw(string(data))
	return nil
}
