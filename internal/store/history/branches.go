package history

import (
	"context"
	"iter"

	"control-mision/internal/store/gitrepo"
)

// AllVersions yields a file's valid versions in the commits of head that start lacks, on both sides of every merge.
func (h *History) AllVersions(ctx context.Context, start, head gitrepo.ID, path string) iter.Seq2[Version, error] {
	return h.versionsIn(h.repo.LogFile(ctx, start, head, path), path)
}

func (h *History) versionsIn(log iter.Seq2[gitrepo.Revision, error], path string) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		seen := 0
		for rev, err := range log {
			var v Version
			if err == nil {
				v, err = h.versionAt(rev, path)
			}
			if err != nil {
				yield(Version{}, err)
				return
			}
			seen++
			if seen > maxVersions || v.File != nil && !yield(v, nil) {
				return
			}
		}
	}
}

// versionAt has no file if the commit has none at the path, or an invalid one.
func (h *History) versionAt(rev gitrepo.Revision, path string) (Version, error) {
	v := Version{Commit: rev.ID, Author: rev.Author, Trailers: ParseTrailers(rev.Message), Merge: len(rev.Parents) > 1}
	for _, file := range rev.Files {
		if file.Path == path {
			v.Blob = file.After
		}
	}
	if v.Merge && v.Blob == "" { // one that takes a side's version lists no file
		entry, err := h.repo.Find(rev.ID, path)
		if err != nil {
			return v, err
		}
		v.Blob = entry.ID
	}
	var err error
	v.File, err = h.File(path, v.Blob)
	return v, err
}

// A VersionIndex gives the versions of many files in a folder from one walk of the history.
type VersionIndex struct {
	history *History
	commits gitrepo.ID
	dir     string
	// byPath is nil until the walk is made.
	byPath map[string][]gitrepo.Revision
}

// NewVersionIndex reads nothing yet.
func (h *History) NewVersionIndex(commits gitrepo.ID, dir string) *VersionIndex {
	return &VersionIndex{history: h, commits: commits, dir: dir}
}

// Versions is AllVersions without the merges that took one side's version as it was.
func (x *VersionIndex) Versions(ctx context.Context, path string) iter.Seq2[Version, error] {
	log := func(yield func(gitrepo.Revision, error) bool) {
		if err := x.read(ctx); err != nil {
			yield(gitrepo.Revision{}, err)
			return
		}
		for _, rev := range x.byPath[path] {
			if !yield(rev, nil) {
				return
			}
		}
	}
	return x.history.versionsIn(log, path)
}

func (x *VersionIndex) read(ctx context.Context) error {
	if x.byPath != nil {
		return nil
	}
	byPath := map[string][]gitrepo.Revision{}
	for rev, err := range x.history.repo.LogBranches(ctx, x.commits, x.dir) {
		if err != nil {
			return err
		}
		for i, file := range rev.Files {
			own := rev
			own.Files = rev.Files[i : i+1]
			byPath[file.Path] = append(byPath[file.Path], own)
		}
	}
	x.byPath = byPath
	return nil
}
