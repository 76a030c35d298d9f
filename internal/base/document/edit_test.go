package document

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func step(root *Node) *Node { return root.Get("steps").Items[0] }

func TestEdits(t *testing.T) {
	newStep := &Node{Kind: Map, Fields: []Field{{Key: "id", Value: Text("b")}, {Key: "name", Value: Text("x: y")}}}
	for _, c := range []struct {
		name, before string
		edit         func(*Node)
		after        string
	}{
		{"keeps comment and quotes", "state: 'a'   # why\n", func(n *Node) {
			n.Set("state", Text("b"))
		}, "state: 'b'   # why\n"},
		{"fills an empty value", "state:\nid: a\n", func(n *Node) { n.Set("state", Text("b")) }, "state: b\nid: a\n"},
		{"replaces lenient text", "name: a: b #1\n", func(n *Node) { n.Set("name", Text("c")) }, "name: c\n"},
		{"adds in order", "name: x\n\n# c\nid: a\n", func(n *Node) {
			testKeys.Set(n, "state", Text("b"))
		}, "name: x\nstate: b\n\n# c\nid: a\n"},
		{"keeps a key's spelling", "STATE: a\n", func(n *Node) { testKeys.Set(n, "state", Text("b")) }, "STATE: b\n"},
		{"adds below a block", "name: |\n  a\n  # b\n", func(n *Node) {
			n.Set("id", Text("010"))
		}, "name: |\n  a\n  # b\nid: \"010\"\n"},
		{"removes, and keeps the comment", "id: a # why\nname: x\n", func(n *Node) { n.Set("id", nil) }, "# why\nname: x\n"},
		{"writes a block", "note: x # c\n", func(n *Node) { n.Set("note", Text("a\nb")) }, "note: |- # c\n  a\n  b\n"},
		{"never writes a rule", "note: x\n", func(n *Node) { n.Set("note", Text("a\n---\nb")) }, "note: \"a\\n---\\nb\"\n"},
		{"spares a deep comment", "note: x\n   # c\n", func(n *Node) {
			n.Set("note", Text("a\nb"))
		}, "note: \"a\\nb\"\n   # c\n"},
		{"grows an empty list", "steps: [] # c\n", func(n *Node) {
			n.Set("steps", &Node{Kind: List, Items: []*Node{newStep}})
		},
			"steps: # c\n  - id: b\n    name: \"x: y\"\n"},
		{"appends like its neighbour", "steps:\n-   id: a\n", func(n *Node) {
			step(n).Set("state", Text("s"))
			n.Get("steps").Items = append(n.Get("steps").Items, newStep)
		}, "steps:\n-   id: a\n    state: s\n- id: b\n  name: \"x: y\"\n"},
		{"expands a bare item", "steps:\n  - one\n  - two\n", func(n *Node) { n.Get("steps").Items[0] = newStep },
			"steps:\n  - id: b\n    name: \"x: y\"\n  - two\n"},
		{"edits in brackets", "steps: [{id: a,  state: x, name: n}]\n", func(n *Node) {
			step(n).Set("state", nil)
			step(n).Set("note", Text("a, b"))
		}, "steps: [{id: a, name: n, note: \"a, b\"}]\n"},
		{"writes out an alias", "id: &i a\nname: *i\n", func(n *Node) { n.Set("id", Text("b")) }, "id: &i b\nname: a\n"},
		{"overrides an inherited key", "d: &d {state: x}\nsteps:\n  - <<: *d\n    id: a\n", func(n *Node) {
			step(n).Set("state", Text("z"))
		},
			"d: &d {state: x}\nsteps:\n  - <<: *d\n    id: a\n    state: z\n"},
		{"escapes what the encoding lacks", "name: a\xf1o\n", func(n *Node) {
			n.Set("note", Text("ñ 🚀"))
		}, "name: a\xf1o\nnote: \"\xf1 \\U0001F680\"\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := mustParse(t, "---\n"+c.before+"---\nBody\n")
			want := d.Root.Clone()
			c.edit(want)
			got, _, err := d.Rewrite(want)
			if after := "---\n" + c.after + "---\nBody\n"; err != nil || string(got) != after {
				t.Errorf("got %q, %v\nwant %q", got, err, after)
			}
		})
	}
}

func TestEveryFormCanBeEditedAndRestored(t *testing.T) {
	for name, text := range forms() {
		t.Run(name, func(t *testing.T) {
			d := mustParse(t, text)
			want := d.Root.Clone()
			step(want).Set("note", Text("línea 1\nlínea 2"))
			want.Get("steps").Items = append(want.Get("steps").Items, Text("b"))
			want.Set("id", Text("z"))
			_, edited, err := d.Rewrite(want)
			if err != nil {
				t.Fatal(err)
			}
			want = edited.Root.Clone()
			step(want).Set("note", nil)
			want.Get("steps").Items = want.Get("steps").Items[:1]
			want.Set("id", nil)
			if back, _, err := edited.Rewrite(want); err != nil || string(back) != text {
				t.Errorf("got %q, %v\nwant %q", back, err, text)
			}
		})
	}
}

func TestAnEditPastTheLimitIsRefused(t *testing.T) {
	d := mustParse(t, clean)
	want := d.Root.Clone()
	want.Set("note", Text(strings.Repeat("x", MaxSize)))
	if _, _, err := d.Rewrite(want); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

var anyText = rapid.OneOf(rapid.String(),
	rapid.StringOf(rapid.RuneFrom([]rune("ab1 :#-\n'\"\\[]{},&*!|>%@.\t\u00a0é"))))

// The generator knows which lines each entry owns, so the check does not depend on the editor's own idea.
func TestAnyEditChangesOnlyItsOwnLines(t *testing.T) {
	values := []string{
		"x", "'x' # c", `"x"`, "a: b", "[a, b]", "{a: b}", "", "010", "|\n~  a\n~  # b", ">-\n~  a\n\n~  b", "a\n~  b",
		"\n~  - a\n~  - b",
	}
	rapid.Check(t, func(t *rapid.T) {
		eol := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
		count, nested := rapid.IntRange(2, 6).Draw(t, "count"), rapid.Bool().Draw(t, "nested")
		target := rapid.IntRange(1, count-1).Draw(t, "target")
		before, after, own, margin := "---\n", "", "", ""
		if nested {
			before, margin = before+"steps:\n", rapid.SampledFrom([]string{"  ", "    ", "\t  "}).Draw(t, "margin")
		}
		for i := range count {
			lead := margin
			if nested && i == 0 {
				lead = margin[:len(margin)-2] + "- "
			}
			entry := fmt.Sprintf("%sk%d: %s\n",
				lead, i, strings.ReplaceAll(rapid.SampledFrom(values).Draw(t, "value"), "~", margin))
			gap := rapid.SampledFrom([]string{"", "\n", "# note\n"}).Draw(t, "gap")
			switch {
			case i < target:
				before += entry + gap
			case i == target:
				own, after = entry, gap
			default:
				after += entry + gap
			}
		}
		after += "last: x\n---\nBody\n---\n"
		lineEnds := strings.NewReplacer("\n", eol)
		before, own, after = lineEnds.Replace(before), lineEnds.Replace(own), lineEnds.Replace(after)
		d, problems := Parse([]byte(before + own + after))
		if d == nil {
			t.Fatalf("%q: %v", before+own+after, problems)
			return
		}

		want := d.Root.Clone()
		parent, key := want, fmt.Sprint("k", target)
		if nested {
			parent = step(want)
		}
		value := Text(anyText.Draw(t, "text"))
		if rapid.Bool().Draw(t, "list") {
			value = Texts(rapid.SliceOfN(anyText, 0, 3).Draw(t, "texts"))
		}
		switch rapid.SampledFrom([]string{"set", "remove", "add"}).Draw(t, "edit") {
		case "set":
			parent.Set(key, value)
		case "remove":
			parent.Set(key, nil)
		case "add":
			parent.Fields = slices.Insert(parent.Fields, parent.index(key)+1, Field{Key: "new", Value: value})
			before += own
		}
		got, _, err := d.Rewrite(want)
		if err != nil || !strings.HasPrefix(string(got), before) || !strings.HasSuffix(string(got)[len(before):], after) {
			t.Fatalf("%q became %q: %v", d.text, got, err)
		}
	})
}

func TestWhatIsWrittenIsStrictYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText.Draw(t, "text")
		data := New(&Node{
			Kind: Map, Fields: []Field{{Key: "name", Value: Text(text)}, {Key: "steps", Value: Texts([]string{text})}},
		}, "")
		var other struct {
			Name  yaml.Node
			Steps []string
		}
		if err := yaml.Unmarshal(data, &other); err != nil || other.Name.Tag != "!!str" || other.Name.Value != text ||
			other.Steps[0] != text {
			t.Fatalf("%q reads as %+v: %v", data, other, err)
		}
		if d, problems := Parse(data, testKeys); problems != nil || d.Root.Get("name").Text != text {
			t.Fatalf("%q: %v", data, problems)
		}
	})
}

func TestBlendKeepsBothSidesWords(t *testing.T) {
	base := mustParse(t, "---\nname: x\nstate: a\n---\none\ntwo\nthree\n")
	ours := mustParse(t, "---\nname: x # mine\nstate: b\n---\nONE\ntwo\nthree\nours\n")
	theirs := mustParse(t, "---\nname: x\nstate: c # theirs\n---\none\ntwo\nTHREE\ntheirs\n")
	got, clashed := MergeText(base, ours, theirs)
	for _, word := range []string{"# mine", "# theirs", "ONE\ntwo\nTHREE\n", "\nours\n", "\ntheirs\n"} {
		if !strings.Contains(string(got), word) || clashed {
			t.Errorf("%q lacks %q (clashed: %v)", got, word, clashed)
		}
	}
	got, clashed = MergeText(base, ours, mustParse(t, "---\nname: x\nstate: a\n---\nUno\ntwo\nthree\n"))
	if !clashed || !strings.Contains(string(got), "ONE\nUno\n") {
		t.Errorf("got %q, clashed: %v", got, clashed)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d, problems := Parse(data, testKeys)
		for _, p := range problems {
			if p.Line < 1 || p.Column < 1 || p.Hint == "" {
				t.Fatalf("incomplete diagnostic: %+v", p)
			}
		}
		if (d == nil) != problems.Failed() {
			t.Fatalf("document %v with %v", d, problems)
		}
		if d == nil {
			return
		}
		if same, _, err := d.Rewrite(d.Root.Clone()); err != nil || string(same) != string(data) {
			t.Fatalf("an edit of nothing gave %q, %v", same, err)
		}
	})
}

func FuzzRewrite(f *testing.F) {
	for _, text := range forms() {
		f.Add([]byte(text), "a: b\nc", uint8(len(text)))
	}
	f.Fuzz(func(t *testing.T, data []byte, text string, choice uint8) {
		d, _ := Parse(data, testKeys)
		if d == nil {
			return
		}
		want := d.Root.Clone()
		parent := want
		if steps := want.Get("steps"); choice&1 == 0 && steps != nil && len(steps.Items) > 0 && steps.Items[0].Kind == Map {
			parent = steps.Items[0]
		}
		value := Text(strings.ToValidUTF8(text, ""))
		if choice&2 == 0 {
			value = nil
		}
		parent.Set(testKeys.Names()[int(choice>>2)%5], value)
		got, _, err := d.Rewrite(want)
		if err != nil {
			return // refusing is safe
		}
		if again, problems := Parse(got, testKeys); again == nil || !Equal(again.Root, want) || again.Body != d.Body {
			t.Fatalf("%q: %v", got, problems)
		}
	})
}
