//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// spanishPageBlocks returns the fenced blocks of one language in a page under control-mision.
func spanishPageBlocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../control-mision", page))
	testbed.Must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(data), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return found
}

func TestTheWorkedExamplesRunAsWritten(t *testing.T) {
	for _, page := range []string{"ejemplo-001.md", "ejemplo-002.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			ws, output := e2e.NewWorkspace(t), ""
			for line := range strings.Lines(strings.Join(spanishPageBlocks(t, "ejemplos/"+page, "sh"), "")) {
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
	ws, samples := e2e.NewWorkspace(t), spanishPageBlocks(t, "docs/comunicacion/formatos.md", "markdown")
	for i, sample := range samples {
		ws.Write("control-mision/mensajes/"+string(rune('a'+i))+".md", sample)
	}
	if out := ws.Run("mision", "reconcile"); strings.Count(out, "mensajes: ") != len(samples) {
		t.Fatal(out)
	}
}
