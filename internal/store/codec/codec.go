// Package codec is the binary format of the caches under .git/mision.
//
// A type describes its layout once, in a function that is given a Codec and serves for both encoding and decoding.
// The format has no field names, so a cache's key must change whenever its layout does.
package codec

import (
	"encoding/binary"
	"slices"
	"time"

	"control-mision/internal/base/parallel"
)

// A Codec encodes values or decodes them. The zero value encodes.
type Codec struct {
	out      []byte
	in       string
	decoding bool
	damaged  bool
}

// NewDecoder returns a Codec that decodes data. The strings that it decodes share the memory of data.
func NewDecoder(data string) *Codec { return &Codec{in: data, decoding: true} }

// Bytes returns what has been encoded.
func (c *Codec) Bytes() []byte { return c.out }

// Decoding reports whether c decodes.
func (c *Codec) Decoding() bool { return c.decoding }

// Complete reports whether the input was decoded to its end with no error.
func (c *Codec) Complete() bool { return !c.damaged && c.in == "" }

// Int encodes or decodes an integer, as a varint.
func Int[N ~int | ~int64 | ~uint64](c *Codec, n *N) {
	if !c.decoding {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.damaged = true
		return
	}
	*n = N(value)
	c.in = c.in[size:]
}

// length encodes n, or decodes a length that the rest of the input can hold.
func (c *Codec) length(n int) int {
	Int(c, &n)
	if c.decoding && (c.damaged || n < 0 || n > len(c.in)) {
		c.damaged = true
		return 0
	}
	return n
}

// String encodes or decodes a string.
func String[S ~string](c *Codec, s *S) {
	if !c.decoding {
		c.length(len(*s))
		c.out = append(c.out, *s...)
		return
	}
	n := c.length(0)
	*s = S(c.in[:n])
	c.in = c.in[n:]
}

// Bool encodes or decodes a boolean.
func Bool(c *Codec, b *bool) {
	n := 0
	if *b {
		n = 1
	}
	Int(c, &n)
	if c.decoding {
		*b = n == 1
	}
}

// Time encodes or decodes a time to the second. It keeps the zone's offset, and drops its name.
func Time(c *Codec, t *time.Time) {
	present := !t.IsZero()
	Bool(c, &present)
	if !present {
		return
	}
	seconds := t.Unix()
	_, offset := t.Zone()
	Int(c, &seconds)
	Int(c, &offset)
	if !c.decoding {
		return
	}
	*t = time.Unix(seconds, 0).UTC()
	// Old local times have offsets with seconds, which RFC 3339 cannot write.
	if offset != 0 && offset%60 == 0 {
		*t = t.In(time.FixedZone("", offset))
	}
}

// Slice encodes or decodes a slice, calling item for each element.
func Slice[T any](c *Codec, list *[]T, item func(*Codec, *T)) {
	n := c.length(len(*list))
	if c.decoding && n > 0 {
		*list = make([]T, n)
	}
	for i := range *list {
		item(c, &(*list)[i])
	}
}

// ParallelSlice is Slice for a long slice. It stores the elements in chunks, which are decoded on every core.
func ParallelSlice[T any](c *Codec, list *[]T, item func(*Codec, *T)) {
	n := c.length(len(*list))
	if c.decoding && n > 0 {
		*list = make([]T, n)
	}
	chunks := slices.Collect(slices.Chunk(*list, 256))
	parts := make([]Codec, len(chunks))
	for i := 0; c.decoding && i < len(parts); i++ {
		parts[i].decoding = true
		String(c, &parts[i].in)
	}
	parallel.For(len(chunks), func(i int) {
		for j := range chunks[i] {
			item(&parts[i], &chunks[i][j])
		}
	})
	for _, part := range parts {
		c.damaged = c.damaged || !part.Complete()
		if !c.decoding {
			c.length(len(part.out))
			c.out = append(c.out, part.out...)
		}
	}
}
