package gitrepo

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"hash/adler32"
	"hash/crc32"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A pack holds the objects of a large batch, which then takes two files and
// two waits for the disk in place of thousands. See gitformat-pack(5).
type pack struct {
	data    []byte
	entries []packed
	byID    map[ID]int
}

type packed struct {
	id                 []byte
	offset, sum, depth uint32
}

const (
	// packFrom is how many commits make a batch worth a pack.
	packFrom = 16
	// maxPack keeps offsets within 31 bits, and memory small.
	maxPack = 64 << 20
	// maxDepth is git's own limit on a chain of deltas.
	maxDepth   = 50
	packHeader = "PACK\x00\x00\x00\x02\x00\x00\x00\x00"
)

// An object is content with its id.
type object struct {
	id   ID
	data []byte
}

// add stores an object as a delta, if the pack has the version that it was made from.
func (p *pack) add(kind plumbing.ObjectType, o, from object) {
	if p.data == nil {
		p.data, p.byID = []byte(packHeader), map[ID]int{}
	}
	id, _ := hex.DecodeString(string(o.id)) // it is of our own hashing
	e := packed{id: id, offset: uint32(len(p.data))}
	var base []byte
	if i, ok := p.byID[from.id]; ok && p.entries[i].depth < maxDepth && len(o.data) > 512 {
		kind, o.data, base, e.depth = plumbing.REFDeltaObject, delta(from.data, o.data), p.entries[i].id, p.entries[i].depth+1
	}
	first := byte(kind)<<4 | byte(len(o.data)&0xf)
	if rest := len(o.data) >> 4; rest > 0 {
		p.data = binary.AppendUvarint(append(p.data, first|0x80), uint64(rest))
	} else {
		p.data = append(p.data, first)
	}
	p.data = appendZlib(append(p.data, base...), o.data, true)
	e.sum = crc32.ChecksumIEEE(p.data[e.offset:])
	p.byID[o.id], p.entries = len(p.entries), append(p.entries, e)
}

// delta copies what two versions share at each end, and spells out the middle.
func delta(old, data []byte) []byte {
	const block = 256
	start, end, most := 0, 0, min(len(old), len(data))
	for _, step := range []int{block, 1} {
		for start+step <= most && bytes.Equal(old[start:start+step], data[start:start+step]) {
			start += step
		}
	}
	for _, step := range []int{block, 1} {
		for start+end+step <= most && bytes.Equal(old[len(old)-end-step:len(old)-end],
			data[len(data)-end-step:len(data)-end]) {
			end += step
		}
	}
	out := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(old))), uint64(len(data)))
	share := func(from, to int) {
		for ; from < to; from += 0xffff {
			out = binary.LittleEndian.AppendUint32(append(out, 0xbf), uint32(from))
			out = binary.LittleEndian.AppendUint16(out, uint16(min(to-from, 0xffff)))
		}
	}
	share(0, start)
	for part := range slices.Chunk(data[start:len(data)-end], 0x7f) {
		out = append(append(out, byte(len(part))), part...)
	}
	share(len(old)-end, len(old))
	return out
}

// appendZlib can leave data as it is inside the stream, which is many times quicker to write and to read.
func appendZlib(out, data []byte, squeeze bool) []byte {
	if squeeze && len(data) > 4096 {
		buffer := bytes.NewBuffer(out)
		w, _ := zlib.NewWriterLevel(buffer, zlib.BestSpeed) // the level is valid, and a buffer takes every write
		_, _ = w.Write(data)
		_ = w.Close()
		return buffer.Bytes()
	}
	out = append(slices.Grow(out, len(data)+len(data)>>12+32), 0x78, 0x01)
	for part := range slices.Chunk(data, 0xffff) {
		out = binary.LittleEndian.AppendUint16(append(out, 0), uint16(len(part)))
		out = append(binary.LittleEndian.AppendUint16(out, ^uint16(len(part))), part...)
	}
	return binary.BigEndian.AppendUint32(append(out, 1, 0, 0, 0xff, 0xff), adler32.Checksum(data))
}

// writePack places the index last, as git sees a pack only by its index.
func (w *objectWriter) writePack() error {
	p := *w.pack
	*w.pack = (pack{})
	if p.entries == nil {
		return nil
	}
	sum := func(data []byte) []byte {
		h := w.store.hasher()
		h.Write(data)
		return h.Sum(nil)
	}
	binary.BigEndian.PutUint32(p.data[8:], uint32(len(p.entries)))
	name := sum(p.data)
	slices.SortFunc(p.entries, func(a, b packed) int { return bytes.Compare(a.id, b.id) })
	index, below := []byte("\xfftOc\x00\x00\x00\x02"), 0
	for first := range 256 {
		for below < len(p.entries) && int(p.entries[below].id[0]) == first {
			below++
		}
		index = binary.BigEndian.AppendUint32(index, uint32(below))
	}
	var sums, offsets []byte
	for _, e := range p.entries {
		index, sums, offsets = append(index, e.id...), binary.BigEndian.AppendUint32(sums,
			e.sum), binary.BigEndian.AppendUint32(offsets, e.offset)
	}
	index = slices.Concat(index, sums, offsets, name)
	dir := filepath.Join(w.dir, "pack")
	stem := filepath.Join(dir, "pack-"+hex.EncodeToString(name))
	if err := w.place(dir, stem+".pack", append(p.data, name...)); err != nil {
		return err
	}
	if err := syncDir(dir); err != nil {
		return err
	}
	return w.place(dir, stem+".idx", append(index, sum(index)...))
}
