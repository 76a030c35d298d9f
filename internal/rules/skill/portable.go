package skill

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"control-mision/internal/base/document"
)

// The Agent Skills format takes few keys, and only text under "metadata". Two
// entries there let an import undo an export.
const (
	// movedKey lists the entries of the metadata that were keys of their own.
	movedKey = "mision-moved"
	// keptKey holds, as YAML, the values that the format cannot carry as they were.
	keptKey = "mision-kept"
)

// portableKeys are the format's keys that hold text, with the most characters of each.
var portableKeys = []struct {
	name  string
	limit int
}{
	{"name", 64}, {"description", 1024}, {"license", document.MaxSize}, {"compatibility", 500},
	{"allowed-tools", document.MaxSize},
}

// isPersonal reports whether a key says who does the work, which never leaves a workspace.
func isPersonal(key string) bool {
	return slices.Contains([]string{"persona", "displayname", "character"}, document.Squash(key))
}

// Export rewrites a SKILL.md, read as doc, in the Agent Skills format and without its persona. The name is a Slug.
func Export(name string, doc *document.Document) []byte {
	root, metadata, kept := newMap(), newMap(), newMap()
	source := Detach(doc.Root)
	source.Fields = slices.DeleteFunc(source.Fields, func(f document.Field) bool { return isPersonal(f.Key) })
	for _, key := range portableKeys {
		f := take(source, key.name)
		text := flatten(f.Value)
		if key.name == "name" {
			text = name
		} else if utf8.RuneCountInString(text) > key.limit {
			text = document.Shorten(text, key.limit)
		}
		if text != "" {
			root.Set(key.name, document.Text(text))
		}
		if !f.Value.Empty() && (f.Value.Kind != document.Scalar || f.Value.Text != text) {
			kept.Set(key.name, f.Value)
		}
	}
	if own := take(source, "metadata").Value; !own.Empty() {
		own.Fields = slices.DeleteFunc(own.Fields, func(f document.Field) bool { return isPersonal(f.Key) })
		for _, f := range own.Fields {
			if f.Value.Kind == document.Scalar {
				metadata.Set(f.Key, f.Value)
			}
		}
		if own.Kind != document.Map || len(metadata.Fields) < len(own.Fields) {
			kept.Set("metadata", own)
		}
	}
	var moved []string
	for _, f := range source.Fields {
		if f.Value.Kind != document.Scalar || metadata.Get(f.Key) != nil || strings.ContainsAny(f.Key, " \t\n") {
			kept.Set(f.Key, f.Value)
			continue
		}
		metadata.Set(f.Key, document.Text(f.Value.Text))
		moved = append(moved, f.Key)
	}
	for i, f := range metadata.Fields {
		metadata.Fields[i].Value = document.Text(f.Value.Text)
	}
	if moved != nil {
		metadata.Set(movedKey, document.Text(strings.Join(moved, " ")))
	}
	if kept.Fields != nil {
		metadata.Set(keptKey, document.Text(string(document.NewYAML(kept))))
	}
	if metadata.Fields != nil {
		root.Set("metadata", metadata)
	}
	return Compose(root, doc)
}

// Restore undoes Export on a frontmatter. It returns nil for one that was not exported from here.
func Restore(exported *document.Node) *document.Node {
	root := Detach(exported)
	metadata := root.Get("metadata")
	if metadata == nil || metadata.Get(movedKey) == nil && metadata.Get(keptKey) == nil {
		return nil
	}
	for _, key := range strings.Fields(flatten(metadata.Get(movedKey))) {
		if value := metadata.Get(key); value != nil && root.Get(key) == nil {
			metadata.Set(key, nil)
			root.Set(key, typed(value.Text))
		}
	}
	metadata.Set(movedKey, nil)
	if value := metadata.Get(keptKey); value != nil {
		// Text that is no longer YAML stays where it is.
		if kept, _ := document.ParseYAML([]byte(value.Text)); kept != nil {
			metadata.Set(keptKey, nil)
			for _, f := range Detach(kept.Root).Fields {
				root.Set(f.Key, f.Value)
			}
		}
	}
	if root.Get("metadata") == metadata && len(metadata.Fields) == 0 {
		root.Set("metadata", nil)
	}
	rank := func(f document.Field) int { return cmp.Or(Keys.Rank(f.Key)+1, len(Terms)+1) }
	slices.SortStableFunc(root.Fields, func(a, b document.Field) int { return rank(a) - rank(b) })
	return root
}

// Compose writes a frontmatter anew, as strict YAML in UTF-8, with the comments and the text of the document that it came from.
func Compose(root *document.Node, from *document.Document) []byte {
	above, matter := from.Frontmatter()
	var parsed yaml.Node
	_ = yaml.Unmarshal([]byte(matter), &parsed) // the document was read from this same text
	if strings.TrimSpace(above) == "" {
		above = ""
	}
	return []byte("---\n" + comments(&parsed) + string(document.NewYAML(root)) + "---\n" + above + from.Body)
}

func comments(n *yaml.Node) (text string) {
	for line := range strings.Lines(n.HeadComment + "\n" + n.LineComment + "\n" + n.FootComment) {
		line = strings.TrimSpace(line)
		if line != "" {
			text += line + "\n"
		}
	}
	for i := 0; i < len(n.Content); i++ {
		if n.Kind == yaml.MappingNode && i%2 == 0 && isPersonal(n.Content[i].Value) {
			i++
			continue
		}
		text += comments(n.Content[i])
	}
	return text
}

// Detach copies a value with no tie to the text that it was read from.
func Detach(n *document.Node) *document.Node {
	if n.Kind == document.Scalar {
		return typed(n.Text)
	}
	c, texts := &document.Node{Kind: n.Kind}, []string{}
	for _, f := range n.Fields {
		c.Fields = append(c.Fields, document.Field{Key: f.Key, Value: Detach(f.Value)})
	}
	for _, item := range n.Items {
		c.Items = append(c.Items, Detach(item))
		if item.Kind == document.Scalar {
			texts = append(texts, item.Text)
		}
	}
	if n.Kind == document.List && len(texts) == len(n.Items) {
		return document.Texts(texts)
	}
	return c
}

// typed keeps a boolean or a whole number one for other tools. The reader itself keeps no types.
func typed(text string) *document.Node {
	if text == "true" || text == "false" || text != "" && text[0] != '0' && len(text) < 10 &&
		strings.Trim(text, "0123456789") == "" {
		return document.Literal(text)
	}
	return document.Text(text)
}

func newMap() *document.Node { return &document.Node{Kind: document.Map} }

// take removes a key from a map, however it is spelled.
func take(n *document.Node, key string) (f document.Field) {
	if i := Keys.Find(n, key); i >= 0 {
		f = n.Fields[i]
		n.Set(f.Key, nil)
	}
	return f
}

func flatten(n *document.Node) string {
	var words []string
	for _, item := range document.Items(n) {
		words = append(words, item.Text)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}
