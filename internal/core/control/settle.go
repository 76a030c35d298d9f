package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// An Ending is how a run ended.
type Ending string

// The endings.
const (
	// Proved means that the work is done, and passed its checks.
	Proved   Ending = "done"
	Stuck    Ending = "blocked"
	Rejected Ending = "rejected"
	// Faulted is the agent's failure, and spends a retry. Interrupted is not: a shutdown, or a partner that is down.
	Faulted     Ending = "failed"
	Interrupted Ending = "interrupted"
)

// A RunRecord is the outcome of a run. It is kept under RunRef before anything
// is done about it, so it survives a crash, an invalid file or a switched branch.
type RunRecord struct {
	Claim
	Ending Ending       `json:"ending"`
	Text   string       `json:"text"`
	Model  string       `json:"model,omitempty"`
	Usage  runner.Usage `json:"usage"`
	// Work is the commit of what it changed, if anything. Resumable is false for work that the next attempt must not start from.
	Work      gitrepo.ID `json:"work,omitempty"`
	Resumable bool       `json:"resumable,omitempty"`
	// Checks are those that passed.
	Checks []string `json:"checks,omitempty"`
	// ChangedTests are the existing tests, and the files that define a check, which the mission's work now changes.
	ChangedTests []string `json:"changed_tests,omitempty"`
	// Aside is what this run and the subtask's earlier ones made, and is not in Work.
	Aside []checkout.Aside `json:"aside,omitempty"`
	// Obstacle is set when mision blocked the subtask, and its agent did not.
	Obstacle bool `json:"obstacle,omitempty"`
	// Asked names the obstacles that a person has been told of. To unblock the subtask is to say to go on despite them.
	Asked []string  `json:"asked,omitempty"`
	Ended time.Time `json:"ended"`
	// Worker is who ran it, if not the machine that claimed it. Saw is that worker's commit of the workspace at the end,
	// which has all that the agent sent or added.
	Worker string     `json:"worker,omitempty"`
	Saw    gitrepo.ID `json:"saw,omitempty"`
	// Commit is the record's own, once it is kept.
	Commit gitrepo.ID `json:"-"`

	// enclosed are files to commit with it, as they are.
	enclosed  []gitrepo.Change
	published bool
}

// RunRef is where a run's record and work are kept, in its mission's repository.
func RunRef(run string) string { return "refs/mision/runs/" + run }

// AsideRefs is the prefix of the refs that keep what a run made and could not add to its branch.
func AsideRefs(run string) string { return "refs/mision/aside/" + run }

// ownAside lists what this run set aside under a ref of the mission's repository.
func (r *RunRecord) ownAside() []checkout.Aside {
	return slices.DeleteFunc(slices.Clone(r.Aside), func(aside checkout.Aside) bool {
		return aside.Repo != "" || !strings.HasPrefix(aside.Ref, AsideRefs(r.Run)+"/") || strings.ContainsAny(aside.Ref, ":*")
	})
}

// Keep stores a record in the repository.
func (code *Code) Keep(r *RunRecord) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	r.Commit, err = code.WriteNote(RunRef(r.Run), r.Work, fmt.Sprintf("%s: run %s, %s\n\n%s\n",
		r.Task, r.Run, r.Ending, data))
	return err
}

// Record returns a run's record, or nil.
func (code *Code) Record(run string) (*RunRecord, error) {
	if !mission.ID(run).Valid() {
		return nil, nil
	}
	note, err := code.ReadNote(RunRef(run))
	r := RunRecord{Commit: note.Commit}
	// It may have come from another machine, and its work will be named to git.
	if _, data, _ := strings.Cut(note.Text, "\n\n"); err != nil || json.Unmarshal([]byte(data), &r) != nil ||
		r.Run != run || r.Work != note.Work {
		return nil, err
	}
	return &r, nil
}

// Unverified is the value of the Checks trailer for work that had no check.
const Unverified = "unverified"

// ErrLater means that a record cannot be acted on now, and is to be settled again.
var ErrLater = errors.New("the mission's file is invalid or being saved")

// Settle acts on a run's record if its claim is still the current one. Either way it records what the run spent, once.
func (c *Control) Settle(ctx context.Context, r *RunRecord) (made []Made, err error) {
	// The push comes before the lock, so that a slow network delays no save.
	if err := c.Publish(ctx, r); errors.Is(err, gitrepo.ErrBehind) {
		r = new(*r)
		r.Ending, r.Text = Interrupted, r.Task.Mission.Branch()+" moved before this work could be added to it."
	} else if err != nil {
		return nil, err
	}
	err = Update(ctx, c, TxOptions{}, func(tx *Tx) error {
		made, err = settle(ctx, tx, r)
		return err
	})
	return made, err
}

// Publish is the first half of Settle: it puts proved work on the mission's branch, if its claim is still the current one.
// It fails with gitrepo.ErrBehind if the branch has moved under the run, whose work must then be merged and checked again.
func (c *Control) Publish(ctx context.Context, r *RunRecord) error {
	if r.Saw != "" {
		// What the agent did in the worker's clone, such as blocking its subtask, comes before its result.
		if seen, _ := c.ws.Contains("HEAD", r.Saw); !seen { // git fails on a commit that is not here yet
			if err := c.KeepUp(ctx); err != nil {
				return err
			}
		}
		r.Saw = ""
	}
	if r.Ending != Proved || r.Work == "" || r.published {
		return nil
	}
	s, err := c.Survey(ctx)
	if err != nil || !s.Holds(r.Claim) {
		return err
	}
	m := s.Lookup(r.Task.Mission)
	if sub := m.Subtask(r.Task.Subtask); s.held() != nil || sub == nil || !sub.Running() {
		return cmp.Or(s.HeldError(), ErrLater)
	}
	code, err := s.Code(m)
	if err != nil {
		return err
	}
	defer code.Close()
	err = code.Publish(ctx, m.ID, r.Work)
	r.published = err == nil
	return err
}

func settle(ctx context.Context, tx *Tx, r *RunRecord) ([]Made, error) {
	s := tx.View
	if reason := s.held(); reason != nil && r.Attempt > 0 {
		return nil, reason
	}
	if r.Attempt == 0 || !s.Holds(r.Claim) {
		return recordUsage(ctx, tx, r)
	}
	it := s.byID[r.Task.Mission]
	if it == nil || it.Invalid() {
		return nil, ErrLater
	}
	// The claim is judged as of the run's end: a daemon that was down since must not time it out.
	p, err := catchUpAt(ctx, s, it, r.Ended)
	if err != nil {
		return nil, err
	}
	if sub := p.file.Subtask(r.Task.Subtask); sub == nil || !sub.Running() || sub.Run != r.Run {
		_, err := tx.land(ctx, p)
		return nil, startOver(err)
	}
	o, text := order{by: s.actor(r.Agent), trailers: r.usage(s.Partners), proved: true}, mission.Clean(r.Text)
	for _, file := range r.enclosed {
		o.files, p.seen[file.Path] = append(o.files, file), file.Data
	}
	// A plan needs no copy: it becomes the subtasks.
	if isPlan := r.Ending == Proved && p.file.Subtask(r.Task.Subtask).Plans != ""; len(text) > maxResult &&
		r.Ending != Faulted && !isPlan {
		delivery := fmt.Sprintf("entregas/%s-%d.md", r.Task.Subtask, r.Attempt)
		o.files = append(o.files, gitrepo.Change{Path: path.Join(path.Dir(it.Path), delivery), Data: []byte(text + "\n")})
		text = fmt.Sprintf("%s (%s)", document.Shorten(text, maxResult/2), delivery)
	}
	if r.Ending == Proved {
		o.trailers = append(o.trailers, history.Trailer{Key: history.WorkCommit, Value: string(r.Work)},
			history.Trailer{Key: history.Checks, Value: cmp.Or(strings.Join(r.Checks, ", "), Unverified)})
	}
	o.act = func(mc *mission.Machine) (mission.SubtaskID, error) {
		if acted, err := r.steer(ctx, s, mc); acted {
			return r.Task.Subtask, err
		}
		return r.Task.Subtask, r.apply(mc, text)
	}
	out, err := perform(ctx, tx, p, p.file.Mission, o)
	if err != nil {
		return nil, err
	}
	return out.Made, nil
}

// maxResult is the longest result that stays in the mission's file. A longer one goes to entregas/.
const maxResult = 1000

func (r *RunRecord) apply(mc *mission.Machine, text string) error {
	switch sub := r.Task.Subtask; r.Ending {
	case Proved:
		if r.Work != "" {
			mc.Run().NoteChangedTests(r.ChangedTests)
		}
		mc.Run().Complete(sub, cmp.Or(text, mc.Say("Hecho.", "Done.")), string(r.Work), len(r.Checks) > 0)
	case Stuck:
		return mc.BlockTask(sub, cmp.Or(text, "no reason was given"))
	case Rejected:
		return mc.Run().Reject(sub, text)
	case Interrupted:
		mc.Run().Release(sub, text)
	default:
		return mc.FailTask(sub, cmp.Or(text, "no reason was given"))
	}
	return nil
}

// leftToOthers reports whether a run is for a dispatcher to settle: the one that sent it to the workers, which can have it checked again.
// A worker's clone has records too.
func (c *Control) leftToOthers(run string) bool {
	return hasRun(c.WorkedDir(), run) || readNote(c.progressPath(run), &Progress{})
}

// settleFinished settles the runs that have ended and still hold their subtask, as after a crash.
func (c *Control) settleFinished(ctx context.Context, s *Survey) (made []Made, failures []error) {
	for _, task := range s.Active() {
		due := s.ClaimExpiry(s.Lookup(task.Mission).Subtask(task.ID))
		overdue := !due.IsZero() && !due.After(c.Now())
		if c.RunIsLive(task.Run) || !overdue && c.leftToOthers(task.Run) {
			continue
		}
		code, err := s.Code(s.byID[task.Mission].Current)
		if err != nil {
			continue // the run fails for the same reason, and says so
		}
		r, err := code.Record(task.Run)
		if r == nil && overdue && s.Config.Executor == config.OnTemporal {
			r, _ = code.Collect(ctx, task.Run) // a worker may have finished in time; with the remote away, the claim times out
		}
		code.Close()
		if r != nil && r.Task == task.Ref() && !c.RunIsLive(r.Run) {
			var more []Made
			more, err = c.Settle(ctx, r)
			made = append(made, more...)
		}
		if err != nil && !errors.Is(err, ErrLater) {
			failures = append(failures, fmt.Errorf("%s: %w", task.Ref(), err))
		}
	}
	return made, failures
}
