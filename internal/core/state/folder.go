package state

import (
	"bytes"
	"context"
	"os"
	"path"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/store/workspace"
)

// findCopies finds the new missions that are copies of a committed one, by their record or by their messages. Each is
// then in force without the original's past.
func (s loader) findCopies() {
	var originals *originals
	for _, it := range s.Items {
		if it.Committed != "" || it.Origin != nil || it.Current == nil {
			continue
		}
		messages := s.namesIn(workspace.MessagesDirOf(it.Path))
		if !it.Current.HasPast() && len(messages) == 0 {
			continue
		}
		if originals == nil {
			originals = s.indexOriginals()
		}
		candidates := originals.byCreation[it.Current.CreatedAt.Unix()]
		if i := slices.IndexFunc(candidates, func(c *Item) bool { return it.Current.SharesPast(c.Current) }); i >= 0 {
			it.CopyOf = candidates[i]
		}
		for _, name := range messages {
			other := originals.byMessage[name]
			if other != nil && s.sameFile(it, other, workspace.MessagesDirName+"/"+name) != nil {
				it.CopyOf = other
				break
			}
		}
		if it.CopyOf != nil && it.Current.HasPast() {
			it.Current = it.Current.Fresh(it.CopyOf.Current)
			s.Board.Put(it.ID(), it.Current)
		}
	}
}

// originals indexes the committed missions by the second of their creation, and by the names of their messages.
type originals struct {
	byCreation map[int64][]*Item
	byMessage  map[string]*Item
}

func (s loader) indexOriginals() *originals {
	index := &originals{map[int64][]*Item{}, map[string]*Item{}}
	for _, it := range s.Items {
		if it.Committed == "" || it.Current == nil {
			continue
		}
		created := it.Current.CreatedAt.Unix()
		index.byCreation[created] = append(index.byCreation[created], it)
		for _, name := range s.namesIn(workspace.MessagesDirOf(it.Path)) {
			index.byMessage[name] = it
		}
	}
	return index
}

func (s *View) namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(s.Workspace.Abs(dir)) // most missions have no such folder
	for _, e := range entries {
		if !workspace.IsScratch(e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

// sameFile returns the content of a file that two missions both have in their folders, or nil if it differs.
func (s *View) sameFile(a, b *Item, name string) []byte {
	data := s.Workspace.ReadFile(path.Join(path.Dir(a.Path), name)).Data
	if !bytes.Equal(data, s.Workspace.ReadFile(path.Join(path.Dir(b.Path), name)).Data) || len(data) == 0 {
		return nil
	}
	return data
}

// InheritedFiles returns, by path, a copy's messages, long results and report that the original has too, byte for byte.
func (s *View) InheritedFiles(it *Item) map[string][]byte {
	dir := path.Dir(it.Path)
	names := []string{workspace.SummaryFile}
	for _, side := range []string{workspace.MessagesDirName, workspace.DeliveriesDirName} {
		for _, name := range s.namesIn(dir + "/" + side) {
			names = append(names, side+"/"+name)
		}
	}
	files := map[string][]byte{}
	for _, name := range names {
		if data := s.sameFile(it, it.CopyOf, name); data != nil && !slices.Contains(it.Current.LinkedFiles, name) {
			files[dir+"/"+name] = data
		}
	}
	return files
}

// Attachments lists the files in a mission's folder to which it links.
func (s *View) Attachments(ctx context.Context, it *Item) ([]workspace.Attachment, error) {
	if it == nil || it.Current == nil {
		return nil, nil
	}
	return s.Workspace.Attachments(ctx, s.Head.Commit, it.Path, it.Current.LinkedFiles)
}

// attachmentWarnings tells of the linked files that are left out or missing.
func (s *View) attachmentWarnings(it *Item) (warnings document.Diagnostics) {
	attachments, err := s.Attachments(context.Background(), it) // the pass that would commit them reports the error
	if err == nil && it.Current != nil && it.Current.State.Open() {
		warnings = s.Workspace.BrokenLinks(it.Current.LinkedFiles, attachments, func() []byte { return s.textOf(it) })
	}
	for _, a := range attachments {
		if a.Refused != nil && a.Committed == "" {
			warnings = append(warnings, *a.Refused)
		}
	}
	return warnings.In(it.Path)
}
