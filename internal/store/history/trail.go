package history

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"path"
	"slices"

	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A PathIndex says in which stretches of a history each mission changed, so that git need walk no other.
// It has those in which any did, oldest first, in records of a fixed size, which need no decoding.
type PathIndex struct {
	head gitrepo.ID
	// tops has the newest commit of each. marks has, in their order, a folder's mark and a stretch's number.
	tops, marks string
	// spans has the stretches of more than one commit.
	spans []stretch
}

// A stretch is the commits between two waists of the history: one commit, or all from a fork to its merge.
type stretch struct {
	top gitrepo.ID
	// span is what a log takes for it, if it is more than one commit.
	span gitrepo.ID
	// folders has a mark for each that changed. One that is there by chance only costs a look.
	folders string
}

const markSize, recordSize = 4, 8

func mark(folder string) string {
	return string(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(folder))))
}

func (t *PathIndex) size() int { return len(t.tops) / max(len(t.head), 1) }

func (t *PathIndex) top(n int) gitrepo.ID { return gitrepo.ID(t.tops[n*len(t.head):][:len(t.head)]) }

// numberAt reads the record at an offset of marks.
func (t *PathIndex) numberAt(at int) int {
	return int(binary.BigEndian.Uint32([]byte(t.marks[at+markSize : at+recordSize])))
}

// Pack is for the cache.
func (t *PathIndex) Pack(p *codec.Codec) {
	codec.String(p, &t.head)
	codec.String(p, &t.tops)
	codec.String(p, &t.marks)
	codec.Slice(p, &t.spans, func(p *codec.Codec, s *stretch) {
		codec.String(p, &s.top)
		codec.String(p, &s.span)
	})
}

// UsePathIndex brings a trail to a commit, and has the logs of one mission from that commit go by it. It tells of each commit that it reads.
func (h *History) UsePathIndex(ctx context.Context, t *PathIndex, head gitrepo.ID, tell func(read int)) error {
	if t.head != head {
		waist, after := h.repo.CommonDominator(ctx, t.head, head)
		newer, err := h.stretches(ctx, waist, head, tell)
		if err != nil {
			return err
		}
		t.drop(func(top gitrepo.ID) bool { return waist == "" || after[top] })
		t.add(head, newer)
	}
	h.trail = t
	return nil
}

func (t *PathIndex) drop(newest func(top gitrepo.ID) bool) {
	n := t.size()
	for n > 0 && newest(t.top(n-1)) {
		n--
	}
	for t.marks != "" && t.numberAt(len(t.marks)-recordSize) >= n {
		t.marks = t.marks[:len(t.marks)-recordSize]
	}
	t.tops, t.spans = t.tops[:n*len(t.head)], slices.DeleteFunc(t.spans, func(s stretch) bool { return newest(s.top) })
}

func (t *PathIndex) add(head gitrepo.ID, stretches []stretch) {
	var tops, marks []byte
	for i, s := range stretches {
		for at := 0; at < len(s.folders); at += markSize {
			marks = binary.BigEndian.AppendUint32(append(marks, s.folders[at:at+markSize]...), uint32(t.size()+i))
		}
		tops = append(tops, s.top...)
		if s.span != "" {
			t.spans = append(t.spans, s)
		}
	}
	t.head, t.tops, t.marks = head, t.tops+string(tops), t.marks+string(marks)
}

func (h *History) stretches(
	ctx context.Context, waist, head gitrepo.ID, tell func(read int),
) (found []stretch, _ error) {
	// ends are the commits that come next. The parent of a first commit is the empty one, which never comes.
	ends, top, read := map[gitrepo.ID]bool{head: true}, head, 0
	var folders []byte
	for rev, err := range h.repo.LogAll(ctx, gitrepo.Since(waist, head), workspace.MissionsDir) {
		if err != nil {
			return nil, err
		}
		read++
		tell(read)
		for _, file := range rev.Files {
			folder := path.Dir(file.Path)
			folders = append(folders, mark(folder)...)
			if path.Base(folder) == workspace.MessagesDirName {
				folders = append(folders, mark(path.Dir(folder))...)
			}
		}
		delete(ends, rev.ID)
		next := gitrepo.ID("")
		for _, next = range rev.Parents {
			ends[next] = true
		}
		ends[next] = true
		if len(ends) > 1 {
			continue
		}
		if s := (stretch{top: top, folders: string(folders)}); len(folders) > 0 {
			if top != rev.ID || len(rev.Parents) > 1 {
				s.span = gitrepo.Since(next, top)
			}
			found = append(found, s)
		}
		top, folders = next, folders[:0]
	}
	slices.Reverse(found)
	return found, nil
}

const (
	// maxSpans is how many stretches are asked for one by one, before a walk of the whole history is the quicker way.
	maxSpans = 40
	// maxNamed is how many commits fit a command line on every system.
	maxNamed = 400
)

// folderLog is the log of a mission's folder from a commit. child, if known, is a commit whose only parent that is.
func (h *History) folderLog(
	ctx context.Context, from, child gitrepo.ID, folder string,
) iter.Seq2[gitrepo.Revision, error] {
	stretches, ok := h.trail.of(from, child, folder)
	if !ok {
		return h.repo.Log(ctx, from, folder)
	}
	return func(yield func(gitrepo.Revision, error) bool) {
		for rest := stretches; len(rest) > 0; {
			var single []gitrepo.ID
			for ; len(rest) > 0 && rest[0].span == "" && len(single) < maxNamed; rest = rest[1:] {
				single = append(single, rest[0].top)
			}
			var log iter.Seq2[gitrepo.Revision, error]
			if single != nil {
				log = h.repo.LogOf(ctx, single, folder)
			} else {
				log, rest = h.repo.Log(ctx, rest[0].span, folder), rest[1:]
			}
			for rev, err := range log {
				if !yield(rev, err) {
					return
				}
			}
		}
	}
}

// of lists the stretches in which a folder changed, newest first, if the trail knows.
func (t *PathIndex) of(from, child gitrepo.ID, folder string) (found []stretch, ok bool) {
	if t == nil {
		return nil, false
	}
	end, spanOf := t.size(), func(top gitrepo.ID) int {
		return slices.IndexFunc(t.spans, func(s stretch) bool { return s.top == top })
	}
	if from != t.head {
		for end--; end >= 0 && t.top(end) != child; {
			end--
		}
		if end < 0 || spanOf(child) >= 0 {
			return nil, false
		}
	}
	wanted, spans := mark(folder), 0
	for at := len(t.marks) - recordSize; at >= 0; at -= recordSize {
		if t.marks[at:at+markSize] != wanted || t.numberAt(at) >= end {
			continue
		}
		end = t.numberAt(at)
		s := stretch{top: t.top(end)}
		if i := spanOf(s.top); i >= 0 {
			s, spans = t.spans[i], spans+1
		}
		found = append(found, s)
	}
	return found, spans <= maxSpans
}
