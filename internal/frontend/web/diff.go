package web

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/live"
	"control-mision/internal/store/gitrepo"
)

// How much of a diff a page has. The rest is behind links, so a page takes about the same time however large the diff is.
const (
	filesPerPage = 100
	// A list of files has the lines of those that change at most linesPerFile, until they come to linesPerPage.
	linesPerFile, linesPerPage = 500, 2000
	// A list of files cuts longer lines. A file's own page has them whole.
	maxLineWidth = 1000
)

// A diffView is one page of a diff: of its files or, if Single is set, of the lines of one.
type diffView struct {
	// Key differs between two views that show something different.
	Key                   string
	Files                 []fileView
	Total, Added, Removed int
	Single                bool
	// All is the address of the list of files.
	All   string
	Pages pager
}

// A fileView is a file in a diff.
type fileView struct {
	gitrepo.FileDiff
	// Anchor is its element's id, and Link the address of its own page.
	Anchor, Link string
	Lines        []gitrepo.DiffLine
	// Test is set for an existing test, or a file that defines a check.
	Test bool
	// Folded is set when its lines are left out, and Cut when the ends of some are.
	Folded, Cut bool
}

func (f *frame) diffView(changes *live.Changes, work gitrepo.Range) (*diffView, error) {
	files, err := changes.Code.FileDiffs(f.ctx(), work)
	if err != nil {
		return nil, err
	}
	d := &diffView{
		Key:   checksum(fmt.Sprint(files, work.To, f.URL, f.Language)),
		Total: len(files), All: f.URLWith("file", "", "page", ""),
	}
	for _, file := range files {
		d.Added += file.Added
		d.Removed += file.Removed
	}
	asked := f.request.URL.Query().Get("file")
	if i := slices.IndexFunc(files, func(file gitrepo.FileDiff) bool { return file.Path == asked }); i >= 0 {
		files, d.Single = files[i:i+1], true
	} else {
		files, d.Pages = paginate(f, files, filesPerPage)
	}
	var unfolded []gitrepo.FileDiff
	left := linesPerPage
	for _, file := range files {
		changed := file.Added + file.Removed
		view := fileView{
			FileDiff: file, Anchor: "file-" + checksum(file.Path), Link: f.URLWith("file", file.Path, "page", ""),
			Test:   slices.Contains(changes.ChangedTests, file.Path) || slices.Contains(changes.ChangedTests, file.OldPath),
			Folded: !d.Single && changed > min(linesPerFile, left),
		}
		if !view.Folded && changed > 0 {
			unfolded = append(unfolded, file)
			left -= changed
		}
		d.Files = append(d.Files, view)
	}
	lines, err := changes.Code.DiffLines(f.ctx(), work, unfolded)
	for i := range d.Files {
		own := lines[d.Files[i].Path]
		if d.Single {
			own, d.Pages = paginate(f, own, linesPerPage)
		}
		d.Files[i].setLines(own, d.Single)
	}
	return d, err
}

// setLines makes visible what could hide or reorder code.
func (v *fileView) setLines(lines []gitrepo.DiffLine, whole bool) {
	for _, line := range lines {
		text := strings.TrimSuffix(line.Text, "\r")
		if !whole && len(text) > maxLineWidth {
			text, v.Cut = strings.ToValidUTF8(text[:maxLineWidth], "")+"…", true
		}
		line.Text = document.Printable(strings.ToValidUTF8(strings.ReplaceAll(text, "\r", "␍"), "\uFFFD"))
		v.Lines = append(v.Lines, line)
	}
}

func checksum(text string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(text))), 36)
}
