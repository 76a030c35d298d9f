package document

import (
	"strings"
	"testing"
)

func TestLinkedFiles(t *testing.T) {
	for body, want := range map[string]string{
		"![shot](shot.png) and [spec](./docs/spec.md#top)\r\n":                            "docs/spec.md|shot.png",
		`[a](my%20file.pdf "Title") [b](<b c.txt>) [c](d e (1).png)`:                      "b c.txt|d e (1).png|my file.pdf",
		"[![badge](a.svg)](b.html) 100% [x](50%.txt)":                                     "50%.txt|a.svg|b.html",
		"- [ ] See [it][1]\n\n[1]: data.csv 'Data'\n[^2]: a footnote\n":                   "data.csv",
		`<img src="a.png" width=3> ![[b c.png|300]] [[notes#Top]]`:                        "**/b c.png|a.png|notes.md",
		"[a](https://x.org/a.png) [b](../b) [c](/c) [d](#d) [e](a/../../e) [f](mailto:f)": "",
		"```\n[a](a.png)\n```\n":                                                          "",
	} {
		if got := strings.Join(LinkedFiles(body), "|"); got != want {
			t.Errorf("%q links to %q, want %q", body, got, want)
		}
	}
}
