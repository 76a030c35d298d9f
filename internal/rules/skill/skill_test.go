package skill

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
)

func codes(problems document.Diagnostics) string {
	var found []string
	for _, p := range problems {
		found = append(found, string(p.Code))
	}
	return strings.Join(found, " ")
}

func TestParse(t *testing.T) {
	s, problems := Parse("deploy", New("deploy", "Ships: with care", "Steps.\n"))
	if len(problems) > 0 || s.Description != "Ships: with care" || s.Version != FirstVersion ||
		!strings.Contains(s.Body, "Steps.") {
		t.Errorf("a new skill reads as %+v, with %v", s, problems)
	}

	s, problems = Parse("deploy", []byte("---\nnombre: otro\ndescripcion: D\nmetadata: {version: 2.1}\n---\n"))
	if s.Name != "deploy" || s.Version != "2.1" || codes(problems) != "name-mismatch" {
		t.Errorf("got %+v and %v, want the folder's name, the metadata's version and a warning", s, problems)
	}

	for _, text := range []string{"", "Only text.\n", "---\nname: deploy\n---\n", "---\ndescription: D\n---\n"} {
		if s, problems := Parse("deploy", []byte(text)); s != nil || !problems.Failed() {
			t.Errorf("%q was taken", text)
		}
	}
}

func parse(t *testing.T, data []byte) *document.Document {
	t.Helper()
	doc, problems := document.Parse(data, Keys)
	if doc == nil {
		t.Fatalf("%v in:\n%s", problems, data)
	}
	return doc
}

func TestAnExportIsPortableAndCanBeUndone(t *testing.T) {
	shared := "name: Deploy It\nversion: 1.2.0\ndescription: " + strings.Repeat("long ", 300) + "end\n" +
		"allowed-tools: [Read, Bash]\nruntime: {max_turns: 5}\n"
	data := Export("deploy-it", parse(t, []byte("---\n# A comment.\n"+shared+"persona: rocket # Secret.\n---\nSteps.\n")))
	if text := string(data); strings.Contains(text, "rocket") || strings.Contains(text, "Secret") ||
		!strings.Contains(text, "# A comment.") || !strings.HasSuffix(text, "Steps.\n") {
		t.Errorf("it should lose the persona, and keep the comment and the body:\n%s", data)
	}

	exported := parse(t, data).Root
	var keys []string
	for _, f := range exported.Fields {
		keys = append(keys, f.Key)
	}
	if !slices.Equal(keys, []string{"name", "description", "allowed-tools", "metadata"}) ||
		exported.Get("name").Text != "deploy-it" || exported.Get("allowed-tools").Text != "Read Bash" ||
		len([]rune(exported.Get("description").Text)) > 1024 {
		t.Errorf("it is not in the Agent Skills format:\n%s", data)
	}

	original := parse(t, []byte("---\n"+shared+"---\n")).Root
	if restored := Restore(exported); !document.Equal(restored, original) {
		t.Errorf("it came back as:\n%s", document.NewYAML(restored))
	}
	if Restore(original) != nil {
		t.Error("a skill that was never exported was restored")
	}
}

func TestAssetsLeaveOutWhatIsPrivate(t *testing.T) {
	files := fstest.MapFS{"s/scripts/run.sh": {Mode: 0o755}, "s/link": {Mode: fs.ModeSymlink}}
	for _, name := range strings.Fields("SKILL.md notes.md notes.md~ .git/config .env user/me.md persona.yaml") {
		files["s/"+name] = &fstest.MapFile{}
	}
	listed := func(only ...string) string {
		assets, problems := Assets(files, "s", only...)
		var names []string
		for _, a := range assets {
			names = append(names, fmt.Sprintf("%s:%o", a.Path, a.Mode()))
		}
		for _, p := range problems {
			names = append(names, string(p.Code)+":"+p.Path)
		}
		return strings.Join(names, " ")
	}
	want := "notes.md:644 scripts/run.sh:755 left-out:s/.env left-out:s/link left-out:s/persona.yaml left-out:s/user"
	if got := listed(); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if got := listed("scripts"); got != "scripts/run.sh:755" {
		t.Errorf("under scripts, got %s", got)
	}
}

func TestAssetsHaveLimits(t *testing.T) {
	many := fstest.MapFS{}
	for i := range MaxFiles {
		many[fmt.Sprint("s/", i)] = &fstest.MapFile{}
	}
	if assets, _ := Assets(many, "s"); len(assets) != MaxFiles {
		t.Errorf("at the limit, got %d files", len(assets))
	}
	many["s/more"] = &fstest.MapFile{}
	for _, files := range []fstest.MapFS{many, {"s/large": {Data: make([]byte, MaxBytes+1)}}} {
		if assets, problems := Assets(files, "s"); assets != nil || !problems.Failed() {
			t.Errorf("past a limit, got %d files and %v", len(assets), problems)
		}
	}
}

func TestZip(t *testing.T) {
	data, err := Zip("deploy", []Asset{{Path: "scripts/run.sh", Data: []byte("echo"), Executable: true}})
	testbed.Must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	testbed.Must(t, err)
	content, err := fs.ReadFile(archive, "deploy/scripts/run.sh")
	testbed.Must(t, err)
	if f := archive.File[0]; string(content) != "echo" || f.Mode() != 0o755 || f.Modified.Year() != 1980 {
		t.Errorf("got %q, with the mode %v and the time %v", content, f.Mode(), f.Modified)
	}
}
