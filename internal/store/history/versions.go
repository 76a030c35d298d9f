package history

import (
	"context"
	"errors"
	"iter"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A History reads the missions of a repository as they were. It is not safe for concurrent use.
type History struct {
	repo     *gitrepo.Repo
	calendar document.Calendar
	// parsed spares the second parse of each version: a walk meets it as one commit's result and as the next one's start.
	parsed map[version]*mission.File
	size   int
	// index may be nil.
	index *PathIndex
	// ahead has the versions that a walk of all missions is about to meet. An invalid one is empty.
	ahead map[version]codec.Encoded[mission.Mission]
	// current has the versions that Reuse was given.
	current map[version]*mission.Mission
}

type version struct {
	path string
	blob gitrepo.ID
}

// maxParsed bounds the bytes of the files that are kept parsed.
const maxParsed = 4 << 20

// New reads with the calendar that is in force now.
func New(repo *gitrepo.Repo, calendar document.Calendar) *History {
	return &History{repo: repo, calendar: calendar, parsed: map[version]*mission.File{}}
}

// File parses one version. It is nil if there is no blob, or if the version is invalid.
func (h *History) File(path string, blob gitrepo.ID) (*mission.File, error) {
	if f, ok := h.parsed[version{path, blob}]; ok || blob == "" {
		return f, nil
	}
	data, err := h.repo.Content(path, blob)
	if err != nil && !errors.Is(err, gitrepo.ErrTooLarge) {
		return nil, err
	}
	h.size += len(data)
	if h.size > maxParsed {
		clear(h.parsed)
		h.size = len(data)
	}
	f, _ := workspace.ParseMission(path, data, h.calendar)
	h.parsed[version{path, blob}] = f
	return f, nil
}

// Mission is File for those who need no text.
func (h *History) Mission(path string, blob gitrepo.ID) (*mission.Mission, error) {
	if m := h.current[version{path, blob}]; m != nil {
		return m, nil
	}
	if packed := h.ahead[version{path, blob}]; packed != "" {
		return packed.Decode(), nil
	}
	f, err := h.File(path, blob)
	if f == nil {
		return nil, err
	}
	return f.Mission, nil
}

// lastValidMission is LastValid for those who need no text.
func (h *History) lastValidMission(
	ctx context.Context, commit gitrepo.ID, path string, blob gitrepo.ID,
) (*mission.Mission, error) {
	if m, err := h.Mission(path, blob); m != nil || err != nil {
		return m, err
	}
	f, err := h.LastValid(ctx, commit, path, blob)
	if f == nil {
		return nil, err
	}
	return f.Mission, nil
}

// A Version is a valid state of a mission's file, and the commit that made it.
type Version struct {
	*mission.File
	Commit, Blob gitrepo.ID
	Author       gitrepo.Identity
	Trailers     Trailers
	// Merge is set when the commit joins two branches.
	Merge bool
}

// ByHand reports whether a person wrote the version, as opposed to a command, a rule or a merge.
func (v Version) ByHand() bool {
	return !v.Merge && (v.Trailers[Event] == "" || v.Trailers[Via] == ViaEditor)
}

// maxVersions bounds a walk for one version.
const maxVersions = 5000

// versions yields a file's valid versions from a commit back to its creation.
func (h *History) versions(ctx context.Context, from gitrepo.ID, path string) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		seen := 0
		for rev, err := range h.repo.Log(ctx, from, path) {
			var f *mission.File
			if err == nil && len(rev.Files) > 0 {
				seen++
				if rev.Files[0].After == "" || seen > maxVersions {
					return
				}
				f, err = h.File(path, rev.Files[0].After)
			}
			if (f != nil || err != nil) && !yield(Version{File: f, Commit: rev.ID}, err) || err != nil {
				return
			}
		}
	}
}

// LastValid returns the version that is in force for a file whose blob at a commit is given. It is nil if none is
// valid.
func (h *History) LastValid(
	ctx context.Context, commit gitrepo.ID, path string, blob gitrepo.ID,
) (*mission.File, error) {
	if f, err := h.File(path, blob); f != nil || err != nil || blob == "" {
		return f, err
	}
	for v, err := range h.versions(ctx, commit, path) {
		return v.File, err
	}
	return nil, nil
}

// Before returns the last version that had other states or other subtasks than m. It is nil if m was born so.
func (h *History) Before(
	ctx context.Context, from gitrepo.ID, path string, m *mission.Mission,
) (*mission.Mission, error) {
	for v, err := range h.versions(ctx, from, path) {
		if err != nil {
			return nil, err
		}
		if len(mission.Transitions(v.Mission, m)) > 0 || mission.Reshaped(v.Mission, m) {
			return v.Mission, nil
		}
	}
	return nil, nil
}
