package gitrepo

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stagedIndex is beside the real one, where a split index looks for its shared part.
// It is named for this process, as the git of one that was killed may still be writing its own.
func (r *Repo) stagedIndex() string { return r.indexPath() + stagedMark + strconv.Itoa(os.Getpid()) }

const stagedMark = ".mision-"

// stageIndex makes a copy of the index with only these entries changed. What a person staged stays as it is.
func (r *Repo) stageIndex(ctx context.Context, entries []indexEntry) error {
	if err := errors.Join(remove(r.stagedIndex()), remove(r.stagedIndex()+".lock")); err != nil {
		return failed("copy git's index", err)
	}
	// git replaces the file whole, so a link serves as a copy, and keeps the time by which git spots racy entries.
	if exists(r.indexPath()) && os.Link(r.indexPath(), r.stagedIndex()) != nil {
		if err := copyFile(r.indexPath(), r.stagedIndex()); err != nil {
			return failed("copy git's index", err)
		}
	}
	var input bytes.Buffer
	for _, e := range entries {
		// The removal also clears the stages of a conflict.
		fmt.Fprintf(&input, "0 %s\t%s\x00", r.noObject(), e.Path)
		if e.ID != "" {
			fmt.Fprintf(&input, "%s %s\t%s\x00", e.Mode, e.ID, e.Path)
		}
	}
	_, err := call{
		args:  []string{"update-index", "--add", "--replace", "-z", "--index-info"},
		stdin: append([]byte{}, input.Bytes()...), env: []string{"GIT_INDEX_FILE=" + r.stagedIndex()},
	}.run(ctx, r.Root)
	return err
}

func (r *Repo) noObject() ID { return ID(bytes.Repeat([]byte("0"), 2*r.objects.hasher().Size())) }

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(createExclusive(to, data, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func (r *Repo) placeIndex() error {
	if !exists(r.stagedIndex()) { // an empty commit, with no index yet
		return nil
	}
	f, err := os.OpenFile(r.stagedIndex(), os.O_WRONLY, 0)
	if err == nil {
		err = writeAndSync(f, nil)
	}
	if err == nil {
		err = os.Rename(r.stagedIndex(), r.indexPath())
	}
	return failed("replace git's index", err)
}

// A fileStat is the ten numbers with which an index entry starts, in their order there.
type fileStat [10]uint32

const (
	statSize = 40
	// statMode is git's own view of the mode, which need not be the file system's.
	statMode = 6
)

// stampIndex gives the staged entries the stats of their working files, where those have the entries' content.
// git leaves them zero, and until something refreshes the whole index, its plumbing and a rebase take such files for edited.
func (r *Repo) stampIndex(ctx context.Context, content map[string][]byte) error {
	stats, left := map[string]fileStat{}, map[string]bool{}
	for file, data := range content {
		if stat, ok := statForIndex(r.abs(file)); data != nil && fileDigest(r.abs(file)) == digest(data) {
			left[file] = true
			if ok {
				stats[file] = stat
			}
		}
	}
	if err := r.writeStats(stats, left); err != nil || len(left) == 0 {
		return failed("write git's index", err)
	}
	// git does it too, as for a split index, but that doubles the cost of the index. Without it, the commit is as good.
	_, _ = call{
		args:  []string{"add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"},
		stdin: []byte(strings.Join(slices.Collect(maps.Keys(left)), "\x00")),
		env:   []string{"GIT_INDEX_FILE=" + r.stagedIndex(), "GIT_LITERAL_PATHSPECS=1"},
	}.run(ctx, r.Root)
	return nil
}

// writeStats changes nothing else in the index that git wrote. It takes from left the files that it finds.
func (r *Repo) writeStats(stats map[string]fileStat, left map[string]bool) error {
	if len(stats) == 0 {
		return nil
	}
	info, err := os.Stat(r.stagedIndex())
	if err != nil {
		return err
	}
	index, err := os.ReadFile(r.stagedIndex())
	if err != nil {
		return err
	}
	f, err := os.OpenFile(r.stagedIndex(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := r.objects.hasher()
	end := max(len(index)-sum.Size(), 0)
	for at, name := range indexEntries(index[:end], sum.Size()) {
		if stat, ok := stats[string(name)]; ok {
			delete(left, string(name))
			stat[statMode] = binary.BigEndian.Uint32(index[at+4*statMode:])
			for i, n := range stat {
				binary.BigEndian.PutUint32(index[at+4*i:], n)
			}
			if _, err := f.WriteAt(index[at:at+statSize], int64(at)); err != nil {
				return err
			}
		}
	}
	sum.Write(index[:end])
	if _, err := f.WriteAt(sum.Sum(nil), int64(end)); err != nil {
		return err
	}
	// git reads again the files that are no older than its index, so the index must not grow younger.
	return os.Chtimes(r.stagedIndex(), time.Time{}, info.ModTime())
}

// indexEntries yields each entry's offset and path, by gitformat-index(5). It stops at what it does not know.
func indexEntries(index []byte, hashSize int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		const header, extended = 12, 0x40
		if len(index) < header || !slices.Contains([]uint32{2, 3, 4}, binary.BigEndian.Uint32(index[4:])) {
			return
		}
		var name []byte
		at, compressed := header, index[7] == 4
		for range binary.BigEndian.Uint32(index[8:]) {
			from := at + statSize + hashSize + 2
			if from <= len(index) && index[from-2]&extended != 0 {
				from += 2
			}
			dropped := len(name)
			if compressed { // a path is told as how much of the last one to drop, and what to add
				for dropped = 0; from < len(index) && index[from] >= 0x80; from++ {
					dropped = (dropped + int(index[from]&0x7f) + 1) << 7
				}
				from++
				if from <= len(index) {
					dropped += int(index[from-1])
				}
			}
			size := bytes.IndexByte(index[min(from, len(index)):], 0)
			if size < 0 || dropped < 0 || dropped > len(name) {
				return
			}
			name = append(name[:len(name)-dropped], index[from:from+size]...)
			if !yield(at, name) {
				return
			}
			if compressed {
				at = from + size + 1
			} else {
				at += (from + size - at + 8) &^ 7
			}
		}
	}
}
