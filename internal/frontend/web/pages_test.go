package web

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/core/live"
	"control-mision/internal/rules/mission"
)

func TestMarkdownStaysText(t *testing.T) {
	for source, want := range map[string]string{
		"<script>alert(1)</script>":          "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <img src=x onerror=y> b":          "<p>a &lt;img src=x onerror=y&gt; b</p>",
		"[a *b*](javascript:alert(1))":       "<p>a <em>b</em> (<code>javascript:alert(1)</code>)</p>",
		"[a](&#106;avascript:alert(1))":      "<p>a (<code>&amp;#106;avascript:alert(1)</code>)</p>",
		"<javascript:alert(1)>":              "<p>javascript:alert(1)</p>",
		"[](<javascript:\\<b\\>>)":           "<p>javascript:&lt;b&gt;</p>",
		"[a](/logout)":                       "<p>a (<code>/logout</code>)</p>",
		"[a](<src/\\<b\\>.go>)":              "<p>a (<code>src/\\&lt;b\\&gt;.go</code>)</p>",
		"uno\ndos":                           "<p>uno<br>\ndos</p>",
		"![foto](https://example.com/a.png)": `<p><a href="https://example.com/a.png">foto</a></p>`,
		`[a](https://example.com/"x "t\"")`:  `<p><a href="https://example.com/%22x">a</a></p>`,
		"# Uno":                              "<h3>Uno</h3>",
		"| a |\n|--:|":                       "<table>\n<thead>\n<tr>\n<th align=\"right\">a</th>\n</tr>\n</thead>\n</table>",
		strings.Repeat("[", 5000) + "<b>":    "<pre>" + strings.Repeat("[", 5000) + "&lt;b&gt;</pre>",
	} {
		if got := strings.TrimSpace(string(markdown(source))); got != want {
			t.Errorf("%.60q gave %.200q", source, got)
		}
	}
}

func TestGraph(t *testing.T) {
	m := &mission.Mission{ID: "m", Subtasks: []mission.Subtask{
		{ID: "d", Name: "d", DependsOn: []string{"b", "c", "a"}}, {ID: "a", Name: "a"},
		{ID: "b", Name: "b", DependsOn: []string{"a"}}, {ID: "c", Name: "c", DependsOn: []string{"a", "otra/x"}},
	}}
	g, places, layers := newGraph(m, strings.Clone, strings.Clone), map[[2]int]bool{}, map[string]int{}
	for _, n := range g.Nodes {
		places[[2]int{n.X, n.Y}], layers[n.Name] = true, n.layer
		if n.X+nodeWidth > g.Width || n.Y+nodeHeight > g.Height {
			t.Errorf("%s is outside the drawing", n.Name)
		}
	}
	if got := fmt.Sprint(layers, len(places), len(g.Edges)); got != "map[a:0 b:1 c:1 d:2 otra/x:0] 5 6" {
		t.Errorf("got %s", got)
	}
	m.Subtasks[1].DependsOn = []string{"d"}
	if len(newGraph(m, strings.Clone, strings.Clone).Edges) != 7 {
		t.Error("a cycle, which a merge can make, lost an edge")
	}
}

func TestDiff(t *testing.T) {
	var before string
	for i := range 30 {
		before += fmt.Sprintln(i)
	}
	lines, added, removed := diff(live.Rewrite{
		Before: before, After: strings.NewReplacer("\n5\n", "\nfive\n", "\n20\n", "\n").Replace(before),
	})
	want := "[{same 3} {same 4} {del 5} {add five} {same 6} {same 7} {gap } {same 18} {same 19} {del 20} {same 21} {same 22}] 1 2"
	if got := fmt.Sprint(lines, added, removed); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRelativeLinksLeadToFilesAndMissions(t *testing.T) {
	in := folder{
		Files: []fileLink{linkToFile("m", "docs/an\u0303o #1.md")}, Dir: "entregas",
		missionAt: func(relative string) string { return map[string]string{"../otra": "/missions/otra"}[relative] },
	}
	for address, want := range map[string]string{
		"../docs/año%20%231.md#top": `<a href="/missions/m/files/docs/an%CC%83o%20%231.md">a</a>`,
		"../../otra/":               `<a href="/missions/otra">a</a>`,
		"docs/año%20%231.md":        "a (<code>docs/año%20%231.md</code>)",
		"//example.com/../otra":     "a (<code>//example.com/../otra</code>)",
	} {
		if got := string(markdownIn(in, "[a]("+address+")")); got != "<p>"+want+"</p>\n" {
			t.Errorf("%s gave %s", address, got)
		}
	}
}
