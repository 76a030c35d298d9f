package workspace

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// linkedName returns the path in a mission's folder that a link names. A file that is known by its name alone is the
// one nearest the top or, if it has been deleted, the one in the last commit.
func (w *Workspace) linkedName(head gitrepo.ID, dir, link string) (string, error) {
	name, anywhere := strings.CutPrefix(link, document.InAnyFolder)
	if !anywhere {
		return link, nil
	}
	folders := []string{"."}
	for i := 0; i < len(folders); i++ {
		if a := w.findAttachment(dir, path.Join(folders[i], name)); a.info != nil {
			return a.Name, nil
		}
		entries, _ := os.ReadDir(w.Abs(path.Join(dir, folders[i]))) // a folder that cannot be read has nothing to give
		for _, entry := range entries {
			folder := path.Join(folders[i], entry.Name())
			if entry.IsDir() && !IsScratch(entry.Name()) && !w.holdsMission(path.Join(dir, folder)) {
				folders = append(folders, folder)
			}
		}
	}
	committed, err := w.Repo.Diff("", head, dir)
	for _, file := range committed {
		inFolder := strings.TrimPrefix(file.Path, dir+"/")
		if sameName(path.Base(inFolder), name) && w.findAttachment(dir, inFolder).info == nil {
			return inFolder, err
		}
	}
	return name, err
}

func sameName(a, b string) bool { return norm.NFC.String(a) == norm.NFC.String(b) }

// attachmentExtensions are those of documents and media. A link to any other kind of file may be about the code, or
// about a note elsewhere in a vault.
var attachmentExtensions = strings.Fields(`.pdf .doc .docx .odt .rtf .xls .xlsx .ods .csv .ppt .pptx .odp .zip
	.png .jpg .jpeg .gif .svg .webp .heic .bmp .mp3 .m4a .wav .mp4 .mov .webm`)

// BrokenLinks warns of a mission's links to documents and media that are not among the attachments found for them.
// text gives the mission's file, in which the warnings are placed.
func (w *Workspace) BrokenLinks(
	links []string, found []Attachment, text func() []byte,
) (warnings document.Diagnostics) {
	for _, link := range links {
		name, anywhere := strings.CutPrefix(link, document.InAnyFolder)
		isLinked := func(a Attachment) bool {
			return sameName(a.Name, name) || anywhere && sameName(path.Base(a.Name), name)
		}
		if !slices.Contains(attachmentExtensions, strings.ToLower(path.Ext(name))) || slices.ContainsFunc(found, isLinked) {
			continue
		}
		if _, err := os.Lstat(w.Abs(name)); err == nil && !anywhere {
			continue // the link is to one of the project's own files
		}
		warnings = append(warnings, document.FindLink(text(), name).Warning("broken-link",
			i18n.Textf("the text links to %s, which is not in the mission's folder", document.Quote(name)),
			"put the file there, or correct the link"))
	}
	return warnings
}
