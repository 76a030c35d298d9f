package document

import "testing"

func TestTheTableFoldsAsNormalisingDoes(t *testing.T) {
	for r := range rune(0x400) {
		for _, s := range []string{"Añ" + string(r) + "Z", "@AZ[`az{" + string(r) + "Mayúsculas Y MÁS",
			"É" + string([]byte{byte(r)}), "\xc3" + string([]byte{byte(r)})} {
			if want := foldAny(s); Fold(s) != want || !HasFolded([]string{"x", s}, []string{want, "x"}) ||
				HasFolded([]string{"x", s}, []string{"x" + want}) {
				t.Errorf("%q folds to %q, want %q", s, Fold(s), want)
			}
		}
	}
}
