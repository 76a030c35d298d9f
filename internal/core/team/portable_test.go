package team_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	templates "control-mision"
	"control-mision/internal/base/document"
	"control-mision/internal/core/review"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/skillsource"
)

func catalogWorkspace(t *testing.T) (*testbed.Dir, *state.Store) {
	dir := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	c, err := state.Open(dir.Root)
	testbed.Must(t, err)
	t.Cleanup(c.Close)
	return dir, c
}

// catalogConforms checks an export against the Agent Skills rules, with a strict YAML reader.
func catalogConforms(t *testing.T, folder, text string) {
	t.Helper()
	var keys map[string]any
	matter, _, _ := strings.Cut(text, "\n---\n")
	testbed.Must(t, yaml.Unmarshal([]byte(matter), &keys))
	limits := map[string]int{
		"name": 64, "description": 1024, "compatibility": 500, "license": 1 << 20, "allowed-tools": 1 << 20,
	}
	if !strings.HasPrefix(text, "---\n") || keys["name"] != folder || keys["description"] == nil ||
		!regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`).MatchString(folder) {
		t.Errorf("%s: bad start, name or description", folder)
	}
	for key, value := range keys {
		if metadata, ok := value.(map[string]any); ok && key == "metadata" {
			if slices.ContainsFunc(slices.Collect(maps.Values(metadata)), func(v any) bool {
				_, isText := v.(string)
				return !isText
			}) {
				t.Errorf("%s: metadata is not all text: %v", folder, metadata)
			}
		} else if text, _ := value.(string); text == "" || utf8.RuneCountInString(text) > limits[key] {
			t.Errorf("%s: %s: %.40v", folder, key, value)
		}
	}
}

// catalogRoundTrip imports a folder, and checks that each export conforms and imports back with only its persona lost.
func catalogRoundTrip(t *testing.T, source string, every int) *team.ImportedSkills {
	dir, c := catalogWorkspace(t)
	done, err := team.ImportSkills(t.Context(), c, state.Caller{}, team.SkillImport{Source: source})
	testbed.Must(t, err)
	verdict, err := review.Validate(t.Context(), c, review.Validation{})
	testbed.Must(t, err)
	if problems := append(done.Diagnostics.Errors(), verdict.Diagnostics.Errors()...); len(problems) > 0 {
		t.Fatal(problems)
	}
	out, exported := testbed.NewDir(t), 0
	for i, b := range done.Imported {
		if b.Kind == skillsource.Persona || i%every != 0 {
			continue
		}
		name := map[skillsource.Kind]string{skillsource.Agent: "agents/"}[b.Kind] + b.Name
		_, err := team.ExportSkill(t.Context(), c, team.SkillExport{Name: name, Out: out.Path(string(b.Kind))})
		testbed.Must(t, err)
		catalogConforms(t, b.Name, out.Read(string(b.Kind)+"/"+b.Name+"/SKILL.md"))
		exported++
	}
	back, problems := skillsource.Find(os.DirFS(out.Root), os.DirFS(out.Root), ".")
	if len(back) != exported || len(problems) > 0 {
		t.Fatalf("%d of %d came back: %v", len(back), exported, problems)
	}
	for _, b := range back {
		before, _ := document.Parse([]byte(dir.Read(b.Path)), agent.Vocabularies...)
		after, _ := document.Parse(b.Data, agent.Vocabularies...)
		before.Root.Set("persona", nil)
		if !document.Equal(before.Root, after.Root) || before.Body != after.Body {
			t.Errorf("%s came back as:\n%.2000s", b.Path, b.Data)
		}
	}
	dir.ExpectIntact()
	return done
}

func TestCatalogExportsAwkwardSkills(t *testing.T) {
	source := testbed.NewDir(t)
	files := map[string]string{
		"colon": "\ufeff---\r\nname: Con Acentós_y__más\r\ndescription: Use when: it is #1\r\nversion: 1.10\r\n---\r\nBody\r\n",
		"long": "---\nname: long\ndescription: " + strings.Repeat("ñ ", 600) + "x\ncompatibility: " + strings.Repeat("x",
			501) + "\n---\n",
		"nested":  "---\nname: nested\ndescription: x\nversion: 2\nallowed-tools: [Read, Bash(git log)]\nmetadata: {version: 1.0, on: true, deep: {a: [1, {b: c}]}}\n---\n",
		"odd":     "---\nname: 2048\ndescription: |\n  one\n  ---\n  two\nodd key: x\nempty:\nnone: []\nmetadata: text\n---\n",
		"spanish": "---\nname: es\ndescription: x\ntipo: experto\npersona: {display_name: Ana}\nruntime: {max_turns: 3}\n---\n",
	}
	for name, text := range files {
		source.Write(name+"/SKILL.md", text)
	}
	if done := catalogRoundTrip(t, source.Root, 1); len(done.Imported) != len(files) {
		t.Errorf("imported %d", len(done.Imported))
	}
}

// TestCatalogTakesThePublicCorpus exports one in ten, or all under MISION_TEST_CORPUS=all, since each export reads the whole catalog.
func TestCatalogTakesThePublicCorpus(t *testing.T) {
	corpus, every := testbed.Shared(t, "corpus"), 10
	if os.Getenv("MISION_TEST_CORPUS") == "all" {
		every = 1
	}
	for name, want := range map[string]int{"wshobson-agents": 181 + 202, "superpowers": 14, "bach-agents": 13 + 20} {
		t.Run(name, func(t *testing.T) {
			if done := catalogRoundTrip(t, coretest.Unpack(t, filepath.Join(corpus, name+".tar.gz")),
				min(every, want/38+1)); len(done.Imported) != want {
				t.Errorf("imported %d, want %d", len(done.Imported), want)
			}
		})
	}
}
