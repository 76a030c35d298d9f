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

// A PathIndex records in which ranges of commits each mission's folder changed, so that git need walk no others.
// Its ranges are oldest first, and are stored in fields of a fixed size, which need no decoding.
type PathIndex struct {
	head gitrepo.ID
	// tips has the newest commit of each range. Each of the records is a folder's hash and a range's number.
	tips, records string
	// spans has the ranges of more than one commit.
	spans []commitRange
}

// A commitRange is one commit on a line of history, or all the commits from a fork to its merge.
type commitRange struct {
	tip gitrepo.ID
	// span is the range as "git log" takes it, if it is more than one commit.
	span gitrepo.ID
	// folders has the hash of each folder that changed. A collision only costs one more commit to read.
	folders string
}

const hashSize, recordSize = 4, 8

func folderHash(folder string) string {
	return string(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(folder))))
}

func (t *PathIndex) size() int { return len(t.tips) / max(len(t.head), 1) }

func (t *PathIndex) tip(n int) gitrepo.ID { return gitrepo.ID(t.tips[n*len(t.head):][:len(t.head)]) }

// numberAt reads the record at an offset of records.
func (t *PathIndex) numberAt(at int) int {
	return int(binary.BigEndian.Uint32([]byte(t.records[at+hashSize : at+recordSize])))
}

// Pack encodes or decodes the index, for the cache.
func (t *PathIndex) Pack(p *codec.Codec) {
	codec.String(p, &t.head)
	codec.String(p, &t.tips)
	codec.String(p, &t.records)
	codec.Slice(p, &t.spans, func(p *codec.Codec, s *commitRange) {
		codec.String(p, &s.tip)
		codec.String(p, &s.span)
	})
}

// UsePathIndex updates an index to a commit, and makes the logs of one mission from that commit use it.
// It calls progress for each commit that it reads.
func (h *History) UsePathIndex(ctx context.Context, t *PathIndex, head gitrepo.ID, progress func(read int)) error {
	if t.head != head {
		base, after := h.repo.CommonDominator(ctx, t.head, head)
		newer, err := h.ranges(ctx, base, head, progress)
		if err != nil {
			return err
		}
		t.drop(func(tip gitrepo.ID) bool { return base == "" || after[tip] })
		t.add(head, newer)
	}
	h.index = t
	return nil
}

func (t *PathIndex) drop(newest func(tip gitrepo.ID) bool) {
	n := t.size()
	for n > 0 && newest(t.tip(n-1)) {
		n--
	}
	for t.records != "" && t.numberAt(len(t.records)-recordSize) >= n {
		t.records = t.records[:len(t.records)-recordSize]
	}
	t.tips = t.tips[:n*len(t.head)]
	t.spans = slices.DeleteFunc(t.spans, func(s commitRange) bool { return newest(s.tip) })
}

func (t *PathIndex) add(head gitrepo.ID, ranges []commitRange) {
	var tips, records []byte
	for i, s := range ranges {
		for at := 0; at < len(s.folders); at += hashSize {
			records = binary.BigEndian.AppendUint32(append(records, s.folders[at:at+hashSize]...), uint32(t.size()+i))
		}
		tips = append(tips, s.tip...)
		if s.span != "" {
			t.spans = append(t.spans, s)
		}
	}
	t.head, t.tips, t.records = head, t.tips+string(tips), t.records+string(records)
}

func (h *History) ranges(
	ctx context.Context, base, head gitrepo.ID, progress func(read int),
) (found []commitRange, _ error) {
	// ends are the commits that come next. The parent of a first commit is the empty one, which never comes.
	ends, tip, read := map[gitrepo.ID]bool{head: true}, head, 0
	var folders []byte
	for rev, err := range h.repo.LogAll(ctx, gitrepo.Since(base, head), workspace.MissionsDir) {
		if err != nil {
			return nil, err
		}
		read++
		progress(read)
		for _, file := range rev.Files {
			folder := path.Dir(file.Path)
			folders = append(folders, folderHash(folder)...)
			if path.Base(folder) == workspace.MessagesDirName {
				folders = append(folders, folderHash(path.Dir(folder))...)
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
		if s := (commitRange{tip: tip, folders: string(folders)}); len(folders) > 0 {
			if tip != rev.ID || len(rev.Parents) > 1 {
				s.span = gitrepo.Since(next, tip)
			}
			found = append(found, s)
		}
		tip, folders = next, folders[:0]
	}
	slices.Reverse(found)
	return found, nil
}

const (
	// maxSpans is how many ranges are asked for one by one, before a walk of the whole history is the quicker way.
	maxSpans = 40
	// maxNamed is how many commits fit a command line on every system.
	maxNamed = 400
)

// folderLog is the log of a mission's folder from a commit. child, if known, is a commit whose only parent that is.
func (h *History) folderLog(
	ctx context.Context, from, child gitrepo.ID, folder string,
) iter.Seq2[gitrepo.Revision, error] {
	ranges, ok := h.index.of(from, child, folder)
	if !ok {
		return h.repo.Log(ctx, from, folder)
	}
	return func(yield func(gitrepo.Revision, error) bool) {
		for rest := ranges; len(rest) > 0; {
			var single []gitrepo.ID
			for ; len(rest) > 0 && rest[0].span == "" && len(single) < maxNamed; rest = rest[1:] {
				single = append(single, rest[0].tip)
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

// of lists the ranges in which a folder changed, newest first, if the index covers the commit.
func (t *PathIndex) of(from, child gitrepo.ID, folder string) (found []commitRange, ok bool) {
	if t == nil {
		return nil, false
	}
	end := t.size()
	spanOf := func(tip gitrepo.ID) int {
		return slices.IndexFunc(t.spans, func(s commitRange) bool { return s.tip == tip })
	}
	if from != t.head {
		for end--; end >= 0 && t.tip(end) != child; {
			end--
		}
		if end < 0 || spanOf(child) >= 0 {
			return nil, false
		}
	}
	wanted, spans := folderHash(folder), 0
	for at := len(t.records) - recordSize; at >= 0; at -= recordSize {
		if t.records[at:at+hashSize] != wanted || t.numberAt(at) >= end {
			continue
		}
		end = t.numberAt(at)
		s := commitRange{tip: t.tip(end)}
		if i := spanOf(s.tip); i >= 0 {
			s, spans = t.spans[i], spans+1
		}
		found = append(found, s)
	}
	return found, spans <= maxSpans
}
