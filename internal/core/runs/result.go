package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// ErrLater means that a run's result cannot be recorded now, and must be tried again.
var ErrLater = errors.New("the mission's file is invalid or being saved")

// RecordResult acts on a run's record if its claim is still the current one. Either way it records what the run spent, once.
func RecordResult(ctx context.Context, c *state.Store, r *coderepo.RunRecord) (made []txn.Commit, err error) {
	// The push comes before the lock, so that a slow network delays no save.
	if err := Publish(ctx, c, r); errors.Is(err, gitrepo.ErrBehind) {
		r = new(*r)
		r.Status = coderepo.Interrupted
		r.Text = c.Language(ctx).Sprintf("%s moved before this work could be added to it.", r.Task.Mission.Branch())
	} else if err != nil {
		return nil, err
	}
	err = txn.Update(ctx, c, txn.Options{}, func(tx *txn.Tx) error {
		made, err = recordResult(ctx, tx, r)
		return err
	})
	return made, err
}

// Publish is the first half of RecordResult: it puts proved work on the mission's branch, if its claim is still the
// current one. It fails with gitrepo.ErrBehind if the branch has moved since, and the work must then be merged and
// checked again.
func Publish(ctx context.Context, c *state.Store, r *coderepo.RunRecord) error {
	if r.Saw != "" {
		// What the agent did in the worker's clone, such as blocking its subtask, comes before its result.
		if seen, _ := c.Workspace.Contains("HEAD", r.Saw); !seen { // git fails on a commit that is not here yet
			if err := gitsync.KeepUp(ctx, c); err != nil {
				return err
			}
		}
		r.Saw = ""
	}
	if r.Status != coderepo.Done || r.Work == "" || r.Published {
		return nil
	}
	s, err := c.Read(ctx)
	if err != nil || !coderepo.Holds(s, r.Claim) {
		return err
	}
	m := s.Lookup(r.Task.Mission)
	if sub := m.Subtask(r.Task.Subtask); s.Held() != nil || sub == nil || !sub.Running() {
		return cmp.Or(s.HeldError(), ErrLater)
	}
	c.WithCache(func() { err = holdForMessages(s, r) })
	if err != nil || r.Status != coderepo.Done {
		return err
	}
	code, err := coderepo.Open(s, m)
	if err != nil {
		return err
	}
	defer code.Close()
	err = code.Publish(ctx, m.ID, r.Work)
	r.Published = err == nil
	return err
}

func recordResult(ctx context.Context, tx *txn.Tx, r *coderepo.RunRecord) ([]txn.Commit, error) {
	s := tx.View
	if reason := s.Held(); reason != nil && r.Attempt > 0 {
		return nil, reason
	}
	if r.Attempt == 0 || !coderepo.Holds(s, r.Claim) {
		return recordUsage(ctx, tx, r)
	}
	it := s.ByID[r.Task.Mission]
	if it == nil || it.Invalid() {
		return nil, ErrLater
	}
	// The claim is judged as of the run's end: a daemon that was down since must not time it out.
	p, err := txn.CatchUpAt(ctx, s, it, r.Ended)
	if err != nil {
		return nil, err
	}
	if sub := p.File.Subtask(r.Task.Subtask); sub == nil || !sub.Running() || sub.Run != r.Run {
		_, err := tx.Commit(ctx, p)
		return nil, fault.RetryUnless(err)
	}
	if err := holdForMessages(s, r); err != nil {
		return nil, err
	}
	o := command.Operation{By: s.ActorNamed(r.Agent), Trailers: r.UsageTrailers(s.Partners), Proved: true}
	o.Trailers = append(o.Trailers, r.Trailers...)
	text := mission.Clean(r.Text)
	for _, file := range r.Enclosed {
		o.Files, p.Seen[file.Path] = append(o.Files, file), file.Data
	}
	// A plan needs no copy: it becomes the subtasks.
	if isPlan := r.Status == coderepo.Done && p.File.Subtask(r.Task.Subtask).Plans != ""; len(text) > maxResult &&
		r.Status != coderepo.Failed && !isPlan {
		delivery := fmt.Sprintf("%s/%s-%d.md", workspace.DeliveriesDirName, r.Task.Subtask, r.Attempt)
		o.Files = append(o.Files, gitrepo.Change{Path: path.Join(path.Dir(it.Path), delivery), Data: []byte(text + "\n")})
		text = abridge(text, delivery)
	}
	if r.Status == coderepo.Done {
		o.Trailers = append(o.Trailers, history.Trailer{Key: history.WorkCommit, Value: string(r.Work)},
			history.Trailer{Key: history.BaseCommit, Value: string(r.Base)},
			history.Trailer{Key: history.Checks, Value: cmp.Or(strings.Join(r.Checks, ", "), coderepo.Unverified)})
	}
	o.Act = func(mc *mission.Machine) (mission.SubtaskID, error) {
		if acted, err := command.ApplyPlanResult(ctx, r, s, mc); acted {
			return r.Task.Subtask, err
		}
		return r.Task.Subtask, apply(r, mc, text)
	}
	out, err := command.Perform(ctx, tx, p, p.File.Mission, o)
	if err != nil {
		return nil, err
	}
	return out.Commits, nil
}

func apply(r *coderepo.RunRecord, mc *mission.Machine, text string) error {
	sub := r.Task.Subtask
	switch r.Status {
	case coderepo.Done:
		if r.Work != "" {
			mc.Run().NoteChangedTests(r.ChangedTests)
		}
		mc.Run().Complete(sub, cmp.Or(text, mc.Localize("Done.")), string(r.Work), len(r.Checks) > 0)
		if r.BaseProblem != nil {
			_, err := mc.AddUpdate(*r.BaseProblem)
			return err
		}
	case coderepo.Blocked:
		return mc.BlockTask(sub, cmp.Or(text, "no reason was given"))
	case coderepo.Rejected:
		return mc.Run().Reject(sub, text)
	case coderepo.Interrupted:
		mc.Run().Release(sub, text)
	default:
		return mc.FailTask(sub, cmp.Or(text, "no reason was given"))
	}
	return nil
}

// RecordFinished records the results of runs that have ended and still hold their subtask, as they do after a crash.
func RecordFinished(ctx context.Context, s *state.View) (made []txn.Commit, failures []error) {
	for _, task := range s.Active() {
		due := s.ClaimExpiry(s.Lookup(task.Mission).Subtask(task.ID))
		overdue := !due.IsZero() && !due.After(s.Store.Now())
		if s.Store.Local.RunIsLive(task.Run) || !overdue && s.Store.Local.RunIsRemote(task.Run) {
			continue
		}
		code, err := coderepo.Open(s, s.ByID[task.Mission].Current)
		if err != nil {
			continue // the run fails for the same reason, and says so
		}
		r, err := code.ReadRecord(task.Run)
		if r == nil && overdue && s.Config.Executor == config.OnTemporal {
			r, _ = code.FetchRecord(
				ctx,
				task.Run,
			) // a worker may have finished in time; with the remote away, the claim times out
		}
		code.Close()
		if r != nil && r.Task == task.Ref() && !s.Store.Local.RunIsLive(r.Run) {
			var more []txn.Commit
			more, err = RecordResult(ctx, s.Store, r)
			made = append(made, more...)
		}
		if err != nil && !errors.Is(err, ErrLater) {
			failures = append(failures, fmt.Errorf("%s: %w", task.Ref(), err))
		}
	}
	return made, failures
}
