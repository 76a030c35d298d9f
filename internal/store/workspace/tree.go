package workspace

import (
	"errors"
	"maps"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

// A Tree is a commit with some changes on top: a workspace that is not checked out anywhere.
type Tree struct {
	Repo    *gitrepo.Repo
	Commit  gitrepo.ID
	Changes map[string]gitrepo.Change
}

// List returns the files under a path.
func (t Tree) List(under string, keep func(file string) bool) (map[string]gitrepo.Change, error) {
	committed, err := t.Repo.Diff("", t.Commit, under)
	files := map[string]gitrepo.Change{}
	for _, d := range committed {
		if keep(d.Path) {
			files[d.Path] = gitrepo.Change{Path: d.Path, Entry: d.After}
		}
	}
	return t.Overlay(files, keep), err
}

// Overlay applies the tree's changes to a list of its commit's files, and returns that list.
func (t Tree) Overlay(files map[string]gitrepo.Change, keep func(file string) bool) map[string]gitrepo.Change {
	for file, change := range t.Changes {
		if !keep(file) {
			continue
		}
		files[file] = change
		if change.Data == nil && change.ID == "" {
			delete(files, file)
		}
	}
	return files
}

// Read returns a file of the tree, or why it is not read.
func (t Tree) Read(file gitrepo.Change) (Source, error) {
	if file.Data != nil || file.ID == "" {
		return Source{Data: file.Data}, nil
	}
	if !file.IsFile() {
		return Source{Problems: document.Diagnostics{notRegular()}}, nil
	}
	data, err := t.Repo.Blob(file.ID)
	if errors.Is(err, gitrepo.ErrTooLarge) {
		return Source{Problems: document.Diagnostics{document.TooLarge()}}, nil
	}
	return Source{Data: data}, err
}

// Catalog reads every kind of file. An invalid one has no stand-in.
func (t Tree) Catalog() (*Catalog, error) {
	c := &Catalog{}
	for _, kind := range Kinds {
		files := map[string]gitrepo.Change{}
		for _, dir := range kind.dirs {
			found, err := t.List(dir, kind.Matches)
			if err != nil {
				return nil, err
			}
			maps.Copy(files, found)
		}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			source, err := t.Read(files[file])
			if err != nil {
				return nil, err
			}
			if source.Data != nil {
				source.Problems = kind.Add(c, file, source.Data)
			}
			source.Problems = source.Problems.In(file)
			c.Files = append(c.Files, &CatalogFile{Path: file, Kind: kind, Source: source})
		}
		if kind == Configs && len(files) == 0 {
			c.Skipped = document.Diagnostics{document.Top.Error("missing-file", "the config is missing",
				"a workspace needs it: bring it back")}.In(config.Path)
		}
	}
	c.finish(Kinds)
	return c, nil
}
