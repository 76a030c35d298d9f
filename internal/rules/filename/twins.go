package filename

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Folded is a name as macOS and Windows compare it: without case, and in one Unicode form.
func Folded(name string) string {
	for i := range len(name) {
		if name[i] >= 0x80 {
			return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
		}
	}
	return strings.ToLower(name)
}

// A Named is the path of a file, and the name by which the workspace knows it.
type Named struct{ Name, Path string }

// Collisions warns of each name that differs from an earlier one only by case or by Unicode form.
func Collisions(files []Named) (warnings document.Diagnostics) {
	// Of two twins, at least one is not its own folded form. Most workspaces have no such name.
	first := map[string]*Named{}
	for _, f := range files {
		if key := Folded(f.Name); key != f.Name {
			first[key] = nil
		}
	}
	if len(first) == 0 {
		return nil
	}
	for i, f := range files {
		key := Folded(f.Name)
		other, suspect := first[key]
		switch {
		case suspect && other == nil:
			first[key] = &files[i]
		case suspect && other.Name != f.Name:
			warnings = append(warnings, twinWarning(f, *other)...)
		}
	}
	return warnings
}

func twinWarning(f, other Named) document.Diagnostics {
	difference := i18n.Text("case")
	if norm.NFC.String(f.Name) == norm.NFC.String(other.Name) {
		difference = "Unicode form"
	}
	message := i18n.Textf("%s differs only by %s from the name of %s, and macOS or Windows would take them for one",
		document.Quote(f.Name), difference, other.Path)
	return document.Diagnostics{document.Top.Warning("twin-name", message, "rename one of the two")}.In(f.Path)
}
