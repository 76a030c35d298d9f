package document

import (
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestSlugsKeepEveryScriptAndItsMarks(t *testing.T) {
	for text, want := range map[string]string{
		"Diseño del catálogo":  "diseno-del-catalogo",
		"Größe ändern":         "große-andern",
		"Новый каталог":        "новый-каталог",
		"हिन्दी अनुवाद":        "हिन्दी-अनुवाद",
		"ガイドを書く":               "ガイドを書く",
		"แก้ไขข้อมูล":          "แก้ไขข้อมูล",
		"Νέα σελίδα":           "νέα-σελίδα",
		"카탈로그 갱신":              "카탈로그-갱신",
		"❤️ 1️⃣ ship\u200b it": "1-ship-it",
		"🚀":                    "",
	} {
		for _, form := range []norm.Form{norm.NFC, norm.NFD} {
			if got := Slug(form.String(text), 40); got != want {
				t.Errorf("%q gives %q, want %q", text, got, want)
			}
		}
	}
}

func TestALongSlugIsCutBetweenWordsOrLetters(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{"one two three", 8, "one-two"},
		{"abcdefgh ij", 4, "abcd"},
		{"किकिकि", 3, "कि"},
		{strings.Repeat("語", 100), 100, strings.Repeat("語", maxSlugBytes/3)},
	} {
		if got := Slug(c.text, c.limit); got != c.want {
			t.Errorf("%q gives %q, want %q", c.text, got, c.want)
		}
	}
}
