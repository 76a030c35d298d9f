package history

import (
	"context"
	"iter"

	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// maxAhead is how many commits are parsed at once. A walk starts with one, as its reader may want no more.
const maxAhead = 512

// readAhead passes a log on, having parsed on every core the versions that the next commits need. It calls needs for
// each commit, in order.
func (h *History) readAhead(
	log iter.Seq2[gitrepo.Revision, error], needs func(gitrepo.Revision) []gitrepo.FileChange,
) iter.Seq2[gitrepo.Revision, error] {
	return func(yield func(gitrepo.Revision, error) bool) {
		defer func() { h.ahead = nil }()
		var batch []gitrepo.Revision
		flush := func() bool {
			var files []gitrepo.FileChange
			for _, rev := range batch {
				files = append(files, needs(rev)...)
			}
			h.parseAll(files)
			for _, rev := range batch {
				if !yield(rev, nil) {
					return false
				}
			}
			// What a commit started from is kept, since an older one made it.
			for _, file := range files {
				delete(h.ahead, version{file.Path, file.After})
			}
			batch = nil
			return true
		}
		size := 1
		for rev, err := range log {
			if err != nil {
				_ = flush() && yield(rev, err)
				return
			}
			batch = append(batch, rev)
			if len(batch) == size {
				size = min(2*size, maxAhead)
				if !flush() {
					return
				}
			}
		}
		flush()
	}
}

// parseAll leaves what it cannot read to the walk, which says why.
func (h *History) parseAll(files []gitrepo.FileChange) {
	if h.ahead == nil {
		h.ahead = map[version]codec.Encoded[mission.Mission]{}
	}
	var wanted []version
	for _, file := range files {
		if _, ok := workspace.MissionID(file.Path); !ok {
			continue
		}
		for _, blob := range append([]gitrepo.ID{file.After}, file.Before...) {
			v := version{file.Path, blob}
			if _, listed := h.ahead[v]; !listed && blob != "" && h.current[v] == nil {
				h.ahead[v], wanted = "", append(wanted, v)
			}
		}
	}
	packed := make([]codec.Encoded[mission.Mission], len(wanted))
	parallel.For(len(wanted), func(i int) {
		if data, err := h.repo.Content(wanted[i].path, wanted[i].blob); err == nil {
			if f, _ := workspace.ParseMission(wanted[i].path, data, h.calendar); f != nil {
				packed[i] = codec.Encode(f.Mission)
			}
		}
	})
	for i, v := range wanted {
		h.ahead[v] = packed[i]
	}
}

// Changed calls a function for each mission file that differs between two commits, with the version in force at the
// second, or nil.
func (h *History) Changed(ctx context.Context, from, to gitrepo.ID, visit func(path string, m *mission.Mission)) error {
	differences, err := h.repo.Diff(from, to, workspace.MissionsDir)
	var files []gitrepo.FileChange
	for _, d := range differences {
		if !d.After.IsFile() {
			d.After.ID = ""
		}
		if _, ok := workspace.MissionID(d.Path); ok {
			files = append(files, gitrepo.FileChange{Path: d.Path, After: d.After.ID})
		}
	}
	defer func() { h.ahead = nil }()
	h.parseAll(files)
	for _, file := range files {
		m, err := h.lastValidMission(ctx, to, file.Path, file.After)
		if err != nil {
			return err
		}
		visit(file.Path, m)
	}
	return err
}

// Reuse spares a walk the parse of the versions that a scan of the files has already.
func (h *History) Reuse(scan *workspace.Scan) {
	h.current = make(map[version]*mission.Mission, len(scan.Entries))
	for _, e := range scan.Entries {
		if !e.Dirty() {
			h.current[version{e.Path, e.Blob}] = e.Mission
		}
	}
}
