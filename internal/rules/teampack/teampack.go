// Package teampack embeds the optional teams that "mision init --pack" adds to a workspace.
package teampack

import (
	"embed"
	"io/fs"
	"slices"

	"control-mision/internal/base/i18n"
)

// Without "all:", the folder _experts would be left out.
//
//go:embed all:bach
var files embed.FS

//go:embed all:english
var english embed.FS

// Names lists the packs.
func Names() (names []string) {
	entries, _ := files.ReadDir(".") // the top of an embedded tree is always there
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// Files returns a pack's files at their paths in a workspace, or nil if there is no such pack.
func Files(name string, language i18n.Language) fs.FS {
	if !slices.Contains(Names(), name) {
		return nil
	}
	if language == i18n.English {
		sub, _ := fs.Sub(english, "english/"+name) // each pack has both languages
		return sub
	}
	sub, _ := fs.Sub(files, name) // the name is that of one of its folders
	return sub
}
