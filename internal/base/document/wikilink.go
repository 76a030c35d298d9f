package document

import "strings"

// A Wikilink is a link as Obsidian writes it: "[[folder/note#heading|label]]".
type Wikilink struct {
	// Path is the note, with its folders and with no ".md". It is empty in a link within one note.
	Path []string
	// Anchor is the heading or the block.
	Anchor string
}

// ParseWikilink reads a text that is one wikilink and no more.
func ParseWikilink(text string) (link Wikilink, ok bool) {
	inside, opened := strings.CutPrefix(text, "[[")
	inside, closed := strings.CutSuffix(inside, "]]")
	if !opened || !closed || strings.Contains(inside, "]]") {
		return link, false
	}
	target, _, _ := strings.Cut(inside, "|")
	note, anchor, _ := strings.Cut(target, "#")
	for part := range strings.SplitSeq(strings.TrimSuffix(trim(note), ".md"), "/") {
		if part != "" && part != "." && part != ".." {
			link.Path = append(link.Path, part)
		}
	}
	link.Anchor = strings.TrimPrefix(trim(anchor), "^")
	return link, link.Path != nil || link.Anchor != ""
}

// Unlink returns the name of the note that a wikilink is to. Any other text stays as it is.
func Unlink(text string) string {
	if link, _ := ParseWikilink(text); link.Path != nil {
		return link.Path[len(link.Path)-1]
	}
	return text
}

// Wikilinks finds the wikilinks in a text.
var Wikilinks = Pattern(`\[\[[^\[\]\n]+\]\]`)

// Links is Names for a list that may hold wikilinks. Without quotes YAML takes "[[note]]" for a list in a list, which
// is read as the link that was meant.
func (r *Reader) Links(f Field) []string {
	var names []string
	for _, item := range Items(f.Value) {
		if item.Kind == List && len(item.Items) == 1 {
			names = append(names, "[["+r.Text(Field{f.Key, item.Items[0], item.Position})+"]]")
			continue
		}
		text := r.Text(Field{f.Key, item, item.Position})
		var links []string
		if strings.HasPrefix(text, "[[") {
			links = Wikilinks().FindAllString(text, -1)
		}
		switch {
		case links != nil && strings.Trim(Wikilinks().ReplaceAllString(text, ""), " ,;") == "":
			names = append(names, links...)
		case f.Value.Kind == Scalar:
			return r.Names(f)
		case text != "":
			names = append(names, text)
		}
	}
	return names
}

// Name reads the name of someone, which may be written "@name" or as a wikilink.
func (r *Reader) Name(f Field) string {
	if inner := single(f.Value); inner != nil && inner.Kind == List { // a wikilink without quotes
		f.Value = inner
		if note := r.Text(f); note != "" {
			return strings.TrimPrefix(Unlink("[["+note+"]]"), "@")
		}
		return ""
	}
	return strings.TrimPrefix(Unlink(strings.TrimPrefix(r.Text(f), "@")), "@")
}
