package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Report is what one pass found and did.
type Report struct {
	Config      *config.Config
	Made        []Made
	Diagnostics document.Diagnostics
	// Notices tell of saves that were merged, and of those that removed something recent.
	Notices []string
	// Held says why the pass only validated. It is nil if it could commit.
	Held *gitrepo.BusyError
	// Untrusted is set while a change waits for "mision trust".
	Untrusted *Alert
	// Waiting is set while timers that are due wait for a fetch.
	Waiting *Alert
	// Failures are the files that could not be committed. The others were.
	Failures []error
	// Unmerged is set while some mission's work waits to be merged.
	Unmerged bool
	// Again is when something that is waiting falls due, if anything is.
	Again time.Time
}

// Reconcile is one pass of the rules. It looks at what is there, whatever woke
// it, so a second pass commits nothing. If a timer waits for a fetch, it
// fetches, unless it is the daemon's pass: the daemon has a loop for that.
func (c *Control) Reconcile(ctx context.Context, patience *Patience) (*Report, error) {
	return c.reconcileWith(ctx, passOptions{patience: patience, mayFetch: patience == nil})
}

type passOptions struct {
	patience *Patience
	mayFetch bool
}

func (c *Control) reconcileWith(ctx context.Context, opts passOptions) (*Report, error) {
	report := &Report{}
	last, err := c.reconcile(ctx, opts, report, true)
	if errors.Is(err, errRunsEnded) {
		// A run that ended in time comes before the timeout of its claim.
		made, failures := c.settleFinished(ctx, last)
		report.take(made)
		last, err = c.reconcile(ctx, opts, report, false)
		report.take(nil, failures...)
	}
	if err == nil && last != nil {
		c.attend(ctx, last, opts.patience, report)
		report.Unmerged = slices.ContainsFunc(last.Items, func(it *Item) bool {
			return !it.Invalid() && it.Current.AwaitsMerge()
		})
	}
	return report, err
}

var errRunsEnded = errors.New("runs may have ended")

// reconcile returns its last view, or none if it could only validate.
func (c *Control) reconcile(
	ctx context.Context, opts passOptions, report *Report, runsFirst bool,
) (last *Survey, err error) {
	err = Update(ctx, c, TxOptions{NoView: true}, func(tx *Tx) error {
		tx, mayCommit, err := validatePass(ctx, tx, report)
		if err != nil || !mayCommit {
			return err
		}
		if runsFirst && slices.ContainsFunc(tx.View.Active(), func(task *Task) bool { return !c.RunIsLive(task.Run) }) {
			last = tx.View
			return errRunsEnded
		}
		tx, err = runPass(ctx, tx, opts.patience, report)
		if err != nil {
			return err
		}
		if report.Waiting != nil && opts.mayFetch {
			if err := pullForTimers(ctx, tx); err != nil {
				return err
			}
		}
		c.TimersHeld.Store(report.Waiting != nil)
		last = tx.View
		return nil
	})
	return last, err
}

// validatePass begins a pass: it reads the workspace, and puts in the report what is wrong with it.
func validatePass(ctx context.Context, tx *Tx, report *Report) (withView *Tx, mayCommit bool, err error) {
	tx, err = tx.Read(ctx, Scope{Library: true, AnyConfig: true})
	if err != nil {
		return nil, false, err
	}
	s := tx.View
	s.SkipIdle()
	report.Config = s.Config
	report.Failures = nil
	report.Held = s.held()
	if alert, ok := s.TrustAlert(); ok {
		report.Untrusted = &alert
	}
	if report.Held != nil || s.ConfigErrors != nil {
		report.Diagnostics = s.Diagnose()
		return tx, false, nil //nolint:nilerr // being held is reported, and is no failure
	}
	report.Diagnostics = s.diagnoseRules()
	return tx, true, nil
}

// runPass commits the edits and every step that follows from them. It returns the transaction with its last view.
func runPass(ctx context.Context, tx *Tx, patience *Patience, report *Report) (*Tx, error) {
	p := newPass(tx, patience, report)
	for _, step := range []func(context.Context) error{
		p.arrivals, p.catalog, p.missions, p.deletions, p.commit,
		p.recurrences, p.arrears, p.commit,
		p.letters, p.commit,
		p.replies, p.commit,
		p.questions, p.contests, p.timers, p.commit,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	p.markReconciled()
	held, err := p.s.heldTimers(p.now)
	report.Waiting = timersAlert(p.s, held)
	p.wake(patience.next(p.now, p.s.Config.Timeouts.Settle))
	report.Again = p.again
	return p.tx, err
}

// commitEditsTo commits the valid edits to some files, without waiting for their editors. With none, there is no report.
func commitEditsTo(ctx context.Context, tx *Tx, files map[string]bool) (*Report, error) {
	p := newPass(tx, nil, &Report{})
	for _, step := range []func(context.Context) error{p.catalog, p.missions, p.deletions} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	wanted := slices.DeleteFunc(p.plans, func(plan *plan) bool {
		for file := range plan.seen {
			if files[file] {
				return false
			}
		}
		return true
	})
	if len(wanted) == 0 {
		return nil, nil
	}
	made, err := tx.land(ctx, wanted...)
	return &Report{Made: made, Notices: notices(wanted)}, err
}

func newPass(tx *Tx, patience *Patience, report *Report) *pass {
	return &pass{tx: tx, s: tx.View, ws: tx.Store.ws, patience: patience, now: tx.Store.Now(), report: report}
}

// A pass plans every file's commits, and then lands them.
type pass struct {
	tx       *Tx
	ws       *workspace.Workspace
	s        *Survey
	patience *Patience
	now      time.Time
	report   *Report
	plans    []*plan
	// arrived has, for each mission that changed in commits since the last pass, its version then.
	arrived map[string]*mission.Mission
	// posted are the messages written by hand that this pass has taken in.
	posted []string
	// moved is set when a file changed under the pass, which must then look again.
	moved bool
	again time.Time
}

func (p *pass) waiting(file string) (typing, reshaping bool) {
	return p.patience.waiting(file, p.now, p.s.Config.Timeouts.Settle)
}

func (p *pass) missions(ctx context.Context) error {
	for _, it := range p.s.Items {
		if it.Invalid() || p.s.isStill(it) {
			continue
		}
		plan, err := p.mission(ctx, it)
		if err != nil {
			p.fail(it.Path, err)
		} else if plan != nil {
			p.plans = append(p.plans, plan)
		}
	}
	return ctx.Err()
}

func (p *pass) mission(ctx context.Context, it *Item) (*plan, error) {
	prev, err := p.s.earlier(ctx, it, p.arrived)
	if err != nil {
		return nil, err
	}
	if it.Dirty() {
		p.patience.saw(it.Path, it.Blob, it.Modified(), p.now, mission.Reshaped(prev, it.Current))
	}
	env := p.s.env("")
	env.Typing, env.Reshaping = p.waiting(it.Path)
	// An undo cannot wait: with the next word that is typed, it would look like a stale save.
	canWait := it.stale == nil && it.origin == nil && !it.undoes
	if it.Dirty() && env.Typing && canWait && len(mission.Transitions(prev, it.Current)) == 0 {
		return nil, nil
	}
	env.Actor, err = p.s.creator(ctx, it)
	if err != nil {
		return nil, err
	}
	steps := mission.Advance(prev, it.Current, env)
	if len(steps) == 0 && !it.Dirty() {
		p.noteStill(it, env)
		return nil, nil
	}
	plan, err := openPlan(p.s, it)
	if err != nil {
		return nil, err
	}
	return plan, plan.addSteps(steps)
}

func (s *Survey) env(actor string) mission.Env {
	env := mission.Env{Rules: s.Planning(), Board: s.Board, Now: s.Store.Now(), Actor: actor}
	if s.Config.Remote != "" {
		env.SyncedUntil = new(s.horizon(env.Now))
	}
	return env
}

// earlier returns the version from which a mission came to be as it is. For a
// committed one, that matters only if it is ambiguous, which the rules never leave it.
func (s *Survey) earlier(
	ctx context.Context, it *Item, arrived map[string]*mission.Mission,
) (*mission.Mission, error) {
	if it.Dirty() {
		return it.previous(), nil
	}
	if !it.Current.NeedsPreviousVersion() {
		return it.Current, nil
	}
	if then := arrived[it.Path]; then != nil && then.State == mission.Pending && len(it.Current.Subtasks) == 0 {
		return then, nil
	}
	if prev, ok := s.Store.before[it.Blob]; ok {
		return prev, nil
	}
	prev, err := s.history.Before(ctx, s.Head.Commit, it.Path, it.Current)
	// A mission left with no subtasks stays ambiguous. Any other version may come again with another past.
	if prev != nil && len(mission.Advance(prev, it.Current, s.env(""))) == 0 {
		s.Store.before[it.Blob] = prev
	}
	return prev, err
}

// creator is who made a mission that does not say so: the author of its first commit, or else git's user.
func (s *Survey) creator(ctx context.Context, it *Item) (string, error) {
	if it.Current.CreatedBy != "" || it.Current.Draft {
		return it.Current.CreatedBy, nil
	}
	who, _ := s.ws.User()
	if it.Committed != "" {
		for rev, err := range s.ws.Log(ctx, s.Head.Commit, it.Path) {
			if err != nil {
				return "", err
			}
			who = rev.Author
			if len(rev.Files) > 0 && rev.Files[0].Before[0] == "" {
				break
			}
		}
	}
	return s.nameOf(who), nil
}

func (p *pass) deletions(context.Context) error {
	for _, e := range p.s.gone {
		// Some editors remove a file for an instant when they save it.
		p.patience.saw(e.Path, "", time.Time{}, p.now, false)
		if typing, _ := p.waiting(e.Path); typing {
			continue
		}
		record := history.Record{Mission: e.ID(), Transition: mission.Transition{Event: mission.Delete}}
		last, err := p.s.history.Mission(e.Path, e.Committed)
		if err != nil {
			return err
		}
		if last != nil {
			record.From, record.Body = last.State, last.Name
		}
		plan := planFor(p.s, e.Path, nil)
		changes, err := plan.vacate(e.Path, "")
		if err != nil {
			return err
		}
		plan.add(record, p.s.actor(""), changes...)
		p.plans = append(p.plans, plan)
	}
	return nil
}

func (p *pass) fail(file string, err error) {
	switch fault, hint := Explain(err); {
	case errors.Is(err, gitrepo.ErrMoved):
		p.moved = true
	case fault == Refused:
		p.report.Diagnostics = append(p.report.Diagnostics,
			document.Diagnostics{document.Top.Error("uneditable", "the next step cannot be written: "+err.Error(), hint)}.In(
				file)...)
	default:
		p.report.Failures = append(p.report.Failures, fmt.Errorf("%s: %w", file, err))
	}
}

// maxBatch bounds how long git's index stays locked, and how much one save can make us redo.
const maxBatch = 250

// commit lands what has been planned and, if that made commits, looks again for the steps that follow.
func (p *pass) commit(ctx context.Context) (err error) {
	before := p.s.Head
	for plans := range slices.Chunk(p.plans, maxBatch) {
		if err := p.landApart(ctx, plans); err != nil {
			return err
		}
		p.ws.ReportProgress("committing", len(p.report.Made))
	}
	if p.moved {
		return gitrepo.ErrMoved
	}
	p.plans = nil
	if p.s.Head == before {
		return nil
	}
	landed := p.s.Head
	p.tx, err = p.tx.Read(ctx, Scope{})
	if err != nil {
		return err
	}
	p.s = p.tx.View
	if p.s.Head != landed {
		return gitrepo.ErrMoved
	}
	return nil
}

// landApart halves a batch that fails, so that a read-only folder, a hook's refusal or a busy editor stops only its own file.
func (p *pass) landApart(ctx context.Context, plans []*plan) error {
	made, err := p.tx.land(ctx, plans...)
	if err == nil {
		p.report.Made = append(p.report.Made, made...)
		if len(made) > 0 {
			p.s.Head.Commit = made[len(made)-1].Commit
		}
		p.report.Notices = append(p.report.Notices, notices(plans)...)
		return nil
	}
	_, busy := errors.AsType[*gitrepo.BusyError](err)
	if head, headErr := p.ws.Head(); busy || headErr != nil || head != p.s.Head || ctx.Err() != nil ||
		p.ws.Operation() != "" {
		return err
	}
	if len(plans) == 1 {
		p.fail(plans[0].path, err)
		return nil
	}
	if err := p.landApart(ctx, plans[:len(plans)/2]); err != nil {
		return err
	}
	return p.landApart(ctx, plans[len(plans)/2:])
}
