package cli

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
)

// A logHandler prints the daemon's log for a person. Messages stand alone, so
// it shows only the attributes that add to them; --json has them all.
type logHandler struct {
	mu *sync.Mutex
	p  *printer
}

func newLogHandler(p *printer) logHandler { return logHandler{&sync.Mutex{}, p} }

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithAttrs([]slog.Attr) slog.Handler               { return h }
func (h logHandler) WithGroup(string) slog.Handler                    { return h }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := map[string]string{}
	r.Attrs(func(attr slog.Attr) bool {
		attrs[attr.Key] = document.OneLine(attr.Value.String())
		return true
	})
	line := []span{dim.of(r.Time.Format(time.TimeOnly) + " ")}
	if commit := attrs["commit"]; commit != "" {
		line = append(line, magenta.of(gitrepo.ID(commit).Short()+" "))
	}
	line = append(line,
		map[slog.Level]style{slog.LevelWarn: yellow, slog.LevelError: red}[r.Level].of(document.OneLine(r.Message)))
	if detail := attrs["actor"] + attrs["error"]; detail != "" {
		line = append(line, dim.of(" ("+detail+")"))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.p.spans(line...)
	if attrs["hint"] != "" {
		h.p.write(plain.of("       "))
		h.p.hint(attrs["hint"])
	}
	return h.p.flush()
}
