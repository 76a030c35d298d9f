package web

import (
	"bytes"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/workspace"
)

// maxShownText is the size past which a text file is only offered for download.
const maxShownText = 1 << 20

// A fileLink leads to a file in a mission's folder.
type fileLink struct{ Name, Link string }

func linkToFile(id mission.ID, name string) fileLink {
	return fileLink{name, link(id) + "/files/" + (&url.URL{Path: name}).EscapedPath()}
}

// A folder is where a mission's texts are, which gives their relative links a meaning. The zero value has nothing.
type folder struct {
	Files []fileLink
	// Dir is that of the text itself, from the mission's folder.
	Dir string
	// missionAt returns the page of the mission whose file or folder is at a path from this one's, or "".
	missionAt func(relative string) string
}

func (f *frame) folder(it *state.Item) (folder, error) {
	if it == nil {
		return folder{}, nil
	}
	found := folder{missionAt: func(relative string) string {
		target := strings.TrimSuffix(path.Join(path.Dir(it.Path), relative), "/"+workspace.MissionFile)
		if other, _ := f.Item(path.Base(target)); other != nil && path.Dir(other.Path) == target {
			return link(other.ID())
		}
		return ""
	}}
	files, err := f.Files(f.ctx(), it)
	for _, file := range files {
		found.Files = append(found.Files, linkToFile(it.ID(), file.Name))
	}
	return found, err
}

// pageOf returns the page that shows what a relative link names, or "".
func (in folder) pageOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "" || u.Host != "" || u.Path == "" || path.IsAbs(u.Path) || in.missionAt == nil {
		return ""
	}
	name := path.Join(in.Dir, u.Path)
	for _, file := range in.Files {
		if norm.NFC.String(file.Name) == norm.NFC.String(name) {
			return file.Link
		}
	}
	return in.missionAt(name)
}

type filePage struct {
	Heading missionHeader
	Folder  folder
	// Download is the address of the file's bytes.
	Name, Download  string
	Text            string
	Markdown, Image bool
}

// imageType is the media type of a picture that can hold no script, and "" for any other content.
func imageType(data []byte) string {
	if kind := http.DetectContentType(data); slices.Contains(
		[]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return kind
	}
	return ""
}

func fileDetails(f *frame) (p filePage, err error) {
	var it *state.Item
	p.Heading, it, err = f.missionHeader("file")
	if err != nil {
		return p, err
	}
	p.Name = f.request.PathValue("name")
	data, err := f.readFile()
	if err != nil {
		return p, err
	}
	f.Title = p.Name
	p.Download = strings.Replace(linkToFile(p.Heading.ID, p.Name).Link, "/files/", "/raw/", 1)
	p.Image = imageType(data) != ""
	if !p.Image && len(data) <= maxShownText {
		text, _ := document.Decode(data) // what is not text is offered for download
		p.Text = httpserver.MaskToken(f.request, document.Printable(text))
	}
	p.Markdown = slices.Contains([]string{".md", ".markdown"}, strings.ToLower(path.Ext(p.Name)))
	p.Folder, err = f.folder(it)
	p.Folder.Dir = path.Dir(p.Name)
	return p, err
}

func (f *frame) readFile() ([]byte, error) {
	it, err := f.Item(f.request.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return f.ReadFile(f.ctx(), it, f.request.PathValue("name"))
}

// serveFile sends a file's bytes. All but a picture is a download, so that no page of someone's runs as the dashboard.
func (d *Dashboard) serveFile(w http.ResponseWriter, r *http.Request) {
	f, err := d.frame(r)
	var data []byte
	if err == nil {
		data, err = f.readFile()
	}
	if err != nil {
		renderError(w, f, err)
		return
	}
	kind, disposition := imageType(data), "inline"
	if kind == "" {
		kind, disposition = "application/octet-stream", "attachment"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition",
		mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(r.PathValue("name"))}))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}
