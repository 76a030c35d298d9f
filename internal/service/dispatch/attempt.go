package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// An attempt is one run of one subtask on this machine: get a folder ready, run the agent, save its work, and prove it.
type attempt struct {
	*Dispatcher
	*control.Attempt
	dir *runDir
	// code is opened for the run, unless it is given.
	code   *control.Code
	prover *proof.Prover
	// folder is where the agent works. It is nil until it is needed.
	folder *workdir.Folder

	// These are a worker's: its name, who is told of each step, and the record to check again in place of a run.
	worker  string
	step    func(string)
	earlier *control.RunRecord

	landing *turn
	log     io.Writer
	record  control.RunRecord
	failure error

	// base is the branch that the mission's work is for, and baseTip its commit.
	base    string
	baseTip gitrepo.ID
	// tip is the commit that the work is added to: that of the mission's branch or, before there is one, of its base.
	tip       gitrepo.ID
	hasBranch bool
	// start is what the agent is given: the tip, with the last attempt's work if it has any.
	start gitrepo.ID
}

// A fault is a failure of the work itself. Its text is given to the next attempt.
type fault struct {
	text string
	// spoiled is for work that the next attempt must not start from.
	spoiled bool
}

func (f *fault) Error() string { return f.text }

// An obstacle is something that only a person can mend. It blocks the subtask, and spends no retry.
type obstacle string

func (o obstacle) Error() string { return string(o) }

func (a *attempt) execute(ctx context.Context, landing *turn) (*control.RunRecord, error) {
	a.record = control.RunRecord{Claim: a.Claim, Resumable: true, Usage: runner.Usage{Known: true}}
	a.log, a.landing = io.Discard, landing
	if file, err := a.dir.openLog(); err == nil {
		defer file.Close()
		a.log = file
	}
	a.dir.note("%s, attempt %d, by %s through %s", a.Task, a.Attempt.Attempt, a.Agent, a.Partner)
	if a.code == nil {
		code, err := a.Survey.Code(a.Mission)
		a.failure = err
		if err == nil {
			a.code = code
			defer code.Close()
		}
	}
	if a.failure == nil {
		a.failure = a.run(ctx)
	}
	if ctx.Err() != nil {
		a.failure = ctx.Err()
	}
	if superseded(ctx) {
		a.failure = errSuperseded
	}
	// Whatever stopped the run, its work and its usage are kept.
	a.conclude(a.failure)
	err := a.keep(&a.record)
	a.dir.note("%s: %s", a.record.Ending, document.Shorten(a.record.Text, 300))
	return &a.record, err
}

func (a *attempt) run(ctx context.Context) error {
	a.prover = proverOf(a.Survey, a.code, a.log, a.dir.note)
	a.prover.Env = []string{control.RunVariable + "=" + a.Run}
	defer func() {
		if a.folder != nil {
			a.folder.Release()
		}
	}()
	if a.earlier != nil {
		return a.recheck(ctx)
	}
	a.takeOverLastRun()
	a.announce("getting the folder ready")
	if err := a.prepare(ctx); err != nil {
		return err
	}
	return a.work(ctx)
}

func (a *attempt) announce(step string) {
	if a.step != nil {
		a.step(step)
	}
}

// takeOverLastRun starts the record from the subtask's last one, so that a run which stops early drops nothing.
func (a *attempt) takeOverLastRun() {
	last, _ := a.code.Record(a.Subtask.Run) // with none to read, it starts afresh
	if last == nil {
		return
	}
	a.record.Asked = last.Asked
	if a.Subtask.ReadOnly() || last.Ending == control.Proved && a.Subtask.Work != "" {
		return
	}
	a.record.Aside = last.Aside
	if last.Resumable {
		a.record.Work = last.Work
	}
}

// work runs the agent, saves what it made, and proves that if it says that it is done.
func (a *attempt) work(ctx context.Context) error {
	job, err := a.job(ctx)
	if err != nil {
		return err
	}
	a.dir.checkout = a.folder.Path
	if err := errors.Join(a.dir.writeClaim(), a.folder.MarkUnsaved(borrower(a.Claim))); err != nil {
		return err
	}
	a.announce(a.Partner + " is working")
	result, failure := a.speak(ctx, a.dir, job)
	a.record.Text, a.record.Model, a.record.Usage = result.Text, result.Model, result.Usage
	done := failure == nil && result.Outcome == runner.Done
	aside, err := a.save(context.WithoutCancel(ctx), done)
	switch {
	case err != nil || failure != nil:
		return cmp.Or(err, failure)
	case result.Outcome == runner.Blocked, result.Outcome == runner.Rejected && a.Subtask.ChangesCode():
		a.record.Ending = control.Stuck
	case result.Outcome == runner.Rejected:
		a.record.Ending = control.Rejected
	case len(aside) > 0 && !a.Subtask.ReadOnly():
		return obstacle(
			fmt.Sprintf("Part of its work cannot go on the branch. Take what you need, and then: mision task unblock %s",
				a.Task),
		)
	default:
		a.record.Ending = control.Proved
		return a.prove(ctx)
	}
	return nil
}

// save takes the agent's work out of the folder, and returns what this run had to set aside.
func (a *attempt) save(ctx context.Context, done bool) ([]checkout.Aside, error) {
	message := "Save unfinished work"
	if done {
		// A line such as "Completes: …" in an agent's words must not act when the branch is merged.
		body := strings.ReplaceAll("  "+mission.Clean(document.Shorten(a.record.Text, 1000)), "\n", "\n  ")
		message = strings.TrimSpace(document.Shorten(a.Subtask.Name, 72) + "\n\n" + body)
	}
	earlier := len(a.record.Aside)
	saveWork(ctx, a.folder, &a.record, message)
	if onBranch, err := a.code.Contains(a.tip, a.record.Work); err == nil && onBranch {
		a.record.Work = ""
	}
	if a.Subtask.ReadOnly() && a.record.Work != "" {
		aside, err := a.folder.Source.SetAside(
			ctx,
			"the changes of a read-only run",
			control.AsideRefs(a.Run)+"/changes",
			a.record.Work,
		)
		if err != nil {
			return nil, err
		}
		a.record.Work, a.record.Aside = "", append(a.record.Aside, aside)
	}
	for _, aside := range a.record.Aside[earlier:] {
		a.Log.Warn(fmt.Sprintf("%s: set aside in %s: %s", a.Task, aside.Where(), aside.What))
	}
	if ignored, _ := a.folder.Ignored(ctx); len(ignored) > 0 { // it is only for the log
		a.dir.note("not saved, as git ignores them: %s", document.Shorten(strings.Join(ignored, ", "), 1000))
	}
	// This record keeps the work and the usage, should the process die before it writes the real one.
	interim := a.record
	interim.Ending, interim.Text, interim.Ended = control.Interrupted, withAside(processDied,
		interim.Aside), a.Control.Now()
	if err := a.keep(&interim); err != nil {
		return nil, err
	}
	return a.record.Aside[earlier:], endLoan(a.folder, &a.record)
}

// conclude says whose fault a failure is: only the agent's own spends a retry.
func (a *attempt) conclude(failure error) {
	r := &a.record
	r.Ended = a.Control.Now()
	if failure != nil {
		r.Ending, r.Text, r.Checks = control.Faulted, failure.Error(), nil
	}
	if f, ok := errors.AsType[*fault](failure); ok {
		r.Resumable = !f.spoiled
	}
	if refusal, ok := errors.AsType[*mission.Refusal](failure); ok {
		failure = obstacle(refusal.Error() + ": " + refusal.Hint)
	}
	_, isObstacle := errors.AsType[obstacle](failure)
	switch {
	case isObstacle:
		r.Ending, r.Text, r.Obstacle = control.Stuck, failure.Error(), true
	case errors.Is(failure, context.Canceled):
		r.Ending, r.Text = control.Interrupted, "The run was stopped."
	case errors.Is(failure, errSuperseded), partnersFault(failure):
		r.Ending = control.Interrupted
	}
	if r.Work != "" && (r.Ending == control.Faulted || r.Obstacle) {
		r.Text += fmt.Sprintf("\nIts work so far is kept as %s^.", control.RunRef(r.Run))
	}
	// A plan is read as JSON, and a record that is checked again has said this already.
	if a.Subtask.Plans == "" && (a.earlier == nil || failure != nil) {
		r.Text = withAside(r.Text, r.Aside)
	}
}

// keep stores a record of the run in the repository.
func (a *attempt) keep(r *control.RunRecord) error {
	if a.code == nil {
		return nil
	}
	if a.worker != "" {
		head, _ := a.Control.Workspace().Head() // with none, the dispatcher does not wait for it
		r.Worker, r.Saw = a.worker, head.Commit
	}
	return a.code.Keep(r)
}
