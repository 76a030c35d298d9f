package gitrepo

import (
	"bytes"
	"context"
	"encoding/binary"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

const (
	// packFrom is how many commits make a batch worth a pack.
	packFrom = 16
	// maxPack bounds the memory that a pack takes before it is written.
	maxPack = 64 << 20
	// maxDepth is git's own limit on a chain of deltas.
	maxDepth = 50
)

// A pack collects the objects of a large batch, which then takes two files and two waits for the disk in place of
// thousands. It is the storage from which go-git's encoder reads them.
type pack struct {
	memory.ObjectStorage
	order []plumbing.Hash
	size  int
}

func newPack() *pack { return &pack{ObjectStorage: memory.NewStorage().ObjectStorage} }

// DeltaObject gives the encoder each object as it was added, so that it keeps the deltas.
func (p *pack) DeltaObject(kind plumbing.ObjectType, key plumbing.Hash) (plumbing.EncodedObject, error) {
	return p.EncodedObject(kind, key)
}

// An object is content with its id.
type object struct {
	id   ID
	data []byte
}

// A packEntry is an object, or a delta that makes it from a base. It implements plumbing.DeltaObject.
type packEntry struct {
	plumbing.MemoryObject
	// key and base are ids cut to the size of a SHA-1. They are not written, since a delta names its base by offset.
	key, base   plumbing.Hash
	size, depth int
}

func (e *packEntry) ActualHash() plumbing.Hash { return e.key }
func (e *packEntry) BaseHash() plumbing.Hash   { return e.base }
func (e *packEntry) ActualSize() int64         { return int64(e.size) }

// add stores an object, as a delta if the pack has the version that it was made from.
func (p *pack) add(kind plumbing.ObjectType, o, from object) {
	entry := &packEntry{key: plumbing.NewHash(string(o.id)), size: len(o.data)}
	base, found := p.Objects[plumbing.NewHash(string(from.id))].(*packEntry)
	if found && base.depth < maxDepth && len(o.data) > 512 {
		entry.base, entry.depth = base.key, base.depth+1
		kind, o.data = plumbing.OFSDeltaObject, delta(from.data, o.data)
	}
	entry.SetType(kind)
	_, _ = entry.Write(o.data) // memory takes every write
	p.Objects[entry.key] = entry
	p.order = append(p.order, entry.key)
	p.size += len(o.data)
}

// delta copies what two versions share at each end, and spells out the middle. See gitformat-pack(5).
// go-git's DiffDelta indexes the whole base, which for a large folder doubles the time of a batch.
func delta(old, data []byte) []byte {
	start, end, most := 0, 0, min(len(old), len(data))
	for _, step := range []int{256, 1} {
		for start+end+step <= most && bytes.Equal(old[start:][:step], data[start:][:step]) {
			start += step
		}
		for start+end+step <= most && bytes.Equal(old[len(old)-end-step:][:step], data[len(data)-end-step:][:step]) {
			end += step
		}
	}
	out := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(old))), uint64(len(data)))
	copyRange := func(from, to int) {
		for ; from < to; from += 0xffff {
			out = binary.LittleEndian.AppendUint32(append(out, 0xbf), uint32(from))
			out = binary.LittleEndian.AppendUint16(out, uint16(min(to-from, 0xffff)))
		}
	}
	copyRange(0, start)
	for part := range slices.Chunk(data[start:len(data)-end], 0x7f) {
		out = append(append(out, byte(len(part))), part...)
	}
	copyRange(len(old)-end, len(old))
	return out
}

// writePack encodes a pack and hands it to git, which checks it, indexes it and syncs both files.
func (w *objectWriter) writePack(p *pack) error {
	var encoded bytes.Buffer
	// With a window of one, the encoder looks for no deltas of its own.
	sha1Sum, err := packfile.NewEncoder(&encoded, p, false).Encode(p.order, 1)
	if err != nil {
		return err
	}
	// A pack ends with a checksum in the repository's format, which need not be SHA-1.
	data := bytes.TrimSuffix(encoded.Bytes(), sha1Sum[:])
	sum := w.store.hasher()
	sum.Write(data)
	index := gitCall{args: []string{"-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin"}, stdin: sum.Sum(data)}
	if _, err := index.run(context.Background(), w.store.repo.Root); err != nil {
		return err
	}
	return syncDir(filepath.Join(w.dir, "pack"))
}
