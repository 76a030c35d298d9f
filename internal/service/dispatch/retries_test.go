//go:build unix

package dispatch

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
)

func TestAForegroundRunSaysWhyItWaits(t *testing.T) {
	f := newFixture(t, "", oneSubtask)
	f.Write(config.Path, "format: 1\n")
	f.Write(missionFile, "---\nnombre: M\nestado: en_progreso\nsubtareas:\n- {id: a, tipo: investigacion, intento: 1, "+
		`fallos: 1, ultimo_fallo: "It crashed:\nat length", reintentar_en: 2999-01-01T00:00:00Z}`+"\n---\n")
	notes := testbed.NewDir(t)
	log, err := os.Create(notes.Path("log"))
	testbed.Must(t, err)
	defer log.Close()
	d := New(openTrusted(f.Dir), slog.New(slog.NewTextHandler(log, nil)))
	stop := f.background(func(ctx context.Context) { _ = d.Drain(ctx) })
	testbed.Eventually(t, "the notice", func() bool {
		return strings.Contains(notes.Read("log"), "m/a is tried again in")
	})
	stop()
	if text := notes.Read("log"); !strings.Contains(text, `: It crashed" hint="see its output: mision run logs m/a"`) {
		t.Errorf("the log is:\n%s", text)
	}
}
