// Package servicelog is the log of a long-running loop. It logs a lasting problem once, however often the loop meets it.
package servicelog

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"control-mision/internal/core/fault"
	"control-mision/internal/core/txn"
)

// A Logger remembers which problems it has logged, by topic. Any goroutine may use it.
type Logger struct {
	*slog.Logger
	// Repeat, if set, is the time after which a problem that is met again is logged again.
	Repeat time.Duration

	mu     sync.Mutex
	logged map[problemID]time.Time
}

type problemID struct{ topic, key string }

// A Problem is a line of the log about something that may last.
type Problem struct {
	// Key tells one problem from another. By default it is the message.
	Key     string
	Level   slog.Level
	Message string
	// Attrs are pairs of keys and values, as slog takes them.
	Attrs []any
}

func (p Problem) id(topic string) problemID { return problemID{topic, cmp.Or(p.Key, p.Message)} }

// Warning returns a problem with a hint on what to do.
func Warning(message, hint string) Problem {
	return Problem{Level: slog.LevelWarn, Message: message, Attrs: []any{"hint", hint}}
}

// New returns a logger that writes to log.
func New(log *slog.Logger) *Logger { return &Logger{Logger: log, logged: map[problemID]time.Time{}} }

// Add logs those of the problems that the topic does not have yet.
func (l *Logger) Add(topic string, problems ...Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range problems {
		if at, known := l.logged[p.id(topic)]; !known || l.Repeat > 0 && time.Since(at) > l.Repeat {
			l.logged[p.id(topic)] = time.Now()
			l.Log(context.Background(), p.Level, p.Message, p.Attrs...)
		}
	}
}

// Set is Add for a topic's whole list of problems. It forgets any other, which is so logged again if it comes back,
// and reports whether it forgot one.
func (l *Logger) Set(topic string, problems ...Problem) (resolved bool) {
	l.Add(topic, problems...)
	current := map[problemID]bool{}
	for _, p := range problems {
		current[p.id(topic)] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.logged)
	maps.DeleteFunc(l.logged, func(id problemID, _ time.Time) bool { return id.topic == topic && !current[id] })
	return len(l.logged) < before
}

// SetError is Set for a topic that has one error at most. The message is the prefix and the error.
func (l *Logger) SetError(topic, prefix string, err error) {
	if err == nil {
		l.Set(topic)
		return
	}
	_, hint := fault.Explain(err)
	l.Set(topic, Warning(prefix+err.Error(), hint.String()))
}

// Commits logs a line for each commit.
func (l *Logger) Commits(commits []txn.Commit) {
	for _, c := range commits {
		l.Info(c.Subject(), "commit", string(c.Commit), "mission", string(c.Mission), "event", string(c.Event),
			"actor", c.Actor)
	}
}
