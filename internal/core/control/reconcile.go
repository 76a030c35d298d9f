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

// reconcile returns its last survey, or none if it could only validate.
func (c *Control) reconcile(
	ctx context.Context, opts passOptions, report *Report, runsFirst bool,
) (last *Survey, err error) {
	err = c.write(ctx, func() error {
		s, err := c.survey(ctx, workspace.Kinds)
		if err != nil {
			return err
		}
		c.still.lend(s)
		report.Config, report.Diagnostics, report.Failures = s.Config, s.diagnoseRules(), nil
		if alert, ok := s.TrustAlert(); ok {
			report.Untrusted = &alert
		}
		report.Held = c.held(s)
		if report.Held != nil || s.Unusable != nil {
			report.Diagnostics = s.Diagnose()
			return nil //nolint:nilerr // being held is reported, and is no failure
		}
		if runsFirst && slices.ContainsFunc(s.Active(), func(task *Task) bool { return !c.RunIsLive(task.Run) }) {
			last = s
			return errRunsEnded
		}
		p := &pass{Control: c, s: s, patience: opts.patience, now: c.Now(), report: report}
		for _, step := range []func(context.Context) error{
			p.arrivals, p.catalog, p.missions, p.deletions, p.commit,
			p.recurrences, p.arrears, p.commit,
			p.letters, p.commit,
			p.replies, p.commit,
			p.questions, p.contests, p.timers, p.commit,
		} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		p.markReconciled()
		held, err := c.heldTimers(p.s, p.now)
		if err == nil && len(held) > 0 && opts.mayFetch {
			err = c.pullForTimers(ctx, p.s)
		}
		if err != nil {
			return err
		}
		report.Waiting = timersAlert(p.s, held)
		c.timersHeld.Store(len(held) > 0)
		p.wake(opts.patience.next(p.now, s.Config.Timeouts.Settle))
		report.Again, last = p.again, p.s
		return nil
	})
	return last, err
}

// A pass plans every file's commits, and then lands them.
type pass struct {
	*Control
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
	prev, err := p.earlier(ctx, p.s, it, p.arrived)
	if err != nil {
		return nil, err
	}
	if it.Dirty() {
		p.patience.saw(it.Path, it.Blob, it.Modified(), p.now, mission.Reshaped(prev, it.Current))
	}
	env := p.env(p.s, "")
	env.Typing, env.Reshaping = p.waiting(it.Path)
	// An undo cannot wait: with the next word that is typed, it would look like a stale save.
	canWait := it.stale == nil && it.origin == nil && !it.undoes
	if it.Dirty() && env.Typing && canWait && len(mission.Transitions(prev, it.Current)) == 0 {
		return nil, nil
	}
	env.Actor, err = p.creator(ctx, p.s, it)
	if err != nil {
		return nil, err
	}
	steps := mission.Advance(prev, it.Current, env)
	if len(steps) == 0 && !it.Dirty() {
		p.noteStill(it, env)
		return nil, nil
	}
	plan, err := p.open(p.s, it)
	if err != nil {
		return nil, err
	}
	return plan, p.addSteps(p.s, plan, steps)
}

func (c *Control) env(s *Survey, actor string) mission.Env {
	env := mission.Env{Rules: s.Planning(), Board: s.Board, Now: c.Now(), Actor: actor}
	if s.Config.Remote != "" {
		env.SyncedUntil = new(c.horizon(s, env.Now))
	}
	return env
}

// earlier returns the version from which a mission came to be as it is. For a
// committed one, that matters only if it is ambiguous, which the rules never leave it.
func (c *Control) earlier(
	ctx context.Context, s *Survey, it *Item, arrived map[string]*mission.Mission,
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
	if prev, ok := c.before[it.Blob]; ok {
		return prev, nil
	}
	prev, err := s.history.Before(ctx, s.Head.Commit, it.Path, it.Current)
	// A mission left with no subtasks stays ambiguous. Any other version may come again with another past.
	if prev != nil && len(mission.Advance(prev, it.Current, c.env(s, ""))) == 0 {
		c.before[it.Blob] = prev
	}
	return prev, err
}

// creator is who made a mission that does not say so: the author of its first commit, or else git's user.
func (c *Control) creator(ctx context.Context, s *Survey, it *Item) (string, error) {
	if it.Current.CreatedBy != "" || it.Current.Draft {
		return it.Current.CreatedBy, nil
	}
	who, _ := c.ws.User()
	if it.Committed != "" {
		for rev, err := range c.ws.Log(ctx, s.Head.Commit, it.Path) {
			if err != nil {
				return "", err
			}
			who = rev.Author
			if len(rev.Files) > 0 && rev.Files[0].Before[0] == "" {
				break
			}
		}
	}
	return nameOf(&s.Rules, who), nil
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
		plan := newPlan(e.Path, nil)
		changes, err := p.vacate(p.s, plan, e.Path, "")
		if err != nil {
			return err
		}
		plan.add(record, p.actor(&p.s.Rules, ""), changes...)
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
		p.ws.Tell("committing", len(p.report.Made))
	}
	if p.moved {
		return gitrepo.ErrMoved
	}
	p.plans = nil
	if p.s.Head != before {
		landed := p.s.Head
		p.s, err = p.usable(p.survey(ctx, workspace.RuleKinds))
		if err == nil && p.s.Head != landed {
			return gitrepo.ErrMoved
		}
	}
	return err
}

// landApart halves a batch that fails, so that a read-only folder, a hook's refusal or a busy editor stops only its own file.
func (p *pass) landApart(ctx context.Context, plans []*plan) error {
	made, err := p.land(ctx, p.s.Head, plans...)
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
