package document

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
)

// linkTarget matches the ways to link to a file. The markdown parser's own reading of links is quadratic on some
// texts, and refuses the spaces that people leave in a file's name.
var linkTarget = Pattern(`\]\(\s*(<[^>]+>|(?:[^()]|\([^()]*\))+)[^)]*\)` + // [text](target "title")
	`|^\[[^\]^][^\]]*\]:\s*(.+)` + // [label]: target
	`|\b(?:src|href)=["']([^"']+)["']` + // HTML
	`|\[\[([^\]|#]+)`) // [[wikilink]]

var linkTitle = Pattern(`\s+("[^"]*"|'[^']*')$`)

// InAnyFolder starts a linked file that is known by its name alone, as in Obsidian's "![[shot.png]]".
const InAnyFolder = "**/"

// LinkedFiles lists the paths to which some markdown links, at or below its own folder. Links in code blocks do not
// count. A wikilink with no extension is to a markdown file, and one to another kind of file may be InAnyFolder.
func LinkedFiles(body string) (files []string) {
	if !slices.ContainsFunc([]string{"](", "]:", "[[", "src=", "href="}, func(sign string) bool {
		return strings.Contains(body, sign)
	}) {
		return nil
	}
	for _, line := range Lines(body) {
		text := trim(line.Raw)
		if line.Kind == LiteralLine && !strings.HasPrefix(text, "<") { // code, and not HTML
			continue
		}
		for _, match := range linkTarget().FindAllStringSubmatch(text, -1) {
			file := pathOfURL(cmp.Or(match[1], match[2], match[3]))
			if note := strings.TrimSuffix(trim(match[4]), `\`); note != "" {
				file = note
				if path.Ext(note) == "" {
					file += ".md"
				}
				if path.Ext(file) != ".md" && !strings.Contains(file, "/") {
					file = InAnyFolder + file
				}
			}
			if file = path.Clean(file); fs.ValidPath(file) && file != "." && !strings.ContainsAny(file, `:\`) {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// pathOfURL takes from a link's target its title, its fragment and its escapes.
func pathOfURL(target string) string {
	target = strings.Trim(linkTitle().ReplaceAllString(trim(target), ""), "<>")
	if end := strings.IndexAny(target, "#?"); end >= 0 {
		target = target[:end]
	}
	if unescaped, err := url.PathUnescape(target); err == nil {
		return unescaped
	}
	return target
}
