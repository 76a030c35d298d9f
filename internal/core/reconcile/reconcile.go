// Package reconcile is one pass of the rules over the files. It commits the valid edits, and all that follows from them
// and from the clock.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Report is what one pass found and did.
type Report struct {
	Config      *config.Config
	Commits     []txn.Commit
	Diagnostics document.Diagnostics
	// Notices tell of saves that were merged, and of those that removed something recent.
	Notices []string
	// Held says why the pass only validated. It is nil if it could commit.
	Held *gitrepo.BusyError
	// Untrusted is set while a change waits for "mision trust".
	Untrusted *state.Alert
	// Waiting is set while timers that are due wait for a fetch.
	Waiting *state.Alert
	// Failures are the files that could not be committed. The others were.
	Failures []error
	// Unmerged is set while some mission's work waits to be merged.
	Unmerged bool
	// Pending is the work that the pass left for a dispatcher. It is nil if the pass did not get so far.
	Pending *schedule.Pending
	// Again is when something that is waiting falls due, if anything is.
	Again time.Time
}

// Validate begins a pass: it reads the workspace, and puts in the report what is wrong with it.
func Validate(ctx context.Context, tx *txn.Tx, report *Report) (withView *txn.Tx, mayCommit bool, err error) {
	tx, err = tx.Read(ctx, state.Scope{Library: true, AnyConfig: true})
	if err != nil {
		return nil, false, err
	}
	s := tx.View
	s.SkipIdle()
	report.Config = s.Config
	report.Failures = nil
	report.Held = s.Held()
	if alert, ok := s.TrustAlert(); ok {
		report.Untrusted = &alert
	}
	if report.Held != nil || s.ConfigErrors != nil {
		report.Diagnostics = s.Diagnose()
		return tx, false, nil //nolint:nilerr // being held is reported, and is no failure
	}
	report.Diagnostics = s.DiagnoseRules()
	return tx, true, nil
}

// Run commits the edits and every step that follows from them. It returns the transaction with its last view.
func Run(ctx context.Context, tx *txn.Tx, debouncer *Debouncer, report *Report) (*txn.Tx, error) {
	p := newPass(tx, debouncer, report)
	for _, step := range []func(context.Context) error{
		p.checkPulled, p.catalog, p.missions, p.deletions, p.commit,
		p.propagate, p.attachments, p.commit,
		p.recurrences, p.backfillPulled, p.commit,
		p.messages, p.commit,
		p.replies, p.commit,
		p.questions, p.contests, p.timers, p.commit,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	p.view.Store.Local.Reconciled().Set(p.view.Head.Commit)
	p.view.Store.Local.Followed().Set(p.view.Head.Commit)
	held, err := p.view.HeldTimers(p.now)
	report.Waiting = state.TimersAlert(p.view, held)
	p.wake(debouncer.next(p.now, p.view.Config.Timeouts.Settle))
	report.Again = p.again
	return p.tx, err
}

// CommitEdits commits the valid edits to some files, without waiting for their editors. With none, there is no report.
func CommitEdits(ctx context.Context, tx *txn.Tx, files map[string]bool) (*Report, error) {
	p := newPass(tx, nil, &Report{})
	for _, step := range []func(context.Context) error{p.catalog, p.missions, p.deletions} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	wanted := slices.DeleteFunc(p.changesets, func(changeset *txn.Changeset) bool {
		for file := range changeset.Seen {
			if files[file] {
				return false
			}
		}
		return true
	})
	if len(wanted) == 0 {
		return nil, nil
	}
	made, err := tx.Commit(ctx, wanted...)
	return &Report{Commits: made, Notices: txn.Notices(wanted)}, err
}

func newPass(tx *txn.Tx, debouncer *Debouncer, report *Report) *pass {
	return &pass{tx: tx, view: tx.View, ws: tx.Store.Workspace, debouncer: debouncer, now: tx.Store.Now(), report: report}
}

// A pass builds every file's changeset, and then commits them.
type pass struct {
	tx         *txn.Tx
	ws         *workspace.Workspace
	view       *state.View
	debouncer  *Debouncer
	now        time.Time
	report     *Report
	changesets []*txn.Changeset
	// pulled has, for each mission that changed in commits since the last pass, its version then.
	pulled map[string]*mission.Mission
	// followsPulled is set if the last pass followed checklists, so that a change to one since then is new.
	followsPulled bool
	// newMessages are the messages written by hand that this pass has taken in.
	newMessages []string
	// moved is set when a file changed under the pass, which must then look again.
	moved bool
	again time.Time
}

func (p *pass) stillTyping(file string) (typing, reshaping bool) {
	return p.debouncer.StillTyping(file, p.now, p.view.Config.Timeouts.Settle)
}

func (p *pass) missions(ctx context.Context) error {
	for _, it := range p.view.Items {
		if it.Invalid() || p.view.IsIdle(it) {
			continue
		}
		changeset, err := p.mission(ctx, it)
		if err != nil {
			p.fail(it.Path, err)
		} else if changeset != nil {
			p.changesets = append(p.changesets, changeset)
		}
	}
	return ctx.Err()
}

func (p *pass) mission(ctx context.Context, it *state.Item) (*txn.Changeset, error) {
	prev, err := p.view.PreviousVersion(ctx, it, p.pulled)
	if err != nil {
		return nil, err
	}
	if it.CopyOf != nil && p.stillCopying(it) {
		return nil, nil
	}
	if it.Dirty() {
		p.debouncer.noteSave(it.Path, it.Blob, it.Modified(), p.now, mission.Reshaped(prev, it.Current))
	}
	env := p.view.MachineEnv("")
	env.Typing, env.Reshaping = p.stillTyping(it.Path)
	// An undo cannot wait: with the next word that is typed, it would look like a stale save.
	canWait := it.Stale == nil && it.Origin == nil && !it.Undoes
	if it.Dirty() && env.Typing && canWait && len(mission.Transitions(prev, it.Current)) == 0 &&
		!mission.MarksChanged(prev, it.Current) {
		return nil, nil
	}
	if p.followsPulled {
		env.Pulled = p.pulled[it.Path]
	}
	env.Actor, err = p.view.Creator(ctx, it)
	if err != nil {
		return nil, err
	}
	steps := mission.Advance(prev, it.Current, env)
	if len(steps) == 0 && !it.Dirty() {
		p.noteIdle(it, env)
		return nil, nil
	}
	changeset, err := txn.OpenChangeset(p.view, it)
	if err != nil {
		return nil, err
	}
	return changeset, changeset.AddSteps(steps)
}

func (p *pass) deletions(context.Context) error {
	for _, e := range p.view.Deleted {
		// Some editors remove a file for an instant when they save it.
		p.debouncer.noteSave(e.Path, "", time.Time{}, p.now, false)
		if typing, _ := p.stillTyping(e.Path); typing {
			continue
		}
		record := history.Record{Mission: e.ID(), Transition: mission.Transition{Event: mission.Delete}}
		last, err := p.view.History.Mission(e.Path, e.Committed)
		if err != nil {
			return err
		}
		if last != nil {
			record.From, record.Body = last.State, last.Name
		}
		changeset := txn.ChangesetFor(p.view, e.Path, nil)
		changes, err := changeset.Remove(e.Path, "")
		if err != nil {
			return err
		}
		changeset.Add(record, p.view.ActorNamed(""), changes...)
		p.changesets = append(p.changesets, changeset)
	}
	return nil
}

func (p *pass) fail(file string, err error) {
	class, hint := fault.Explain(err)
	switch {
	case errors.Is(err, gitrepo.ErrMoved):
		p.moved = true
	case class == fault.Refused:
		p.report.Diagnostics = append(
			p.report.Diagnostics,
			document.Diagnostics{
				document.Top.Error("uneditable", i18n.Textf("the next step cannot be written: %s", err), hint),
			}.In(
				file,
			)...)
	default:
		p.report.Failures = append(p.report.Failures, fmt.Errorf("%s: %w", file, err))
	}
}

// maxBatch bounds how long git's index stays locked, and how much one save can make us redo.
const maxBatch = 250

// commit commits the changesets so far and, if that made commits, reads the workspace again.
func (p *pass) commit(ctx context.Context) (err error) {
	before := p.view.Head
	for changesets := range slices.Chunk(p.changesets, maxBatch) {
		if err := p.commitOrSplit(ctx, changesets); err != nil {
			return err
		}
		p.ws.ReportProgress("committing", len(p.report.Commits))
	}
	if p.moved {
		return gitrepo.ErrMoved
	}
	p.changesets = nil
	if p.view.Head == before {
		return nil
	}
	landed := p.view.Head
	p.tx, err = p.tx.Read(ctx, state.Scope{})
	if err != nil {
		return err
	}
	p.view = p.tx.View
	if p.view.Head != landed {
		return gitrepo.ErrMoved
	}
	return nil
}

// commitOrSplit commits a batch. If that fails it tries each half, so that a read-only folder, a hook's refusal or a
// busy editor stops only its own file.
func (p *pass) commitOrSplit(ctx context.Context, changesets []*txn.Changeset) error {
	made, err := p.tx.Commit(ctx, changesets...)
	if err == nil {
		p.report.Commits = append(p.report.Commits, made...)
		if len(made) > 0 {
			p.view.Head.Commit = made[len(made)-1].Commit
		}
		p.report.Notices = append(p.report.Notices, txn.Notices(changesets)...)
		return nil
	}
	_, busy := errors.AsType[*gitrepo.BusyError](err)
	if head, headErr := p.ws.Head(); busy || headErr != nil || head != p.view.Head || ctx.Err() != nil ||
		p.ws.Operation() != "" {
		return err
	}
	if len(changesets) == 1 {
		p.fail(changesets[0].Path, err)
		return nil
	}
	if err := p.commitOrSplit(ctx, changesets[:len(changesets)/2]); err != nil {
		return err
	}
	return p.commitOrSplit(ctx, changesets[len(changesets)/2:])
}

// Add adds commits to the report, and the failures that are not nil.
func (r *Report) Add(made []txn.Commit, failures ...error) {
	r.Commits = append(r.Commits, made...)
	r.Failures = append(r.Failures, slices.DeleteFunc(failures, func(err error) bool { return err == nil })...)
}

// noteIdle lets later passes skip a committed mission from which no step follows, and which depends on no other and on
// no clock.
func (p *pass) noteIdle(it *state.Item, env mission.Env) {
	m := it.Current
	// A timer counts whether it is to come or is held for a fetch.
	timed := m.IsActiveTemplate() || !p.view.NextTimer(m, time.Time{}).IsZero()
	if p.debouncer != nil && p.view.Idle != nil && !env.Typing && !env.Reshaping && !m.NeedsPreviousVersion() &&
		len(m.ExternalDependencies()) == 0 &&
		m.Count(mission.Blocked) == 0 && !timed && len(mission.Check(m, m, &p.view.Rules, p.view.Board)) == 0 {
		p.view.Idle[it.Entry] = true
	}
}

// wake asks for a pass at a time.
func (p *pass) wake(t time.Time) {
	if t.After(p.now) && (p.again.IsZero() || t.Before(p.again)) {
		p.again = t
	}
}

// quiet reports whether a mission's file is valid, committed and quiet.
func (p *pass) quiet(it *state.Item) bool {
	typing, _ := p.stillTyping(it.Path)
	return !it.Invalid() && !it.Dirty() && !typing
}

// timers asks for a pass when the next claim, backoff or period falls due.
func (p *pass) timers(context.Context) error {
	for _, it := range p.view.Items {
		if it.Current != nil && !it.Invalid() {
			p.wake(p.view.NextTimer(it.Current, p.now))
		}
	}
	return nil
}
