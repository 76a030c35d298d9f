// Package filename knows what file systems and file-syncing services do to names:
// the copies that a service leaves after a conflict, and the names that a system takes for one.
package filename

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A mark is what a service adds to a name. Its pattern matches just that.
type mark func() *regexp.Regexp

// conflictWord is how "conflict" starts in English, Spanish, French, Italian, Portuguese and German.
const conflictWord = `[ck]onfli`

// conflictMarks are those that nobody would type.
var conflictMarks = []mark{
	// Syncthing.
	document.Pattern(`\.sync-conflict-[0-9]{8}[-0-9A-Za-z]*`),
	// Dropbox, Nextcloud, Seafile and Proton Drive: in brackets, the word with "copy" or with a date.
	document.Pattern(`(?i) ?\([^()]*(c[oó]p[iy]|kopie)[^()]*` + conflictWord + `[^()]*\)`),
	document.Pattern(`(?i) ?\([^()]*` + conflictWord + `[^()]*(cop[iy]|kopie|[0-9]{4}-[0-9]{2}-[0-9]{2})[^()]*\)`),
	// Dropbox for names that clash, pCloud and Google Drive.
	document.Pattern(
		`(?i) ?[(\[]((case|whitespace|selective sync|unicode encoding) )?conflict(ed)?( [0-9]+| \([0-9]+\))?[)\]]`),
	// ownCloud, and Synology Drive.
	document.Pattern(`_conflict-[0-9]{8}-[0-9]{6}`),
	document.Pattern(`_[^_]+_[A-Z][a-z]{2}-[0-9]{2}-[0-9]{4,6}-[0-9]{4}_[A-Za-z]*Conflict(_[0-9]+)?`),
	// Resilio Sync.
	document.Pattern(`\.Conflict[0-9]*\b`),
	// OneDrive, on a machine with the name that Windows gave it.
	document.Pattern(`-(DESKTOP|LAPTOP)-[A-Z0-9]{6,8}(-[0-9]+)?\b`),
}

// copyMarks end a name's stem. A person might type them too, so they count only beside the original.
var copyMarks = []mark{
	// iCloud Drive's "name 2", and the "name (1)" of Google Drive, OneDrive and Box.
	document.Pattern(` ([2-9]|[1-9][0-9])$`),
	document.Pattern(` ?\(([0-9]{1,2}|[^()@ ]+@[^() ]+)\)$`),
	// A file manager's.
	document.Pattern(`(?i)( -)? \(?(copy|copia)\)?( \(?[0-9]+\)?)?$`),
	// OneDrive adds the machine's name.
	document.Pattern(`-(\pL+[’']?s?[- ])?(MacBook|iMac|Mac[- ][mM]ini|PC\b).*$`),
}

// machineMark is any machine's name, as OneDrive adds it. It counts only on a name that mision made, which starts with a date.
var machineMark mark = document.Pattern(`-\p{Lu}[-\pL\d]+$`)

// IsConflictCopy reports whether a name alone shows a file or a folder to be a conflicted copy, and of what.
func IsConflictCopy(name string) (original string, found bool) {
	// Every name in a workspace is asked about, and nearly all can do without the patterns.
	if !strings.Contains(name, "onfli") && !strings.Contains(name, "ONFLI") && !strings.Contains(name, "TOP-") {
		return "", false
	}
	original = name
	for _, m := range conflictMarks {
		original = m().ReplaceAllString(original, "")
	}
	return original, original != name
}

// IsCopy is Conflicted, and also knows a name such as "plan 2.md" if "plan.md" is in the same folder.
func IsCopy(name string, exists func(name string) bool) (original string, found bool) {
	if original, found := IsConflictCopy(name); found {
		return original, true
	}
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	var marks []mark
	if strings.ContainsAny(stem, " (") || strings.Contains(stem, "Mac") || strings.Contains(stem, "-PC") {
		marks = copyMarks
	}
	if _, suffix, _ := strings.Cut(stem, "-"); strings.HasPrefix(stem, "20") && suffix != strings.ToLower(suffix) {
		marks = append(slices.Clip(marks), machineMark)
	}
	for _, m := range marks {
		for _, original := range m.originals(stem) {
			if exists(original + extension) {
				return original + extension, true
			}
		}
	}
	return "", false
}

// InListing is for Copy, in a folder that has been listed.
func InListing(entries []fs.DirEntry) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
}

// originals lists what a stem may have been before it got the mark. A machine's name may hold hyphens, so there can be several.
func (m mark) originals(stem string) (stems []string) {
	for from := 1; from < len(stem); {
		match := m().FindStringIndex(stem[from:])
		if match == nil {
			break
		}
		stems = append(stems, stem[:from+match[0]])
		from += match[0] + 1
	}
	return stems
}

// CodeCopy is the code of the warning about a copy.
const CodeCopy document.Code = "sync-copy"

// CopyWarning reports the copy at a path.
func CopyWarning(file, original string) document.Diagnostics {
	return document.Diagnostics{document.Top.Warning(CodeCopy,
		i18n.Textf("this looks like a copy of %s that a syncing service left, so it is not read", document.Quote(original)),
		"move what it has of value into the original, and delete it; if it is no copy, give it another name")}.In(file)
}
