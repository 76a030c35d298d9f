package codec

import (
	"reflect"
	"time"
)

// Value encodes or decodes a value by reflection, so a new field needs no code here. The value may be made of
// strings, integers, booleans, times, slices, and structs whose fields are all exported. To decode, it must be zero.
func Value[T any](c *Codec, v *T) {
	if c.decoding {
		c.decode(reflect.ValueOf(v).Elem())
	} else {
		c.encode(reflect.ValueOf(v).Elem())
	}
}

var timeType = reflect.TypeFor[time.Time]()

func (c *Codec) encode(v reflect.Value) {
	switch {
	case !v.CanSet():
		panic("codec: an unexported field of type " + v.Type().String())
	case v.Kind() == reflect.String:
		String(c, new(v.String()))
	case v.Kind() == reflect.Bool:
		Bool(c, new(v.Bool()))
	case v.CanInt():
		Int(c, new(v.Int()))
	case v.CanUint():
		Int(c, new(v.Uint()))
	case v.Type() == timeType:
		Time(c, v.Addr().Interface().(*time.Time))
	case v.Kind() == reflect.Slice:
		for i := range c.length(v.Len()) {
			c.encode(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		// Most fields are zero and are left out. Each of the others follows its number, and 0 ends the struct.
		for i := range v.NumField() {
			if field := v.Field(i); !field.IsZero() {
				Int(c, new(i+1))
				c.encode(field)
			}
		}
		Int(c, new(0))
	default:
		panic("codec: unsupported type " + v.Type().String())
	}
}

func (c *Codec) decode(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		var s string
		String(c, &s)
		v.SetString(s)
	case v.Kind() == reflect.Bool:
		v.SetBool(c.uint() == 1)
	case v.CanInt():
		v.SetInt(int64(c.uint()))
	case v.CanUint():
		v.SetUint(c.uint())
	case v.Type() == timeType:
		Time(c, v.Addr().Interface().(*time.Time))
	case v.Kind() == reflect.Slice:
		n := c.length(0)
		v.Grow(n)
		v.SetLen(n)
		for i := range n {
			c.decode(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for number := c.uint(); number > 0; number = c.uint() {
			if number > uint64(v.NumField()) {
				c.damaged = true
				return
			}
			c.decode(v.Field(int(number) - 1))
		}
	default:
		c.damaged = true
	}
}

// uint decodes an integer. It returns 0 if the input is damaged.
func (c *Codec) uint() (n uint64) {
	Int(c, &n)
	return n
}

// Encoded is a T as Value encodes it. It takes less memory than a T, and has no pointers for the collector to follow.
type Encoded[T any] string

// Encode returns the encoding of a value.
func Encode[T any](v *T) Encoded[T] {
	var c Codec
	Value(&c, v)
	return Encoded[T](c.out)
}

// Decode returns a new value, whose strings share the memory of e.
func (e Encoded[T]) Decode() *T {
	v := new(T)
	e.DecodeInto(v)
	return v
}

// DecodeInto is Decode into a zero value. If that is an empty slice, its spare room is used, and must be zero too.
func (e Encoded[T]) DecodeInto(v *T) { Value(NewDecoder(string(e)), v) }
