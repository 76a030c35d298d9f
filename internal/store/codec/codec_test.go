package codec

import (
	"reflect"
	"testing"
	"time"
)

type sample struct {
	Name     string
	Count    int
	Flags    uint8
	Done     bool
	At       time.Time
	Tags     []string
	Children []sample
}

var full = sample{
	Name: "Misión", Count: -300, Flags: 200, Done: true, At: time.Unix(1e9, 0).In(time.FixedZone("", -5*3600)),
	Tags: []string{"a", ""}, Children: []sample{{}, {At: time.Unix(5, 0).UTC()}},
}

func TestASliceOfValuesRoundTrips(t *testing.T) {
	for _, slice := range []func(*Codec, *[]sample, func(*Codec, *sample)){Slice[sample], ParallelSlice[sample]} {
		want := make([]sample, 10_000)
		for i := range want {
			want[i] = full
			want[i].Count = i - 5
		}
		var encoder Codec
		slice(&encoder, &want, Value)
		var got []sample
		decoder := NewDecoder(string(encoder.Bytes()))
		slice(decoder, &got, Value)
		if !decoder.Complete() || !reflect.DeepEqual(got, want) {
			t.Fatalf("complete: %t; the first is %+v", decoder.Complete(), got[0])
		}
	}
}

func TestTruncatedOrExtendedInputIsIncomplete(t *testing.T) {
	data := string(Encode(&full))
	inputs := []string{data + "x", "\x7f"}
	for n := range len(data) {
		inputs = append(inputs, data[:n])
	}
	for _, input := range inputs {
		decoder := NewDecoder(input)
		Value(decoder, &sample{})
		if decoder.Complete() {
			t.Errorf("%q was accepted", input)
		}
	}
}
