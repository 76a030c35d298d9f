package workspace

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
)

// A ConflictNote is a file in ConflictsDir. It keeps the version that lost a conflict until a person has seen it.
type ConflictNote struct {
	// File is the one in conflict. What says what was done about it, and Sides where the two versions come from.
	File, What, Sides string
	// Other is the text that did not stay, if any.
	Other string
}

// Change writes the note. Its name has a digest of its text, so that no note ever replaces another.
func (n ConflictNote) Change() gitrepo.Change {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n\n%s\n\n", document.OneLine(n.File), n.What)
	fmt.Fprintf(&text, "Mend the file if need be, and delete this note. %s\n", n.Sides)
	if n.Other != "" {
		text.WriteString("\nThe other version:\n\n")
	}
	for line := range strings.Lines(document.Printable(n.Other)) {
		text.WriteString("    " + line)
	}
	data := []byte(text.String())
	stem := strings.TrimPrefix(strings.TrimSuffix(n.File, path.Ext(n.File)), MissionsDir)
	name := fmt.Sprintf("%s/%s-%.4x.md", ConflictsDir, document.Slug(stem, 120), sha256.Sum256(data))
	return gitrepo.Change{Path: name, Data: data}
}
