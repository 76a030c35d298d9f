package prompt

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// The most bytes of one document that are loaded. A mission of one step is a small job, and gets less.
const (
	maxExcerpt      = 6 << 10
	maxSmallExcerpt = 400
)

// aboutMision matches the places where "mision init" writes its own tutorials, workflows and pages of agents.
var aboutMision = document.Pattern(
	`^control-mision/(README\.md$|ejemplos/|docs/((REQUISITOS|REQUIREMENTS)\.md$|agentes/|comunicacion/|workflow/))`)

// DocsSection has the one or two documents that best match the task. It is empty if none does.
func (t Task) DocsSection(docs []File) Section {
	docs = slices.DeleteFunc(slices.Clone(docs), func(doc File) bool { return aboutMision().MatchString(doc.Path) })
	room := maxExcerpt
	if len(t.Mission.Subtasks) == 1 && t.Mission.Subtasks[0].Plans == "" {
		room = maxSmallExcerpt
	}
	query := terms(t.topic())
	section := Section{Title: t.Language.Sprintf("Relevant documents")}
	var sources []string
	for _, doc := range rank(query, docs) {
		e := Entry{ReadMore: t.Access.howToRead(doc.Path, t.Language), Weight: Background}
		text, whole := excerpt(query, doc.Text, room)
		e.Text = "## " + doc.Path + blankLine + text
		if !whole {
			e.Text = join(e.Text, e.ReadMore)
		}
		section.Entries = append(section.Entries, e)
		sources = append(sources, doc.Path)
	}
	section.Source = strings.Join(sources, ", ")
	return section
}

// rank returns the best one or two documents by BM25. A word in a document's file name or first line counts as
// several.
func rank(query map[string]int, docs []File) []File {
	const saturation, lengthBias, titleWeight = 1.2, 0.75, 5
	type scored struct {
		File
		counts, title map[string]int
		score         float64
	}
	all := make([]*scored, len(docs))
	docsWith := map[string]int{}
	totalLength := 1.0
	for i, doc := range docs {
		first, _, _ := strings.Cut(strings.TrimSpace(doc.Text), "\n")
		all[i] = &scored{
			File: doc, counts: terms(doc.Text), title: terms(path.Base(doc.Path) + " " + document.Shorten(first, 100)),
		}
		for term := range query {
			if all[i].counts[term]+all[i].title[term] > 0 {
				docsWith[term]++
			}
		}
		totalLength += float64(len(doc.Text))
	}
	wanted := slices.Sorted(maps.Keys(docsWith)) // a fixed order of addition gives the same score every time
	for _, doc := range all {
		shared := 0
		length := float64(len(doc.Text)*len(all)) / totalLength
		for _, term := range wanted {
			n := float64(doc.counts[term] + titleWeight*doc.title[term])
			idf := math.Log(1 + (float64(len(all)-docsWith[term])+0.5)/(float64(docsWith[term])+0.5))
			doc.score += idf * n / (n + saturation*(1-lengthBias+lengthBias*length))
			shared += min(doc.counts[term], 1) + 2*min(doc.title[term], 1)
		}
		// One word in common is chance, unless it is in the title.
		if shared < 2 {
			doc.score = 0
		}
	}
	slices.SortStableFunc(all, func(a, b *scored) int { return cmp.Compare(b.score, a.score) })
	var best []File
	for _, doc := range all[:min(len(all), 2)] {
		if doc.score > 0 && doc.score >= all[0].score/2 {
			best = append(best, doc.File)
		}
	}
	return best
}

// excerpt returns a short document whole. Of a long one it returns the section that shares most words with the query,
// or else the start.
func excerpt(query map[string]int, text string, room int) (part string, whole bool) {
	if len(text) <= room {
		return clean(text), true
	}
	part = text
	most := 0
	for _, section := range document.Sections(text) {
		shared := 0
		for term := range terms(section.Text[:min(len(section.Text), maxExcerpt)]) {
			shared += min(query[term], 1)
		}
		if shared > most || shared == most && most > 0 && len(section.Text) < len(part) {
			part, most = section.Text, shared
		}
	}
	return clean(strings.ToValidUTF8(part[:min(len(part), room)], "")), false
}

var stopWords = func() map[string]bool {
	words := map[string]bool{}
	for _, word := range strings.Fields(
		`the and for with that this from into are was has have not but all any its you your what when how who will can
		also which could should would use add fix make
		los las del una uno unos unas que por para con sin como mas pero sus este esta esto estos estas ese esa eso son ser hay cada todo toda todos
		cuando donde quien sobre entre desde hasta tiene hace hacer nada otro otra mision mission subtarea subtask`) {
		words[word] = true
	}
	return words
}()

// terms counts a text's words, cut to a stem that is the same for most of their Spanish and English forms.
func terms(text string) map[string]int {
	counts := map[string]int{}
	for _, word := range document.Words(text) {
		if len(word) > 2 && !stopWords[word] {
			word = strings.TrimSuffix(word, "s")
			counts[word[:min(len(word), 6)]]++
		}
	}
	return counts
}
