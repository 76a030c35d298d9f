package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/servicelog"
)

// logRetries says, once for each failed attempt, why it failed and how long its subtask waits for the next. Someone who
// watches Drain would otherwise see nothing for minutes. It reads the missions only after a commit.
func (d *Dispatcher) logRetries(ctx context.Context) {
	head, err := d.host.Store.Workspace.Head()
	if err != nil || head.Commit == d.retriesLogged {
		return
	}
	s, err := d.host.Store.Read(ctx)
	if err != nil { // the next pass meets the same error, and reports it
		return
	}
	d.retriesLogged = head.Commit
	for _, it := range s.Items {
		m := it.Current
		if m == nil || !m.Active() || d.Only != "" && m.ID != d.Only {
			continue
		}
		for i := range m.Subtasks {
			if wait := m.Subtasks[i].RetryAt.Sub(s.Board.Now); wait > 0 {
				d.host.Log.Add("retries", retryNotice(m.ID, &m.Subtasks[i], wait))
			}
		}
	}
}

func retryNotice(id mission.ID, sub *mission.Subtask, wait time.Duration) servicelog.Problem {
	task := mission.Ref{Mission: id, Subtask: sub.ID}
	reason, _, _ := strings.Cut(sub.LastFailure, "\n")
	return servicelog.Problem{
		Key:   fmt.Sprint(task, " ", sub.Attempt),
		Level: slog.LevelInfo,
		Message: fmt.Sprintf("%s is tried again in %s: %s",
			task, max(wait.Round(time.Second), time.Second), document.Shorten(strings.TrimSuffix(reason, ":"), 200)),
		Attrs: []any{"hint", fmt.Sprintf("see its output: mision run logs %s", task)},
	}
}
