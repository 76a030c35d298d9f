//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

// blocks returns the fenced blocks of one language in a page under control-mision.
func blocks(t *testing.T, page, language string) (found []string) {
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
			s, output := newSpace(t), ""
			for line := range strings.Lines(strings.Join(blocks(t, "ejemplos/"+page, "sh"), "")) {
				if want, ok := strings.CutPrefix(strings.TrimSpace(line), "# → "); !ok {
					output = s.Run("sh", "-c", line)
				} else if !strings.Contains(output, want) {
					t.Fatalf("no %q in:\n%s", want, output)
				}
			}
			s.Sound()
		})
	}
}

func TestTheSampleMessagesAreValid(t *testing.T) {
	s, samples := newSpace(t), blocks(t, "docs/comunicacion/formatos.md", "markdown")
	for i, sample := range samples {
		s.Write("control-mision/mensajes/"+string(rune('a'+i))+".md", sample)
	}
	if out := s.Run("mision", "reconcile"); strings.Count(out, "mensajes: ") != len(samples) {
		t.Fatal(out)
	}
}
