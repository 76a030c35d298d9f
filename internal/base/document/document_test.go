package document

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

var testKeys = NewVocabulary(
	Term{Name: "name", Aliases: []string{"title"}, Prose: true}, Term{Name: "state"}, Term{Name: "id"},
	Term{Name: "steps", Prose: true}, Term{Name: "note", Prose: true},
)

const clean = "---\nname: Revisión del año\nsteps:\n  - id: a\n    state: open\nstate: open\n---\nBody.\n"

func mustParse(t testing.TB, text string) *Document {
	t.Helper()
	d, problems := Parse([]byte(text), testKeys)
	if d == nil {
		t.Fatalf("%q: %v", text, problems)
	}
	return d
}

func show(n *Node) string { return style{}.flow(plainCopy(n)) }

func plainCopy(n *Node) *Node {
	c := &Node{Kind: n.Kind, Text: n.Text}
	for _, item := range n.Items {
		c.Items = append(c.Items, plainCopy(item))
	}
	for _, f := range n.Fields {
		c.Fields = append(c.Fields, Field{Key: f.Key, Value: plainCopy(f.Value)})
	}
	return c
}

// forms are the clean file as people save and type it.
func forms() map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	must := func(s string, err error) string {
		if err != nil {
			panic(err)
		}
		return s
	}
	return map[string]string{
		"clean":            clean,
		"bom":              "\ufeff" + clean,
		"crlf":             replace("\n", "\r\n"),
		"cr":               replace("\n", "\r"),
		"mixed ends":       replace("a\n", "a\r\n"),
		"utf-16le":         must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"utf-16be, no bom": must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
		"utf-16le, no bom": must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
		"utf-16be":         must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"windows-1252":     must(charmap.Windows1252.NewEncoder().String(clean)),
		"tabs":             replace("    ", "\t\t", "  ", "\t"),
		"tab then spaces":  replace("    ", "\t  ", "  ", "\t"),
		"tab of four":      replace("    ", "\t"),
		"tab after colon":  replace(": ", ":\t"),
		"trailing spaces":  replace("\n", " \t\n"),
		"nbsp":             replace("  ", "\u00a0\u00a0", ": ", ":\u00a0", "open", "open\u00a0", "---", "---\u00a0"),
		"no space":         replace(": ", ":"),
		"bullets":          replace("  - ", "  * "),
		"dots":             replace("open\n---", "open\n..."),
		"blank above":      "\n \n" + clean,
		"title above":      "# Title\n\n" + clean,
		"no indent":        replace("  - ", "- ", "    ", "  "),
		"flow":             replace("\n  - id: a\n    state: open", " [{id: a, state: open}]"),
		"flow on lines":    replace("\n  - id: a\n    state: open", " [\n  {id: a, # why\n   state: open},\n]"),
		"folded":           replace("Revisión del año", ">-\n  Revisión\n  del año"),
		"continued":        replace("Revisión del año", "Revisión\n  del año"),
		"below":            replace("Revisión del año", "\n  Revisión del año"),
		"quoted":           replace("open", `"open"`, "Revisión del año", "'Revisión del año'"),
		"anchor":           replace("    state: open", "    state: &s open", "\nstate: open", "\nstate: *s"),
		"merge key":        replace("    state: open", "    <<: {state: open}"),
		"comments":         replace("open\n", "open # c\n# d\n"),
	}
}

func TestOrdinaryFilesReadLikeTheCleanOne(t *testing.T) {
	want := mustParse(t, clean).Root
	for name, text := range forms() {
		t.Run(name, func(t *testing.T) {
			d := mustParse(t, text)
			if !Equal(d.Root, want) || trim(d.Body) != "Body." {
				t.Errorf("read %s and body %q", show(d.Root), d.Body)
			}
			same, _, err := d.Rewrite(d.Root.Clone())
			if err != nil || string(same) != text {
				t.Errorf("an edit of nothing gave %q, %v", same, err)
			}
		})
	}
}

func TestFreeTextIsReadAsMeant(t *testing.T) {
	for _, text := range []string{"Fix: login", "[WIP] x", "@rocket", "bug #42", "#42 fails",
		"*very* urgent", "`make` fails",
		`"Hola" dijo`, "!important", "> 5 users", "& more", "&more text", "50% of: it", "{x} y", "ends:", "- a dash",
		`a: C:\new`, "[a] [b]"} {
		for _, form := range []string{"name: %s\n", "name: %s   # why\n", "steps:\n  - %s\n"} {
			d, problems := Parse(fmt.Appendf(nil, "---\n"+form+"---\n", text), testKeys)
			if text == "- a dash" && strings.HasPrefix(form, "steps") {
				continue // that is a list in a list
			}
			if d == nil {
				t.Errorf("%q in %q: %v", text, form, problems)
				continue
			}
			if got := single(d.Root.Fields[0].Value).Text; got != text || len(problems) != 1 || problems[0].Severity != Warning {
				t.Errorf("%q in %q: read %q with %v", text, form, got, problems)
			}
			strict, _ := d.Strict()
			again, problems := Parse(strict, testKeys)
			var other yaml.Node
			if problems != nil || !Equal(again.Root, d.Root) || yaml.Unmarshal(strict, &other) != nil {
				t.Errorf("%q in %q: the strict form is %q: %v", text, form, strict, problems)
			}
		}
	}
}

func TestValuesStayAsTyped(t *testing.T) {
	for yaml, want := range map[string]string{
		"id: 010":                           `{id: "010"}`,
		"id: 1.10":                          `{id: "1.10"}`,
		"name: no":                          `{name: "no"}`,
		"name: C# y F#":                     `{name: C# y F#}`,
		"name: x # why":                     `{name: x}`,
		"state: open #why":                  `{state: open}`,
		"note: |\n  a\n  ---\n  b: c #1":    `{note: "a\n---\nb: c #1\n"}`,
		"note: one\n  Use when: two":        `{note: "one Use when: two"}`,
		`note: "C:\dir"`:                    `{note: "C:\\dir"}`,
		"steps: [{id: @a, name: bug #4}]":   `{steps: [{id: "@a", name: "bug #4"}]}`,
		"steps:\n  - http://example.com/ab": `{steps: [http://example.com/ab]}`,
		"":                                  `{}`,
	} {
		if got := show(mustParse(t, "---\n"+yaml+"\n---\n").Root); got != want {
			t.Errorf("%q: got %s, want %s", yaml, got, want)
		}
	}
}

func TestFaultsNameTheirCauseAndLine(t *testing.T) {
	bomb := "---\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct {
		text string
		code Code
		line int
	}{
		{"", "empty", 1},
		{"Just text.\n", "no-frontmatter", 1},
		{"name: x\n---\nBody\n", "not-opened", 1},
		{"\n---\nname: x\n\nBody\n", "not-closed", 2},
		{"\ufeff", "empty", 1},
		{"\xff\xfe", "empty", 1},
		{"\xff\xfe-\x00-", "encoding", 1},
		{"---\nname: x\n<<<<<<< HEAD\nid: a\n=======\nid: b\n>>>>>>> b\n---\n", "conflict-markers", 3},
		{"---\nname: x\n---\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> b\n", "conflict-markers", 4},
		{"---\nname: x\nid: a\nname: y\n---\n", "duplicate-key", 4},
		{"---\nname: \"x\nid: \"a\"\n---\n", "syntax", 2},
		{"---\nid: a\nsteps: [a, b\nname: x\n---\n", "syntax", 3},
		{"---\nname: x\n  state: open\n---\n", "syntax", 3},
		{"---\nname: x\nsteps:\n  - id: a\n    name: b\n   state: c\n---\n", "syntax", 6},
		{"---\nname: x\nstate open\nid: a\n---\n", "syntax", 3},
		{"---\n  name: x\nstate: open\n---\n", "syntax", 3},
		{"---\n- a\n---\n", "syntax", 2},
		{"---\nname: x\nnote: a\x1b[2Jb\n---\n", "control-character", 3},
		{"---\nname: año\nnote: a\xf1o\n---\n", "encoding", 3},
		{"---\na:\n  b:\n\tc: x\n---\n", "indentation", 4},
		{"---\na: &a [*a]\n---\n", "limit", 2},
		{bomb + "---\n", "limit", 7},
		{"---\na: " + strings.Repeat("[", 500_000) + "\n---\n", "limit", 2},
		{"---\na:\n" + strings.Repeat("- ", 400_000) + "x\n---\n", "limit", 3},
		{"---\na: [" + strings.Repeat("x,", 400_000) + "]\n---\n", "limit", 2},
		{"---\nname: x\n---\n" + strings.Repeat("x", MaxSize), "too-large", 1},
	} {
		d, problems := Parse([]byte(c.text), testKeys)
		got := problems.Errors()
		if d != nil || got[0].Code != c.code || got[0].Line != c.line || got[0].Hint == "" {
			t.Errorf("%.60q: got %+v, want %s on line %d", c.text, got, c.code, c.line)
		}
	}
}

func TestQuotedConflictMarkersAreText(t *testing.T) {
	body := "```\n<<<<<<< HEAD\n=======\n>>>>>>> b\n```\n"
	if d := mustParse(t, "---\nname: x\n---\n"+body); d.Body != body {
		t.Errorf("body is %q", d.Body)
	}
}

func TestPositionsCountCharactersOfTheTypedText(t *testing.T) {
	d := mustParse(t, "# T\n---\nsteps:\n\t- {name: ñandú, id: @a, state: x}\n---\n")
	if got := d.Root.Get("steps").Items[0].Get("state").Position; got != (Position{4, 33}) {
		t.Errorf("got %v", got)
	}
}

func TestDates(t *testing.T) {
	madrid := time.FixedZone("", 3600)
	for text, want := range map[string]string{
		"2027-01-15T17:00:00Z":           "2027-01-15T17:00:00Z",
		"2027-01-15 17:00":               "2027-01-15T17:00:00+01:00",
		"2027-01-15T17:00:00.123-0500":   "2027-01-15T17:00:00-05:00",
		"2027-01-15 17:00:00 UTC":        "2027-01-15T17:00:00Z",
		"15/01/2027 5pm":                 "2027-01-15T17:00:00+01:00",
		"Jan 15, 2027 12:30 AM":          "2027-01-15T00:30:00+01:00",
		"15 de enero de 2027 a las 9:30": "2027-01-15T09:30:00+01:00",
		"2027-01-15":                     "", "2027/1/15": "", "20270115": "", "15/01/2027": "", "1/15/2027": "",
		"15.01.2027":          "",
		"15 de Enero de 2027": "", "Jan 15, 2027": "", "Friday, January 15th 2027": "", "15-ene-2027": "",
		"15\u00a0Jan\u00a02027": "",
	} {
		if want == "" {
			want = "2027-01-15T23:59:59+01:00"
		}
		if got, err := (Calendar{Zone: madrid}).Parse(text, true); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{"03/04/2027": "ambiguous", "31/02/2027": "calendar",
		"2027-01-15 25:00": "calendar",
		"mañana":           "not a date", "15/01/27": "not a date", "15 de enero": "not a date", "46402": "not a date"} {
		if _, err := (Calendar{}).Parse(text, true); err == nil || !strings.Contains(err.Problem.String(), cause) {
			t.Errorf("%q: got %v, want %s", text, err, cause)
		}
	}
	for order, want := range map[DateOrder]time.Month{DayFirst: time.April, MonthFirst: time.March} {
		if got, _ := (Calendar{Order: order}).Parse("03/04/2027", false); got.Month() != want {
			t.Errorf("%s: got %v", order, got)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "1,5 h": 90 * time.Minute,
		"1 hora y 30 minutos": 90 * time.Minute,
		"2 Días":              48 * time.Hour, "1w": 168 * time.Hour, "2": -1, "pronto": -1, "-1h": -1} {
		if got, ok := ParseDuration(text); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

func TestMarkdownStructure(t *testing.T) {
	body := "# Title\n\nFirst *line*\r\nand second.\n\n- [ ] one\n  - [x] two\n- plain\n\n```\n- [ ] code\n```\n> - [ ] quoted\n"
	if got := FirstParagraph(body); got != "First *line* and second." {
		t.Errorf("first paragraph: %q", got)
	}
	var boxes []string
	for _, line := range Boxes(body) {
		boxes = append(boxes, fmt.Sprint(line.Text, " ", line.Box.Ticked()))
	}
	if got := strings.Join(boxes, ", "); got != "one false, two true" {
		t.Errorf("checklist: %s", got)
	}
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	if got := OneLine("a\x1b[2J\r\nActor: b\u202e\u009b"); got != "a�[2J Actor: b��" {
		t.Errorf("got %q", got)
	}
}
