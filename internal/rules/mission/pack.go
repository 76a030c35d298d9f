package mission

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"time"
)

// A Packer writes values to the parse cache, or reads them back: each type
// describes its layout once, for both directions. Decoding with encoding/gob
// or JSON would take most of the time of a command.
type Packer struct {
	out     []byte
	in      string // texts that are read share its memory
	reading bool
	damaged bool
}

// Unpacker reads what Bytes returned.
func Unpacker(data string) *Packer { return &Packer{in: data, reading: true} }

// Bytes returns what was written.
func (p *Packer) Bytes() []byte { return p.out }

// Reading reports the direction.
func (p *Packer) Reading() bool { return p.reading }

// Whole reports whether the input was read to its end with no fault.
func (p *Packer) Whole() bool { return !p.damaged && p.in == "" }

// PackNumber packs an integer.
func PackNumber[N ~int | ~int64 | ~uint8 | ~uint64](p *Packer, n *N) {
	if !p.reading {
		p.out = binary.AppendUvarint(p.out, uint64(*n))
		return
	}
	if p.in != "" && p.in[0] < 0x80 {
		*n, p.in = N(p.in[0]), p.in[1:]
		return
	}
	var value uint64
	for i := 0; i < len(p.in) && i < binary.MaxVarintLen64; i++ {
		value |= uint64(p.in[i]&0x7f) << (7 * i)
		if p.in[i] < 0x80 {
			*n, p.in = N(value), p.in[i+1:]
			return
		}
	}
	p.damaged = true
}

func (p *Packer) length(n int) int {
	PackNumber(p, &n)
	if p.reading && (n < 0 || n > len(p.in)) {
		p.damaged = true
		return 0
	}
	return n
}

// PackText packs a string.
func PackText[S ~string](p *Packer, s *S) {
	if p.reading { // it only writes to *s: to read a fresh page first would fault it twice
		n := p.length(0)
		*s, p.in = S(p.in[:n]), p.in[n:]
		return
	}
	p.length(len(*s))
	p.out = append(p.out, *s...)
}

// PackList packs a list, given how to pack an item. It reads into the room that the list has.
func PackList[T any](p *Packer, list *[]T, item func(*Packer, *T)) {
	if n := p.length(len(*list)); p.reading && n > 0 {
		*list = slices.Grow((*list)[:0], n)[:n]
		clear(*list)
	}
	for i := range *list {
		item(p, &(*list)[i])
	}
}

// PackApart is PackList for a long list, whose parts are read on every core.
func PackApart[T any](p *Packer, list *[]T, item func(*Packer, *T)) {
	if n := p.length(len(*list)); p.reading && n > 0 {
		*list = make([]T, n, n+n/64) // with room to add a few without a copy
	}
	var readers sync.WaitGroup
	var parts []*Packer
	for items := range slices.Chunk(*list, 256) {
		part := &Packer{reading: p.reading}
		each := func() {
			for i := range items {
				item(part, &items[i])
			}
		}
		if p.reading {
			PackText(p, &part.in)
			readers.Go(func() { clear(items); each() })
			parts = append(parts, part)
			continue
		}
		each()
		p.length(len(part.out))
		p.out = append(p.out, part.out...)
	}
	readers.Wait()
	p.damaged = p.damaged || slices.ContainsFunc(parts, func(part *Packer) bool { return !part.Whole() })
}

// Bool packs a truth value.
func (p *Packer) Bool(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	PackNumber(p, &n)
	if p.reading {
		*b = n == 1
	}
}

// Time packs a time to the second, with its offset.
func (p *Packer) Time(t *time.Time) {
	present := !t.IsZero()
	p.Bool(&present)
	if !present {
		return
	}
	seconds := t.Unix()
	_, offset := t.Zone()
	PackNumber(p, &seconds)
	PackNumber(p, &offset)
	if p.reading {
		*t = atOffset(seconds, offset)
	}
}

// fixed drops the name of a time's zone, so that a time is the same from a file and from the cache.
func fixed(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	_, offset := t.Zone()
	return atOffset(t.Unix(), offset)
}

func atOffset(seconds int64, offset int) time.Time {
	// Old local times have offsets with seconds, which RFC 3339 cannot write.
	if offset == 0 || offset%60 != 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Unix(seconds, 0).In(time.FixedZone("", offset))
}

func (tb *table[T]) pack(p *Packer, t *T) {
	// Most keys have no value, and take one bit.
	var present uint64
	for i := 0; !p.reading && i < len(tb.keys); i++ {
		if !tb.keys[i].same(t, &tb.empty) {
			present |= 1 << i
		}
	}
	PackNumber(p, tb.marks(t))
	for PackNumber(p, &present); present != 0; present &= present - 1 {
		if i := bits.TrailingZeros64(present); i < len(tb.keys) {
			tb.keys[i].pack(p, t)
		}
	}
}

// Pack packs a mission.
func (m *Mission) Pack(p *Packer) {
	PackText(p, &m.ID)
	PackText(p, &m.Body)
	missionKeys.pack(p, m)
	PackList(p, &m.Subtasks, subtaskKeys.pack)
}

// Packed is a mission as the cache has it.
type Packed string

// Packed returns all that the mission has.
func (m *Mission) Packed() Packed {
	p := &Packer{}
	m.Pack(p)
	return Packed(p.out)
}

// Unpack returns a mission whose texts share the packed memory.
func (packed Packed) Unpack() *Mission {
	m := &Mission{}
	m.Pack(Unpacker(string(packed)))
	return m
}

// A desk is where one mission after another is unpacked.
type desk struct {
	Packer
	mission Mission
}

var desks = sync.Pool{New: func() any { return &desk{} }}

// Peek lends the mission to a function, which may keep its texts but nothing that points into it.
// Fresh memory for each of thousands would cost more than to unpack them.
func (packed Packed) Peek(look func(*Mission)) {
	d := desks.Get().(*desk)
	d.Packer, d.mission = Packer{in: string(packed), reading: true}, Mission{Subtasks: d.mission.Subtasks[:0]}
	d.mission.Pack(&d.Packer)
	look(&d.mission)
	desks.Put(d)
}
