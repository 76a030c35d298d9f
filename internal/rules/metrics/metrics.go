// Package metrics turns what happened to subtasks into figures, each with the count behind it.
package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
	"unique"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// A Change is a subtask as one commit left it, and the event that the commit was for it.
type Change struct {
	mission.Ref
	// Source is for the caller, to say where it found the change.
	Source string
	Event  mission.Event
	State  mission.State
	// Time is the commit's. Started is in the file, and so is the Stamp of a completion or a block.
	Time, Started, Stamp     Instant
	Type, Assignee, Estimate string
}

// ChangeOf takes what a subtask says of itself.
func ChangeOf(id mission.ID, sub *mission.Subtask) Change {
	c := Change{
		Ref: mission.Ref{Mission: id, Subtask: sub.ID}, State: sub.State, Started: At(sub.StartedAt),
		Type: string(sub.Type), Assignee: sub.Assignee, Estimate: sub.Estimate,
	}
	switch sub.State {
	case mission.Completed:
		c.Stamp = At(sub.CompletedAt)
	case mission.Blocked:
		c.Stamp = At(sub.BlockedAt)
	}
	return c
}

// Interned is for a change that is kept. Its texts would otherwise keep the whole mission in memory.
func (c Change) Interned() Change {
	c.Mission, c.Subtask, c.State = intern(c.Mission), intern(c.Subtask), intern(c.State)
	c.Type, c.Assignee, c.Estimate = intern(c.Type), intern(c.Assignee), intern(c.Estimate)
	return c
}

func intern[S ~string](text S) S { return unique.Make(text).Value() }

// An Instant is a time to the second, in a third of the room. Zero is the zero time.
type Instant int64

// At drops what is less than a second.
func At(t time.Time) Instant { return Instant(t.Unix() - time.Time{}.Unix()) }

func (i Instant) time() time.Time { return time.Unix(int64(i)+time.Time{}.Unix(), 0).UTC() }

// Seconds is a length of time that JSON has as a number of seconds.
type Seconds time.Duration

// MarshalJSON writes the number.
func (s Seconds) MarshalJSON() ([]byte, error) { return []byte(s.Number()), nil }

// Number is the seconds, to a thousandth.
func (s Seconds) Number() string {
	return strconv.FormatFloat(float64(time.Duration(s).Milliseconds())/1000, 'f', -1, 64)
}

func (s Seconds) String() string { return mission.FormatDuration(time.Duration(s)) }

// Metrics are the figures of a period.
type Metrics struct {
	Since time.Time `json:"since,omitzero"`
	Agent string    `json:"agent,omitempty"`
	// The lists are ordered by name.
	Resolution []Resolution `json:"resolution_by_type"`
	Blocks     []Blocks     `json:"blocks_by_agent"`
	Load       []Load       `json:"load_by_agent"`
	Estimates  []Estimates  `json:"estimates_by_type"`
}

// Resolution is the time from a subtask's first start to its completion.
type Resolution struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
	// Untimed is how many more were completed with no start on record.
	Untimed int     `json:"untimed"`
	Mean    Seconds `json:"mean_seconds"`
	Median  Seconds `json:"median_seconds"`
	P90     Seconds `json:"p90_seconds"`
}

// Blocks is how many of the subtasks that an agent worked on were blocked.
type Blocks struct {
	Agent   string  `json:"agent"`
	Tasks   int     `json:"tasks"`
	Blocked int     `json:"blocked"`
	Rate    float64 `json:"rate"`
	Retries int     `json:"retries"`
}

// Load is what an agent has done in the period, and what it has now.
type Load struct {
	Agent      string  `json:"agent"`
	Completed  int     `json:"completed"`
	InProgress int     `json:"in_progress"`
	Blocked    int     `json:"blocked"`
	Pending    int     `json:"pending"`
	Worked     Seconds `json:"worked_seconds"`
}

// Open is how many subtasks the agent has now.
func (l Load) Open() int { return l.InProgress + l.Blocked + l.Pending }

// Estimates sets the time in progress of completed subtasks against their estimates.
type Estimates struct {
	Type      string  `json:"type"`
	Count     int     `json:"count"`
	Estimated Seconds `json:"estimated_seconds"`
	Actual    Seconds `json:"actual_seconds"`
	Ratio     float64 `json:"ratio"`
}

// A Filter narrows the figures. Its zero value lets all through.
type Filter struct {
	Since time.Time
	Agent string
}

// A life is one subtask since it was last completed.
type life struct {
	state        mission.State
	first, since time.Time
	worker       string
	worked       time.Duration
}

// A subtask also remembers, across its lives, who has worked on it and who was blocked.
type subtask struct {
	life
	workers, blocked []string
}

type tally struct {
	Filter
	times      map[string][]time.Duration
	resolution map[string]*Resolution
	blocks     map[string]*Blocks
	load       map[string]*Load
	estimates  map[string]*Estimates
	// spans has the estimates that have been read.
	spans map[string]time.Duration
}

// Compute takes the changes, oldest first, and the subtasks of approved missions that are open after the last.
func Compute(changes, open []Change, f Filter) *Metrics {
	t := &tally{
		f, map[string][]time.Duration{}, map[string]*Resolution{}, map[string]*Blocks{}, map[string]*Load{},
		map[string]*Estimates{}, map[string]time.Duration{},
	}
	subtasks := map[mission.Ref]*subtask{}
	for _, c := range changes {
		// Two clones may each have made the same transition.
		if l := row(subtasks, mission.Ref{Mission: c.Mission, Subtask: c.Subtask}); l.state != c.State {
			t.add(l, c)
		}
	}
	for _, c := range open {
		if t.covers(c.Assignee) {
			l := row(t.load, c.Assignee)
			switch c.State {
			case mission.InProgress:
				l.InProgress++
			case mission.Blocked:
				l.Blocked++
			default:
				l.Pending++
			}
		}
	}
	return &Metrics{
		Since: f.Since, Agent: f.Agent,
		Resolution: rows(t.resolution, func(name string, r *Resolution) { r.Type = name; r.sum(t.times[name]) }),
		Blocks: rows(t.blocks, func(name string, b *Blocks) {
			b.Agent, b.Rate = name, float64(b.Blocked)/float64(b.Tasks)
		}),
		Load: rows(t.load, func(name string, l *Load) { l.Agent = name }),
		Estimates: rows(t.estimates, func(name string, e *Estimates) {
			e.Type, e.Ratio = name, float64(e.Actual)/float64(e.Estimated)
		}),
	}
}

func (t *tally) covers(agent string) bool {
	return agent != "" && (t.Agent == "" || agent == t.Agent || document.Squash(agent) == document.Squash(t.Agent))
}

// add prefers the file's stamps to the commit's time, since a squash or an import loses that.
func (t *tally) add(l *subtask, c Change) {
	at, started := cmp.Or(c.Stamp, c.Time).time(), c.Started.time()
	if l.first.IsZero() && l.state.Open() && c.State != mission.Pending &&
		!started.IsZero() { // it started in this commit, or before the history does
		l.first = started
		if c.State == mission.InProgress {
			at = started
		} else {
			l.since, l.worker = started, c.Assignee
		}
	}
	if !l.since.IsZero() {
		l.worked += max(at.Sub(l.since), 0)
		if from := slices.MaxFunc([]time.Time{l.since, t.Since}, time.Time.Compare); at.After(from) && t.covers(l.worker) {
			row(t.load, l.worker).Worked += Seconds(at.Sub(from))
		}
	}
	l.state, l.since = c.State, (time.Time{})
	if c.State == mission.InProgress {
		l.first, l.since, l.worker = cmp.Or(l.first, at), at, c.Assignee
	}
	if !at.Before(t.Since) && (t.Agent == "" || t.covers(c.Assignee)) {
		t.count(l, c, at)
	}
	if !c.State.Open() {
		l.life = life{state: c.State}
	}
}

func (t *tally) count(l *subtask, c Change, at time.Time) {
	if c.State == mission.Cancelled || c.State == mission.Pending && c.Event != mission.Retry {
		return
	}
	if c.Assignee != "" {
		b := row(t.blocks, c.Assignee)
		if !slices.Contains(l.workers, c.Assignee) {
			l.workers, b.Tasks = append(l.workers, c.Assignee), b.Tasks+1
		}
		switch {
		case c.State == mission.Blocked && !slices.Contains(l.blocked, c.Assignee):
			l.blocked, b.Blocked = append(l.blocked, c.Assignee), b.Blocked+1
		case c.State == mission.Pending:
			b.Retries++
		case c.State == mission.Completed:
			row(t.load, c.Assignee).Completed++
		}
	}
	if c.State != mission.Completed {
		return
	}
	kind := cmp.Or(c.Type, "-")
	if r := row(t.resolution, kind); l.first.IsZero() {
		r.Untimed++
		return
	}
	t.times[kind] = append(t.times[kind], max(at.Sub(l.first), 0))
	estimate, read := t.spans[c.Estimate]
	if !read {
		estimate, _ = document.ParseDuration(c.Estimate)
		t.spans[c.Estimate] = estimate
	}
	if estimate > 0 {
		e := row(t.estimates, kind)
		e.Count++
		e.Estimated += Seconds(estimate)
		e.Actual += Seconds(l.worked)
	}
}

// sum takes the 90th percentile by nearest rank, so it is always a time that was seen.
func (r *Resolution) sum(times []time.Duration) {
	n := len(times)
	r.Count = n
	if n == 0 {
		return
	}
	slices.Sort(times)
	var total float64 // a sum of nanoseconds overflows at 292 years
	for _, d := range times {
		total += float64(d)
	}
	r.Mean = Seconds(total / float64(n))
	r.Median = Seconds(times[(n-1)/2]/2 + times[n/2]/2)
	r.P90 = Seconds(times[(9*n+9)/10-1])
}

func row[K comparable, V any](table map[K]*V, key K) *V {
	found := table[key]
	if found == nil {
		found = new(V)
		table[key] = found
	}
	return found
}

func rows[V any](table map[string]*V, finish func(string, *V)) []V {
	list := make([]V, 0, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		finish(name, table[name])
		list = append(list, *table[name])
	}
	return list
}
