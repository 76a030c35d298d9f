//go:build unix

package main

import (
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// workspacePage makes a workspace in a language, and returns it with the fenced blocks of one kind in a page under
// its control-mision.
func workspacePage(t *testing.T, language, page, kind string) (ws e2e.Workspace, blocks []string) {
	t.Helper()
	ws = e2e.In(testbed.NewDir(t))
	ws.Run("mision", "init", "--language", language)
	fence := regexp.MustCompile("(?s)```" + kind + "\n(.*?)```")
	for _, match := range fence.FindAllStringSubmatch(ws.Read("control-mision/"+page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, kind)
	}
	return ws, blocks
}

func TestTheWorkedExamplesRunAsWritten(t *testing.T) {
	for page, language := range map[string]string{
		"ejemplo-001.md": "es", "ejemplo-002.md": "es", "example-001.md": "en", "example-002.md": "en",
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			ws, blocks := workspacePage(t, language, "ejemplos/"+page, "sh")
			output := ""
			for line := range strings.Lines(strings.Join(blocks, "")) {
				if want, ok := strings.CutPrefix(strings.TrimSpace(line), "# → "); !ok {
					output = ws.Run("sh", "-c", line)
				} else if !strings.Contains(output, want) {
					t.Fatalf("no %q in:\n%s", want, output)
				}
			}
			ws.ExpectIntact()
		})
	}
}

func TestTheSampleMessagesAreValid(t *testing.T) {
	for _, c := range []struct{ language, page, topic string }{
		{"es", "formatos.md", "mensajes: "}, {"en", "formats.md", "messages: "},
	} {
		ws, samples := workspacePage(t, c.language, "docs/comunicacion/"+c.page, "markdown")
		for i, sample := range samples {
			ws.Write("control-mision/mensajes/"+string(rune('a'+i))+".md", sample)
		}
		if out := ws.Run("mision", "reconcile"); strings.Count(out, c.topic) != len(samples) {
			t.Fatal(out)
		}
	}
}
