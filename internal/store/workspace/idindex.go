package workspace

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
)

// An idIndex says where a commit has the mission with an id, in a time that does
// not grow with the workspace. It is a hash table on disk for one commit, and what has changed since.
type idIndex struct {
	// base is the table's commit, and head the one that recent leads to.
	base, head gitrepo.ID
	buckets    int
	recent     []committed
}

// committed is a mission's file in a commit. With no blob, it has been removed.
type committed struct {
	path string
	blob gitrepo.ID
}

const (
	idIndexCache = "register"
	idIndexTable = "register-table"
	// maxRecent is how many changes make a new table worth a scan.
	maxRecent = 1000
)

func (r *idIndex) pack(p *codec.Codec) {
	codec.String(p, &r.base)
	codec.String(p, &r.head)
	codec.Int(p, &r.buckets)
	codec.Slice(p, &r.recent, packCommitted)
}

func packCommitted(p *codec.Codec, c *committed) {
	codec.String(p, &c.path)
	codec.String(p, &c.blob)
}

func (r *idIndex) bucketOf(id mission.ID) int {
	return int(crc32.ChecksumIEEE([]byte(id)) % uint32(r.buckets))
}

// sum also fails for the bucket of another place, or of another commit's table.
func (r *idIndex) sum(bucket int, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(r.base))+uint32(bucket), crc32.IEEETable, data)
}

// A table starts with a slot for each bucket: its offset, its size and its sum.
const slotSize = 12

func (w *Workspace) saveIDIndex() {
	r := &idIndex{base: w.cache.head, head: w.cache.head, buckets: len(w.cache.entries)/32 + 1}
	buckets := make([][]committed, r.buckets)
	for _, e := range w.cache.entries {
		if i := r.bucketOf(e.ID()); e.Committed != "" {
			buckets[i] = append(buckets[i], committed{e.Path, e.Committed})
		}
	}
	var slots []byte
	p := &codec.Codec{}
	for i := range buckets {
		from := len(p.Bytes())
		codec.Slice(p, &buckets[i], packCommitted)
		for _, n := range []uint32{uint32(r.buckets*slotSize + from), uint32(len(p.Bytes()) - from),
			r.sum(i, p.Bytes()[from:])} {
			slots = binary.BigEndian.AppendUint32(slots, n)
		}
	}
	w.replace(idIndexTable, slots, p.Bytes())
	w.WriteCache(idIndexCache, build(), r.pack)
}

func (w *Workspace) readBucket(r *idIndex, id mission.ID) (files []committed, ok bool) {
	table, err := os.Open(filepath.Join(w.PrivateDir(), idIndexTable))
	if err != nil {
		return nil, false
	}
	defer table.Close()
	bucket, slot := r.bucketOf(id), make([]byte, slotSize)
	if _, err := table.ReadAt(slot, int64(bucket)*slotSize); err != nil {
		return nil, false
	}
	data := make([]byte, min(binary.BigEndian.Uint32(slot[4:]), 1<<20))
	if _, err := table.ReadAt(data, int64(binary.BigEndian.Uint32(slot))); err != nil ||
		r.sum(bucket, data) != binary.BigEndian.Uint32(slot[8:]) {
		return nil, false
	}
	p := codec.NewDecoder(string(data))
	codec.Slice(p, &files, packCommitted)
	return files, p.Complete()
}

func (w *Workspace) idIndexAt(head gitrepo.ID) (*idIndex, bool) {
	r := &idIndex{}
	if err := w.ReadCache(idIndexCache, build(), r.pack); err != nil {
		return nil, false
	}
	if r.head == head {
		return r, true
	}
	changes, err := w.Diff(r.head, head, MissionsDir)
	if err != nil || len(r.recent)+len(changes) > maxRecent {
		return nil, false
	}
	for _, change := range changes {
		if _, ok := MissionID(change.Path); ok {
			if !change.After.IsFile() {
				change.After.ID = ""
			}
			r.recent = append(r.recent, committed{change.Path, change.After.ID})
		}
	}
	r.head = head
	w.WriteCache(idIndexCache, build(), r.pack)
	return r, true
}

// CleanEntry returns the entry that a scan would give an id to, without a scan. It is nil unless the
// answer depends on no other file: the commit has the id once, and that file is valid and has not been edited.
func (w *Workspace) CleanEntry(head gitrepo.ID, calendar document.Calendar, id mission.ID) *Entry {
	var files []committed
	r, ok := w.idIndexAt(head)
	if ok {
		files, ok = w.readBucket(r, id)
	}
	if !ok {
		w.wantsIDIndex = true
		return nil
	}
	var own []committed
	for _, file := range slices.Concat(files, r.recent) {
		if folderOf(file.path) == id {
			own = slices.DeleteFunc(own, func(c committed) bool { return c.path == file.path })
			if file.blob != "" {
				own = append(own, file)
			}
		}
	}
	if len(own) != 1 || !w.reachable(path.Dir(own[0].path)) {
		return nil
	}
	e, err := (&scanner{walker: walker{Workspace: w}, calendar: calendar}).read(&Entry{
		Path: own[0].path, Committed: own[0].blob,
	})
	if err != nil || e.Dirty() || e.Mission == nil {
		return nil
	}
	return e
}

// reachable reports whether a walk gets to a folder.
func (w *Workspace) reachable(dir string) bool {
	for at := dir; strings.HasPrefix(at, MissionsDir); at = path.Dir(at) {
		f, err := os.OpenFile(w.Abs(at), os.O_RDONLY|noFollow, 0)
		if err != nil {
			return false
		}
		f.Close()
	}
	return w.linkOnTheWay(dir) == nil
}
