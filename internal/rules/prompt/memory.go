package prompt

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// DefaultMemory is the limit on working memory, in bytes.
const DefaultMemory = 24 << 10

// A Section is one heading of working memory. All its text is marked as data.
type Section struct {
	Title string
	// Source says where it comes from, to whoever asks for an explanation.
	Source string
	// Entries are in the order in which they are shown. Of two with one weight, the earlier gives way first.
	Entries []Entry
}

// An Entry is a piece of working memory that shrinks as one.
type Entry struct {
	Text string
	// Summary is the line that stands for it over the limit. By default it is the start of the text.
	Summary string
	Weight  Weight
}

// Weight orders what gives way when memory is over its limit: the lightest first.
type Weight int

// The weights. An entry that gives none is Normal.
const (
	Old Weight = iota - 2
	Background
	Normal
	// Whole is never shortened.
	Whole
)

const summaryLength = 160

// A slot is an entry as it will be shown. Its text is empty once it is dropped.
type slot struct {
	Entry
	section *shown
	whole   string
}

type shown struct {
	Section
	slots []*slot
	left  int
}

// dataTag matches what would let a text pass for the end of its own data.
var dataTag = document.Pattern(`(?i)<(\s*/?\s*mision-data)`)

func asData(text string) string { return dataTag().ReplaceAllString(clean(text), "&lt;$1") }

// compact fits the sections into a limit: entries shrink to their summaries,
// lightest first, and if that is not enough they are counted instead of shown.
func compact(sections []Section, limit int, language i18n.Language) (parts []Part) {
	var all []*shown
	var yielding []*slot
	size := 0
	for _, section := range sections {
		s := &shown{Section: section}
		for _, e := range section.Entries {
			e.Text = asData(e.Text)
			if e.Text != "" {
				s.slots = append(s.slots, &slot{e, s, e.Text})
			}
		}
		if s.slots != nil {
			all, yielding, size = append(all, s), append(yielding, s.slots...), size+len(s.text(language))+len(gap)
		}
	}
	yielding = slices.DeleteFunc(yielding, func(s *slot) bool { return s.Weight >= Whole })
	slices.SortStableFunc(yielding, func(a, b *slot) int { return cmp.Compare(a.Weight, b.Weight) })
	for _, s := range yielding {
		if size <= limit {
			break
		}
		if summary := asData(document.Shorten(cmp.Or(s.Summary, s.Text), summaryLength)); len(summary) < len(s.Text) {
			size, s.Text = size-len(s.Text)+len(summary), summary
		}
	}
	// One large entry may have freed the room for which lighter ones gave way before it.
	for _, s := range slices.Backward(yielding) {
		if grown := size - len(s.Text) + len(s.whole); grown <= limit {
			size, s.Text = grown, s.whole
		}
	}
	for _, s := range yielding {
		if size <= limit {
			break
		}
		size -= len(s.Text) + 1 + len(s.section.omission(language))
		s.Text = ""
		s.section.left++
		size += len(s.section.omission(language))
	}
	for _, s := range all {
		part := Part{Kind: Memory, Title: s.Title, Source: s.Source, Text: s.text(language), Omitted: s.left}
		for _, slot := range s.slots {
			if slot.Text != "" && slot.Text != slot.whole {
				part.Summarised++
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func (s *shown) omission(language i18n.Language) string {
	if s.left == 0 {
		return ""
	}
	return language.Sprintf("(%d left out for lack of room)", s.left) + "\n"
}

func (s *shown) text(language i18n.Language) string {
	var out strings.Builder
	out.WriteString("# " + asData(document.OneLine(s.Title)) + "\n\n<mision-data>\n" + s.omission(language))
	for _, slot := range s.slots {
		if slot.Text != "" {
			out.WriteString(slot.Text + "\n")
		}
	}
	return out.String() + "</mision-data>"
}
