package checklist

import (
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// This file has the words by which plans say what a heading or an item is, in English and in Spanish.

const (
	taskWords  = `task|tarea`
	phaseWords = `phase|fase|stage|etapa|chunk|step|paso|milestone|hito|part|parte|wave|sprint|week|semana|group|grupo`
	ordinal    = `\d+(?:\.\d+)*[a-z]?|[IVX]+|[A-Z]`
)

var (
	taskHeading = document.Pattern(`^(?:\d+[.)] +)?(?i:` + taskWords + `)(?: +#?(?:T?` + ordinal + `)(?:$|[^\pL\d])|:)`)
	// number matches "1.", "1.2", "T001" and "Phase 2", with the number in one of its groups.
	number = document.Pattern(`^(?:(\d{1,3}(?:\.\d{1,3})+[a-z]?)[.):]?|(\d{1,3})[.):]|(T-?\d+)[.:]?|` +
		`(?i:` + taskWords + `|` + phaseWords + `) +#?(T?` + ordinal + `)[.):]?)(?:[ *_]|$)`)
	phaseTitle = document.Pattern(`(?i)^\d{1,2} |\b(?:phase|fase)\b`)
	optional   = document.Pattern(`(?i)^op[tc]ional(?:es)?(?:$| *[:–—-]| (?:tasks|tareas)$)|[(\[]op[tc]ional\b`)
)

// plain returns a title without the emphasis and the emoji around it.
func plain(title string) string {
	return strings.TrimFunc(title, func(r rune) bool {
		return r == '*' || r == '_' || r == ' ' || r == '\u00a0' || r == '\ufe0f' || r >= 0x2190 && r < 0x2C00 || r >= 0x1F000
	})
}

// numberOf returns the number that a text starts with, as "1.2" or "T001". It is empty if there is none.
func numberOf(text string) string {
	if match := number().FindStringSubmatch(plain(text)); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// IsGenericTitle reports whether a title is one that a tool gives every plan, as "Implementation Tasks" is.
func IsGenericTitle(title string) bool {
	generic := []string{"tasks", "implementationtasks", "implementationplan", "tareas", "plandeimplementacion"}
	return slices.Contains(generic, document.Squash(title))
}

// IsNumbered reports whether a heading starts with a number, as "1. Model" and "Phase 2" do.
func IsNumbered(title string) bool { return numberOf(title) != "" }

// Aliases lists what people call an item with some name: that name with and without its number, and the number alone,
// as "1.2" or as "Task 2".
func Aliases(name string) []string {
	start := number().FindString(plain(name))
	if start == "" {
		return []string{name}
	}
	return []string{name, withoutNumber(name), numberOf(name), start}
}

func withoutNumber(text string) string {
	return plain(number().ReplaceAllString(plain(text), ""))
}

var criteriaTitles = []string{
	"acceptancecriteria", "criteriosdeaceptacion", "successcriteria", "criteriosdeexito", "definitionofdone",
	"definiciondehecho", "definiciondeterminado",
}

func isCriteria(title string) bool {
	title = document.Squash(withoutNumber(title))
	return slices.Contains([]string{"acceptance", "aceptacion", "criteria", "criterios", "donewhen"}, title) ||
		slices.ContainsFunc(criteriaTitles, func(start string) bool { return strings.HasPrefix(title, start) })
}

// isCaption reports whether a line of text serves as a heading: it is the title of some criteria, or that of a phase in
// bold or before a colon.
func isCaption(text string) bool {
	const longest = 100
	title := plain(text)
	set := strings.HasPrefix(text, "**") && strings.HasSuffix(text, "**") || strings.HasSuffix(title, ":")
	if len(text) > longest || !set && strings.Count(title, " ") > 2 {
		return false
	}
	return isCriteria(title) || set && numberOf(title) != ""
}

func saysOptional(text string) bool {
	return holds(text, "optional", "opcional") && optional().MatchString(withoutNumber(text))
}

func saysParallel(text string) bool {
	return strings.Contains(text, "[P]") && strings.Contains(withoutCode(text), "[P]")
}

// holds reports whether a text has one of some lower-case words, in any case. It spares most texts a slower pattern.
func holds(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// withoutCode blanks the code spans of a text, and keeps its length.
func withoutCode(text string) string {
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts)-1; i += 2 {
		parts[i] = strings.Repeat("\x00", len(parts[i]))
	}
	return strings.Join(parts, "`")
}

// cut removes from a text what a pattern matches outside code, and returns the groups of each match, joined.
func cut(text string, pattern *regexp.Regexp) (rest string, found []string) {
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(withoutCode(text), -1) {
		var value string
		for group := range slices.Chunk(at[2:], 2) {
			if group[0] >= 0 {
				value += text[group[0]:group[1]]
			}
		}
		found = append(found, strings.TrimSpace(value))
		rest += text[done:at[0]] + " "
		done = at[1]
	}
	return oneLine(rest + text[done:]), found
}
