package prompt

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// DefaultMemory is the limit on working memory, in bytes. Needed entries have up to maxNeeded more.
const (
	DefaultMemory = 24 << 10
	maxNeeded     = 128 << 10
)

func defaultRoom(sections []Section) int {
	needed := 0
	for _, section := range sections {
		for _, e := range section.Entries {
			if e.Weight == Needed {
				needed += len(e.Text)
			}
		}
	}
	return DefaultMemory + min(needed, maxNeeded)
}

// A Section is one heading of working memory. All its text is marked as data.
type Section struct {
	Title string
	// Source names where it comes from, for the breakdown of a prompt.
	Source string
	// Entries are in the order in which they are shown. Of two with the same weight, the earlier is shortened first.
	Entries []Entry
}

// An Entry is a piece of working memory that shrinks as one.
type Entry struct {
	Text string
	// Summary replaces the text when memory is over its limit. By default it is the start of the text.
	Summary string
	// ReadMore says how to read all of it. It follows whatever is left of a shortened text.
	ReadMore string
	Weight   Weight
}

// Weight decides which entries are shortened when memory is over its limit: the lightest first.
type Weight int

// The weights. An entry that gives none is Normal.
const (
	Old Weight = iota - 2
	Background
	Normal
	// Needed is what the step cannot be done without, such as the result of a dependency.
	Needed
	// Whole is never shortened.
	Whole
)

const summaryLength = 160

// A fittedEntry is an entry as it will be shown. Its text is empty once it is dropped.
type fittedEntry struct {
	Entry
	section  *fittedSection
	original string
}

// A fittedSection is a section as it will be shown, with a count of its dropped entries.
type fittedSection struct {
	Section
	entries []*fittedEntry
	omitted int
}

// dataTag matches the tags around data, which a text could use to end its own section.
var dataTag = document.Pattern(`(?i)<(\s*/?\s*mision-data)`)

func escapeData(text string) string { return dataTag().ReplaceAllString(clean(text), "&lt;$1") }

// Data returns a text under a heading, marked as data.
func Data(title, text string) string {
	return "# " + escapeData(document.OneLine(title)) + "\n\n<mision-data>\n" + escapeData(text) + "\n</mision-data>"
}

// SplitSections cuts the working memory of a prompt into its sections.
func SplitSections(memory string) (sections []string) {
	for section := range strings.SplitAfterSeq(memory, "</mision-data>") {
		if section = strings.TrimSpace(section); section != "" {
			sections = append(sections, section)
		}
	}
	return sections
}

// Item is an entry of a list that the step cannot be done without.
func Item(label, text string) Entry {
	return Entry{Text: indent(labelled("- "+label, clean(text))), Weight: Needed}
}

// compact fits the sections into a limit: entries shrink to their summaries,
// lightest first, and if that is not enough they are counted instead of shown.
func compact(sections []Section, limit int, language i18n.Language) (parts []Part) {
	var all []*fittedSection
	var shrinkable []*fittedEntry
	size := 0
	for _, section := range sections {
		s := &fittedSection{Section: section}
		for _, e := range section.Entries {
			e.Text = escapeData(e.Text)
			if e.Text != "" {
				s.entries = append(s.entries, &fittedEntry{e, s, e.Text})
			}
		}
		if s.entries != nil {
			all = append(all, s)
			shrinkable = append(shrinkable, s.entries...)
			size += len(s.text(language)) + len(blankLine)
		}
	}
	shrinkable = slices.DeleteFunc(shrinkable, func(s *fittedEntry) bool { return s.Weight >= Whole })
	slices.SortStableFunc(shrinkable, func(a, b *fittedEntry) int { return cmp.Compare(a.Weight, b.Weight) })
	for _, s := range shrinkable {
		if size <= limit {
			break
		}
		summary := escapeData(lines(document.Shorten(cmp.Or(s.Summary, s.Text), summaryLength), s.ReadMore))
		if len(summary) < len(s.Text) {
			size += len(summary) - len(s.Text)
			s.Text = summary
		}
	}
	// Shortening one large entry may have made room to restore lighter ones.
	for _, s := range slices.Backward(shrinkable) {
		if grown := size - len(s.Text) + len(s.original); grown <= limit {
			size = grown
			s.Text = s.original
		} else if s.Weight == Needed && size < limit {
			size += s.lengthen((limit - size) / 2)
		}
	}
	for _, s := range shrinkable {
		if size <= limit {
			break
		}
		size -= len(s.Text) + 1 + len(s.section.omissionNote(language))
		s.Text = ""
		s.section.omitted++
		size += len(s.section.omissionNote(language))
	}
	for _, s := range all {
		part := Part{Kind: Memory, Title: s.Title, Source: s.Source, Text: s.text(language), Omitted: s.omitted}
		for _, entry := range s.entries {
			if entry.Text != "" && entry.Text != entry.original {
				part.Summarised++
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// lengthen replaces a summary with as much of the text's start as fits in some more bytes. It returns how many it took.
func (e *fittedEntry) lengthen(room int) int {
	ending := "…\n" + escapeData(e.ReadMore)
	keep := min(len(e.Text)+room-len(ending), len(e.original))
	if keep <= len(e.Text) {
		return 0
	}
	before := len(e.Text)
	e.Text = strings.ToValidUTF8(e.original[:keep], "") + ending
	return len(e.Text) - before
}

func (s *fittedSection) omissionNote(language i18n.Language) string {
	if s.omitted == 0 {
		return ""
	}
	return language.Sprintf("(%d left out for lack of room)", s.omitted) + "\n"
}

func (s *fittedSection) text(language i18n.Language) string {
	var out strings.Builder
	out.WriteString("# " + escapeData(document.OneLine(s.Title)) + "\n\n<mision-data>\n" + s.omissionNote(language))
	for _, entry := range s.entries {
		if entry.Text != "" {
			out.WriteString(entry.Text + "\n")
		}
	}
	return out.String() + "</mision-data>"
}
