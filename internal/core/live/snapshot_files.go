package live

import (
	"context"
	"os"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/store/workspace"
)

// Files lists the files in a mission's folder that may be shown: those that it links to, its long results and its report.
func (s *Snapshot) Files(ctx context.Context, it *state.Item) ([]workspace.Attachment, error) {
	if it == nil || it.Current == nil {
		return nil, nil
	}
	names := slices.Clone(it.Current.LinkedFiles)
	// Most missions have no file at all, and so need no look into git's tree of every mission.
	if s.live.HasFile(path.Join(path.Dir(it.Path), workspace.SummaryFile)) {
		names = append(names, workspace.SummaryFile)
	}
	results, _ := os.ReadDir(s.Workspace.Abs(path.Join(path.Dir(it.Path), workspace.DeliveriesDirName))) // most have none
	for _, result := range results {
		names = append(names, workspace.DeliveriesDirName+"/"+result.Name())
	}
	slices.Sort(names)
	files, err := s.Workspace.Attachments(ctx, s.Head.Commit, it.Path, slices.Compact(names))
	return slices.DeleteFunc(files, func(a workspace.Attachment) bool { return !a.Usable() }), err
}

// ReadFile reads one of a mission's Files.
func (s *Snapshot) ReadFile(ctx context.Context, it *state.Item, name string) ([]byte, error) {
	files, err := s.Files(ctx, it)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if norm.NFC.String(file.Name) == norm.NFC.String(name) {
			return s.Workspace.ReadAttachment(file)
		}
	}
	return nil, MissingError{i18n.Errorf("%s has no attached file %s", it.ID(), document.Quote(name))}
}
