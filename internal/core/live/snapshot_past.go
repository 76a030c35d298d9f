package live

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A memo shares the answers of walks of the history among those who ask at about the same time.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]answer[V]
}

type answer[V any] struct {
	value V
	head  gitrepo.ID
	at    time.Time
	took  time.Duration
}

const (
	maxAnswers = 16
	// slowWalk is the length of a walk whose answer goes on being used for a while after the branch has moved.
	slowWalk = time.Second
)

func (m *memo[K, V]) get(key K, head gitrepo.ID, walk func() (V, error)) (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, known := m.answers[key]
	if age := time.Since(a.at); known && (a.head == head && age < time.Minute || a.took > slowWalk && age < 20*a.took) {
		return a.value, nil
	}
	began := time.Now()
	value, err := walk()
	if m.answers == nil || len(m.answers) >= maxAnswers {
		m.answers = map[K]answer[V]{}
	}
	if err == nil {
		m.answers[key] = answer[V]{value, head, time.Now(), time.Since(began)}
	}
	return value, err
}

// Log returns what happened to "ID", to "ID/SUB" or, with neither, to every mission.
func (s *Snapshot) Log(ctx context.Context, target string, limit int) ([]history.Entry, error) {
	entries, err := timeline.Log(ctx, s.fork(), target, limit)
	return entries, missing(err)
}

// Cancellations finds the entries that last cancelled a mission, under "", or else its subtasks, since a mission's file
// does not keep why. It looks at no more entries than the limit.
func (s *Snapshot) Cancellations(
	ctx context.Context, it *state.Item, limit int,
) (map[mission.SubtaskID]*history.Entry, error) {
	wanted := map[mission.SubtaskID]bool{}
	if it.Current.State == mission.Cancelled {
		wanted[""] = true
	} else {
		for i := range it.Current.Subtasks {
			if sub := &it.Current.Subtasks[i]; sub.State == mission.Cancelled {
				wanted[sub.ID] = true
			}
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	own, found := s.fork(), map[mission.SubtaskID]*history.Entry{}
	// These events are most of a history, and cancel nothing.
	for e, err := range own.History.Of(ctx, s.Head.Commit, it.Path, mission.Start, mission.Complete, mission.Retry) {
		if err != nil {
			return nil, err
		}
		if e.To == mission.Cancelled && wanted[e.Subtask] {
			if e.Author != nil {
				e.Actor = own.NameOf(*e.Author)
			}
			found[e.Subtask] = &e
			delete(wanted, e.Subtask)
		}
		limit--
		if len(wanted) == 0 || limit == 0 {
			break
		}
	}
	return found, nil
}

// ShowAt returns a mission as it was at a revision or a date.
func (s *Snapshot) ShowAt(ctx context.Context, id, revision string) (state.Detail, error) {
	detail, err := timeline.ShowAt(ctx, s.fork(), id, revision)
	return detail, missing(err)
}

// missing classes the refusal of a read that only names things.
func missing(err error) error {
	if _, refused := errors.AsType[*mission.Refusal](err); refused || errors.Is(err, gitrepo.ErrUnknownRevision) {
		return MissingError{err}
	}
	return err
}

// Metrics computes the figures of every agent, since a date or for a length of time.
func (s *Snapshot) Metrics(ctx context.Context, since string) (*metrics.Metrics, error) {
	return s.live.metrics.get(since, s.Head.Commit, func() (*metrics.Metrics, error) {
		return timeline.Metrics(ctx, s.fork(), since, "")
	})
}

// ErrDiverged means that a commit is not in the branch's history, as after a reset or a switch.
var ErrDiverged = errors.New("that commit is not in the history of the branch")

// Since returns what has happened after a commit, oldest first.
func (s *Snapshot) Since(ctx context.Context, commit gitrepo.ID) ([]history.Entry, error) {
	if commit == s.Head.Commit {
		return nil, nil
	}
	return s.live.recent.get([2]gitrepo.ID{commit, s.Head.Commit}, s.Head.Commit,
		func() (entries []history.Entry, err error) {
			own := s.fork()
			if has, err := own.Workspace.Contains(s.Head.Commit, commit); err != nil || !has {
				return nil, ErrDiverged
			}
			for e, err := range own.History.All(ctx, gitrepo.Since(commit, s.Head.Commit)) {
				if err != nil {
					return nil, err
				}
				e.After = nil
				if e.Author != nil {
					e.Actor = own.NameOf(*e.Author)
				}
				entries = append(entries, e)
			}
			slices.Reverse(entries)
			return entries, nil
		})
}

// Resolve finds the commit that a revision names.
func (s *Snapshot) Resolve(revision string) (gitrepo.ID, error) {
	commit, err := s.Workspace.Resolve(revision)
	return commit, missing(err)
}

// A Rewrite is the text of a mission's file before a commit and after it. A side is empty where there was no file.
type Rewrite struct{ Before, After string }

// Rewrites returns, by commit, what the newest commits did to a mission's file.
func (s *Snapshot) Rewrites(ctx context.Context, id string, limit int) (map[gitrepo.ID]Rewrite, error) {
	own := s.fork()
	file, err := own.PathOf(ctx, id)
	if err != nil {
		return nil, missing(err)
	}
	paths, err := own.History.Paths(ctx, s.Head.Commit, file)
	if err != nil {
		return nil, err
	}
	rewrites := map[gitrepo.ID]Rewrite{}
	for rev, err := range own.Workspace.Log(ctx, s.Head.Commit, paths...) {
		if err != nil || len(rewrites) == limit {
			return rewrites, err
		}
		var r Rewrite
		for _, change := range rev.Files {
			r.Before += s.text(change.Path, change.Before[0])
			r.After += s.text(change.Path, change.After)
		}
		rewrites[rev.ID] = r
	}
	return rewrites, nil
}

// text is empty for a version that is too large or is not text, which leaves nothing to show.
func (s *Snapshot) text(file string, blob gitrepo.ID) string {
	if blob == "" {
		return ""
	}
	data, _ := s.Workspace.Content(file, blob)
	text, _ := document.Decode(data)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// A SourceLine is a line of a file, by its number.
type SourceLine struct {
	Number int
	Text   string
}

// Around returns the line that a diagnostic is about, and its neighbours.
func (s *Snapshot) Around(d document.Diagnostic) (lines []SourceLine) {
	const reach, width = 3, 300
	if _, ok := workspace.MissionID(d.Path); !ok {
		return nil
	}
	text, _ := document.Decode(s.Workspace.ReadFile(d.Path).Data) // one that is not text has no line to show
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number >= d.Line-reach && number <= d.Line+reach {
			runes := []rune(strings.TrimRight(line, "\r\n"))
			lines = append(lines, SourceLine{number, document.Printable(string(runes[:min(len(runes), width)]))})
		}
	}
	return lines
}
