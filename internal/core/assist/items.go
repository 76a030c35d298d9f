package assist

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// This file has the quick fixes for the items of a checklist.

// mendItem offers to write what comes before the text of a line that is nearly an item, as an item has it.
func (b *Buffer) mendItem(p Problem) []Action {
	typed := strings.TrimLeft(b.textOf(p.Span), " \t")
	before, rest, found := strings.Cut(typed, "[")
	if !found {
		return nil
	}
	bullet := strings.TrimSpace(before)
	if !listBullet().MatchString(bullet) {
		bullet = "-"
	}
	start := p.Span.End - len(typed)
	span := Span{start, p.Span.End - len(rest)}
	return []Action{{Title: b.say("Make it an item"), Span: span, Text: bullet + " ["}}
}

var listBullet = document.Pattern(`^(?:[-*+]|\d+[.)])$`)

// mendAssignee offers the member that an item's unknown "@name" seems to be a typo of.
func (b *Buffer) mendAssignee(p Problem) (actions []Action) {
	for _, match := range bodyReference().FindAllStringSubmatchIndex(b.textOf(p.Span), -1) {
		word := Span{p.Span.Start + max(match[2], match[4]), p.Span.Start + max(match[3], match[5])}
		near := document.Nearest(b.textOf(word), b.View.Members())
		if near != "" && cites(p.Message.String(), b.textOf(word)) {
			title := b.say(i18n.Textf("Change to %q", near))
			actions = append(actions, Action{Title: title, Span: word, Text: handleOf(near)})
		}
	}
	return actions
}

// handleOf writes a name as it must be after "@", where a space would end it.
func handleOf(name string) string { return strings.ReplaceAll(name, " ", "-") }
