package report

import (
	"path"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// ErrorNote makes the page that tells of one file's errors.
func ErrorNote(language i18n.Language, file string, errors document.Diagnostics) Page {
	page := Page{
		Language: language,
		Title:    language.Sprintf("Errors in %s", path.Base(file)),
		Notice: language.Sprintf(
			"The file is not committed until it is mended. This note then goes away by itself, and git ignores it."),
	}
	for _, d := range errors {
		section := Section{
			Title:      language.Sprintf("Line %d, column %d", d.Line, d.Column),
			Paragraphs: []string{d.Message.In(language)},
		}
		if d.Hint != "" {
			section.Paragraphs = append(section.Paragraphs, language.Sprintf("To mend it: %s", d.Hint))
		}
		page.Sections = append(page.Sections, section)
	}
	return page
}
