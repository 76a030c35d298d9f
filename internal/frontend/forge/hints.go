package forge

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
)

var (
	// terminalCommand matches the start of a command line, and has its verb.
	terminalCommand = document.Pattern(`(^|[^/])\bmision (?:task )?([a-z]+)`)
	// quotedPlaceholder matches the "NAME" of a subtask to add, which only a shell needs in quotes.
	quotedPlaceholder = document.Pattern(`(/mision add \S+ )"(\p{Lu}+)"`)
	// textFlag matches the flags in which the command line takes a verb's text.
	textFlag = document.Pattern(`\s--(?:reason|result)\b`)
)

// hintForComments renders the hint of a refusal for someone who has no terminal. Where it names a command that a
// comment can give too, it names that comment.
func hintForComments(hint i18n.Text, language i18n.Language) string {
	if textFlag().MatchString(hint.String()) {
		return language.Sprintf("write it after the command, in the same comment")
	}
	text := hint.In(language)
	for _, match := range terminalCommand().FindAllStringSubmatch(text, -1) {
		if verb := commentVerb(match[2]); verb != "" {
			text = strings.Replace(text, match[0], match[1]+"/mision "+verb, 1)
		}
	}
	return quotedPlaceholder().ReplaceAllString(text, "$1$2")
}

// commentVerb is the command that does in a comment what a verb does in a terminal, or "".
func commentVerb(verb string) string {
	switch {
	case verb == "list" || verb == "show" || verb == "why":
		return statusCommand
	case verb == string(command.DoAdd) || slices.Contains(command.VerbsOn(true), verb) ||
		slices.Contains(command.VerbsOn(false), verb):
		return verb
	}
	return ""
}
