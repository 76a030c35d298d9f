package control_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
)

// fillAtRandom goes by the struct, so a field that is added there and not to the table of keys fails the test.
func fillAtRandom(v reflect.Value, random *rand.Rand) {
	if !v.CanSet() || v.CanUint() || v.Kind() != reflect.Pointer && v.Kind() != reflect.Struct && random.IntN(3) == 0 {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillAtRandom(v.Elem(), random)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() && random.IntN(2) == 0 {
			v.Set(
				reflect.ValueOf(time.Unix(random.Int64N(2e9), random.Int64N(2)*5e8).In(time.FixedZone("", 1800*random.IntN(3)))))
		}
		for i := range v.NumField() {
			fillAtRandom(v.Field(i), random)
		}
	case reflect.Slice:
		n := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fillAtRandom(v.Index(i), random)
		}
	case reflect.String:
		parts := []string{"a", "Misión", "→", "🚀", `"`, `\`, "\n", "\x00", "\x7f", "<&>", "\u2028", "\xff", "\xc3"}
		v.SetString(parts[random.IntN(len(parts))] + parts[random.IntN(3)])
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(random.Int64N(100))
	}
}

func sameAsEncoded[T any](t *testing.T, appendJSON func([]byte, T) []byte) {
	t.Helper()
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		var value T
		var want strings.Builder
		fillAtRandom(reflect.ValueOf(&value).Elem(), random)
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		testbed.Must(t, encoder.Encode(value))
		if got := string(appendJSON([]byte("["), value)); got+"\n" != "["+want.String() {
			t.Fatalf("got\n%s\nwant\n[%s", got, &want)
		}
	}
}

func TestAListsJSONIsThatOfItsItems(t *testing.T) {
	sameAsEncoded(t, state.AppendMission)
	sameAsEncoded(t, state.AppendTask)
}
