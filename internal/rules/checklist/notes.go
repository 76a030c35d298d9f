package checklist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

const (
	dueWords     = `(?i:due(?: date| by| on)?|deadline|vence(?: el)?|fecha l[ií]mite)`
	dependsWords = `(?i:depends? ?(?:on)?|dependencies|blocked by|depende de|bloqueada por)`
	afterWords   = `(?i:after|requires|needs|tras|despu[eé]s de|requiere)`
	month        = `(?i:jan|ene|feb|mar|apr|abr|may|jun|jul|aug|ago|sep|oct|nov|dec|dic)\pL*\.?`
	day          = `\d\d?(?:st|nd|rd|th)?`
	date         = `\d{4}-\d\d?-\d\d?(?:[T ]\d\d?:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?)?|\d\d?[/.]\d\d?[/.]\d{4}|` +
		`(?:` + day + ` (?:de |of )?` + month + `|` + month + ` ` + day + `),? (?:del? )?\d{4}`
	looseDate = `(?i:\d|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d|` +
		`(?:(?:mon|tues|wednes|thurs|fri|satur|sun|to)day|tomorrow|next (?:week|month)|` +
		`lunes|martes|mi[eé]rcoles|jueves|viernes|s[aá]bado|domingo|hoy|mañana)\b)`
	link       = `\[\[[^\[\]]+\]\]`
	label      = `(?:(?i:` + taskWords + `|` + phaseWords + `)s? +)?#?(?:T-?\d+|\d+(?:\.\d+)*[a-z]?)\b`
	reference  = `(?:` + link + `|` + label + `)`
	references = reference + `(?:(?: *[,&–-] *(?:and |y )?| +(?:and|y|to|a|through) +| +)` + reference + `)*`
	handle     = `@(?:` + link + `|[\pL\d_](?:[\pL\pM\d_.-]*[\pL\pM\d_])?)`
)

// The notes that an item's text may have. The signs are those of Obsidian's Tasks plug-in.
var (
	dueNote = document.Pattern(`(?:📅|📆|🗓)\x{fe0f}? *(?:(` + date + `)|\[\[(` + date + `)\]\])|@due\(([^)]+)\)|` +
		`[(\[]` + dueWords + `(?::+ *| +)((?:\pL+\.?,? )?\d[^)\]]*)[)\]]|` +
		`(?:^|[ ,;—–-]+)` + dueWords + `(?::+ *| +)(` + date + `)`)
	// unreadDue matches what is left that was meant as a date: anything after a colon or a sign, or a day or a month.
	unreadDue = document.Pattern(`(?:📅|📆)\x{fe0f}? *([^\s)\]][^)\]@]*)|(?:^|[ ,;(\[—–-])` + dueWords +
		`(?::+ *([^\s:)\]][^)\]@]*)| +(` + looseDate + `[^)\]@]*))`)
	dependsNote = document.Pattern(`[(\[]` + dependsWords + `(?::+ *| +)((?:` + link + `|[^()\[\]])+)[)\]]|` +
		`\(` + afterWords + `:? +(` + references + `)\)|⛔\x{fe0f}? *([\w-]+(?:, ?[\w-]+)*)|` +
		`[ ,;—–-]+` + dependsWords + `:? +(` + references + `)\.?$`)
	idNote       = document.Pattern(`🆔\x{fe0f}? *([\w-]+)|\[id:: *([\w-]+)\]| \^([\w-]+)$`)
	stampNote    = document.Pattern(`(?:✅|❌|➕)\x{fe0f}? *\d{4}-\d\d-\d\d|\[(?:completion|created|cancelled):: [^\]]*\]`)
	parallelNote = document.Pattern(`\[P\]`)
	assigneeNote = document.Pattern(`^(` + handle + `)[:,]? |[ ,—–-]+(` + handle + `)\.?$| \((` + handle + `)\)$`)
	mention      = document.Pattern(`(?:^|[ (])(` + handle + `)(?:$|[^/\pL\d])|(` + link + `)`)

	// detail matches a line of a description that is a note, such as "**Depends on:** Task 1".
	detail = document.Pattern(`(?m)^[-*_ ]*(?:(` + dependsWords + `)|` + dueWords + `)[*_]*:[*_: ]*(.*?)[*_. ]*$`)

	wholeReferences = document.Pattern(`^` + references + `$`)
	firstReferences = document.Pattern(`^` + references)
	oneReference    = document.Pattern(`(?:(` + label + `) *(?:[–-]|to|a|through) *(` + label + `))|` + reference)
)

// readNotes fills in the fields that come of the item's text and its description.
func (it *Item) readNotes() {
	name, lower := it.Text, strings.ToLower(it.Text)
	take := func(pattern func() *regexp.Regexp, signs ...string) (found []string) {
		if holds(lower, signs...) {
			name, found = cut(name, pattern())
		}
		return found
	}
	it.labels = take(idNote, "🆔", "id::", "^")
	take(stampNote, "✅", "❌", "➕", "::")
	take(parallelNote, "[p]")
	it.Due = cmp.Or(append(take(dueNote, "📅", "📆", "🗓", "due", "deadline", "vence", "fecha l"), it.Due)...)
	for _, text := range take(dependsNote, "depend", "⛔", "blocked by", "bloqueada", "(after", "(requi", "(needs", "(tras",
		"(despu") {
		it.needs = append(it.needs, splitReferences(text)...)
	}
	if names := take(assigneeNote, "@"); names != nil {
		it.Assignee = nameIn(names[0])
	}
	if holds(name, "📅", "📆", "due", "deadline", "vence", "fecha l") {
		_, dates := cut(name, unreadDue())
		it.UnreadDue = cmp.Or(append(dates, it.UnreadDue)...)
	}
	if holds(name, "@", "[[") {
		_, names := cut(name, mention())
		for _, text := range names {
			it.Mentions = append(it.Mentions, nameIn(text))
		}
	}
	if inner := strings.Trim(name, "*"); strings.HasPrefix(name, "**") && !strings.Contains(inner, "*") {
		name = inner
	}
	it.Name = cmp.Or(oneLine(name), it.Text)
	it.Optional = it.Optional || saysOptional(name)
	it.readDetails()
}

// readDetails reads the notes that stand on lines of their own under the item.
func (it *Item) readDetails() {
	if !holds(it.Description, "depend", "blocked by", "due", "deadline", "vence", "fecha l") {
		return
	}
	for _, line := range document.Lines(it.Description) {
		match := detail().FindStringSubmatch(strings.TrimSpace(line.Raw))
		switch {
		case match == nil || line.Kind == document.LiteralLine:
		case match[1] == "":
			it.Due = cmp.Or(it.Due, match[2])
		case firstReferences().MatchString(match[2]):
			it.needs = append(it.needs, splitReferences(firstReferences().FindString(match[2]))...)
		}
	}
}

func nameIn(text string) string {
	return strings.TrimPrefix(document.Unlink(strings.TrimPrefix(text, "@")), "@")
}

// rangeSign joins the two ends of a range, such as "T001-T003", in an item's needs.
const rangeSign = "\n"

// splitReferences lists what "depends on" names: labels, ranges of them, wikilinks, or other items' names.
func splitReferences(text string) (found []string) {
	parts := []string{text}
	if !wholeReferences().MatchString(text) {
		parts = strings.Split(text, ",")
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		labels := firstReferences().FindString(part)
		if labels == "" && !slices.Contains([]string{"", "none", "nothing", "nada"}, strings.ToLower(part)) {
			found = append(found, part)
		}
		for _, match := range oneReference().FindAllStringSubmatch(labels, -1) {
			if match[1] != "" {
				match[0] = match[1] + rangeSign + match[2]
			}
			found = append(found, match[0])
		}
	}
	return found
}

// addStep adds a step to a task. The task is one person's, so it takes the assignee and the date that a step names.
func (it *Item) addStep(line document.Line) {
	it.Boxes = append(it.Boxes, *line.Box)
	it.Steps = append(it.Steps, oneLine(line.Text))
	step := Item{Text: line.Text}
	step.readNotes()
	it.Assignee = cmp.Or(it.Assignee, step.Assignee)
	it.Due = cmp.Or(step.Due, it.Due)
	it.UnreadDue = cmp.Or(step.UnreadDue, it.UnreadDue)
}

// inherit makes the item a child of another, which may be nil.
func (it *Item) inherit(parent *Item) {
	if parent == nil {
		return
	}
	parent.Children = append(parent.Children, it)
	it.Optional = it.Optional || parent.Optional
	if it.Assignee == "" {
		it.Mentions = append(it.Mentions, parent.Mentions...)
	}
	if it.Assignee == "" && len(it.Mentions) == len(parent.Mentions) {
		it.Assignee = parent.Assignee
	} else if it.Assignee == "" && parent.Assignee != "" {
		it.Mentions = append(it.Mentions, parent.Assignee)
	}
}
