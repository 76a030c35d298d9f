package ui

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
	p  *Printer
}

// NewLogHandler returns a handler that prints the log for a person.
func NewLogHandler(p *Printer) slog.Handler { return logHandler{&sync.Mutex{}, p} }

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithAttrs([]slog.Attr) slog.Handler               { return h }
func (h logHandler) WithGroup(string) slog.Handler                    { return h }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := map[string]string{}
	r.Attrs(func(attr slog.Attr) bool {
		attrs[attr.Key] = document.OneLine(attr.Value.String())
		return true
	})
	line := []Span{Dim.Of(r.Time.Format(time.TimeOnly) + " ")}
	if commit := attrs["commit"]; commit != "" {
		line = append(line, Magenta.Of(gitrepo.ID(commit).Short()+" "))
	}
	line = append(line,
		map[slog.Level]Style{slog.LevelWarn: Yellow, slog.LevelError: Red}[r.Level].Of(document.OneLine(r.Message)))
	if detail := attrs["actor"] + attrs["error"]; detail != "" {
		line = append(line, Dim.Of(" ("+detail+")"))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.p.Spans(line...)
	if attrs["hint"] != "" {
		h.p.Print(Plain.Of("       "))
		h.p.Hint(attrs["hint"])
	}
	return h.p.Flush()
}
