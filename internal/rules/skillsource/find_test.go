package skillsource

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/persona"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func page(name string, more ...string) *fstest.MapFile {
	return file(
		"---\nname: " + name + "\ndescription: Does it.\n" + strings.Join(append(more, "---"), "\n") + "\nSteps.\n",
	)
}

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func TestFind(t *testing.T) {
	for name, c := range map[string]struct {
		files fstest.MapFS
		at    string
		// want has "KIND NAME" for each item, "+FILE" for each of its assets, and "CODE in FILE" for each problem.
		want []string
	}{
		"a repository": {fstest.MapFS{
			"skills/pdf/SKILL.md": page("PDF Tools"), "skills/pdf/forms.md": page("inner"), "agents/tester.md": page("tester"),
			"personas/rocket.yaml": file("name: Rocket\n"), "README.md": page("readme"), "commands/ship.md": page("ship"),
			"ci.yaml": file("name: CI\n"), "node_modules/x/SKILL.md": page("x"), "user/me.md": page("me"),
		}, ".", []string{"agent tester", "persona rocket", "skill pdf-tools", "+forms.md"}},
		"a file among downloads": {fstest.MapFS{
			"downloads/SKILL.md": page("pdf"), "downloads/taxes.txt": file(""), "downloads/scripts/a.py": file(""),
		}, "downloads/SKILL.md", []string{"skill pdf", "+scripts/a.py"}},
		"one name twice": {
			fstest.MapFS{"a/SKILL.md": page("pdf"), "b/SKILL.md": page("pdf")},
			".", []string{"skill pdf", "duplicate-name in b/SKILL.md"},
		},
		"a bad one beside a good one": {
			fstest.MapFS{"a/SKILL.md": file("Only text.\n"), "b/SKILL.md": page("pdf")},
			".", []string{"skill pdf", "no-frontmatter in a/SKILL.md"},
		},
		"a name that is a path": {fstest.MapFS{"a/SKILL.md": page("../../up")}, ".", []string{"skill up"}},
		"links": {fstest.MapFS{
			"store/pdf/SKILL.md": page("pdf"), "in/pdf": link("../store/pdf"), "in/again": link("../store/pdf"),
			"in/broken": link("../gone"), "in/CLAUDE.md": link("AGENTS.md"), "in/own/SKILL.md": link("../../store/pdf/SKILL.md"),
		}, "in", []string{"skill pdf", "symlink in in/own/SKILL.md", "left-out in in/broken"}},
		"nothing there": {fstest.MapFS{}, "gone", []string{"unreadable in gone"}},
	} {
		items, problems := Find(c.files, c.files, c.at)
		var got []string
		for _, item := range items {
			got = append(got, string(item.Kind)+" "+item.Name)
			for _, asset := range item.Assets {
				got = append(got, "+"+asset.Path)
			}
		}
		for _, p := range problems {
			got = append(got, string(p.Code)+" in "+p.Path)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func findOne(t *testing.T, name string, content *fstest.MapFile) *Item {
	t.Helper()
	files := fstest.MapFS{name: content}
	items, problems := Find(files, files, name)
	if len(items) != 1 {
		t.Fatalf("got %d items, and %v", len(items), problems)
	}
	return items[0]
}

func TestASkillKeepsItsBytes(t *testing.T) {
	original := page("pdf", "license:   MIT # as it was typed")
	item := findOne(t, "pdf/SKILL.md", original)
	if item.Path != "skills/pdf/SKILL.md" || string(item.Data) != string(original.Data) {
		t.Errorf("got %s:\n%s", item.Path, item.Data)
	}
}

func TestASubagentBecomesAnExpert(t *testing.T) {
	item := findOne(t, "tester.md", page("tester", "tools: Read, Grep", "model: small", "maxTurns: 7"))
	a, problems := agent.Parse(item.Name, item.Data)
	if a == nil || !strings.HasPrefix(item.Path, agent.Expert.Dir()) || a.Runtime.Model != "small" ||
		a.Runtime.MaxTurns != 7 || !slices.Equal(a.Runtime.Tools, []string{"Read", "Grep"}) {
		t.Errorf("got %s, with %v:\n%s", item.Path, problems, item.Data)
	}
}

func TestAPersonaPageBecomesYAML(t *testing.T) {
	item := findOne(t, "p.md", page("tester", "type: persona", "persona: {name: Rocket, role: A mechanic}"))
	p, problems := persona.Parse(item.Path, item.Data)
	if p == nil || item.Path != persona.Dir+"/rocket.yaml" || p.Character != "A mechanic" || p.Notes != "Steps." {
		t.Errorf("got %s, with %v:\n%s", item.Path, problems, item.Data)
	}
}
