package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"control-mision/internal/config"
	"control-mision/internal/control"
	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
	"control-mision/internal/runner"
)

// An attempt is one run of one subtask on this machine: clone, run, commit, merge, check, record.
type attempt struct {
	*Dispatcher
	*control.Attempt
	dir *runDir
	// code is opened for the run, unless it is given.
	code *control.Code

	// These are a worker's: its name, who is told of each step, and the record to check again in place of a run.
	worker  string
	step    func(string)
	earlier *control.RunRecord

	landing *turn
	log     io.Writer
	record  control.RunRecord
	failure error
	// tip is the mission's branch, or its base, when the clone was made.
	tip gitrepo.ID
	// resumed is set when the clone has the last attempt's work in it.
	cloned, resumed bool
}

// A fault is a failure of the work itself. Its text is given to the next attempt.
type fault struct {
	text string
	// spoiled is for work that the next attempt must not start from.
	spoiled bool
}

func (f *fault) Error() string { return f.text }

func (a *attempt) execute(ctx context.Context, landing *turn) (*control.RunRecord, error) {
	a.record, a.log, a.landing = control.RunRecord{Claim: a.Claim, Resumable: true, Usage: runner.Usage{Known: true}}, io.Discard, landing
	if file, err := a.dir.openLog(); err == nil {
		defer file.Close()
		a.log = file
	}
	a.dir.note("%s, attempt %d, by %s through %s", a.Task, a.Attempt.Attempt, a.Agent, a.Partner)
	if a.code == nil {
		code, err := a.Survey.Code(a.Mission)
		if a.failure = err; err == nil {
			a.code = code
			defer code.Close()
		}
	}
	if a.earlier != nil {
		a.failure = a.recheck(ctx)
	} else if a.failure == nil {
		a.failure = a.work(ctx)
	}
	if ctx.Err() != nil {
		a.failure = ctx.Err()
	}
	if superseded(ctx) {
		a.failure = errSuperseded
	}
	// Whatever stopped the run, its work and its usage are kept.
	a.conclude(a.failure)
	err := a.keep(context.WithoutCancel(ctx))
	a.dir.note("%s: %s", a.record.Ending, document.Shorten(a.record.Text, 300))
	return &a.record, err
}

func (a *attempt) announce(step string) {
	if a.step != nil {
		a.step(step)
	}
}

// recheck takes work that was proved on an older tip of the branch.
func (a *attempt) recheck(ctx context.Context) error {
	a.record = *a.earlier
	a.record.Checks = nil
	a.announce("merging again")
	if err := cloneOf(a.dir).Create(ctx, a.code.Repo, a.Task.Mission.Branch(), a.record.Work); err != nil {
		return err
	}
	return a.mergeAndCheck(ctx)
}

func (a *attempt) work(ctx context.Context) error {
	a.announce("cloning")
	if err := a.prepare(ctx); err != nil {
		return err
	}
	job, err := a.job(ctx)
	if err != nil {
		return err
	}
	a.announce(a.Partner + " is working")
	result, err := a.speak(ctx, a.dir, job)
	a.record.Text, a.record.Model, a.record.Usage = result.Text, result.Model, result.Usage
	if err != nil {
		return err
	}
	switch {
	case result.Outcome == runner.Blocked, result.Outcome == runner.Rejected && a.Subtask.ChangesCode():
		a.record.Ending = control.Stuck
	case result.Outcome == runner.Rejected:
		a.record.Ending = control.Rejected
	default:
		a.record.Ending = control.Proved
		return a.prove(ctx)
	}
	return nil
}

func (a *attempt) branchTip(ctx context.Context) (gitrepo.ID, error) {
	return a.code.Tip(ctx, a.Task.Mission.Branch(), true)
}

// prepare clones at the mission's branch, with the last attempt's work if that merges cleanly.
func (a *attempt) prepare(ctx context.Context) (err error) {
	if a.tip, err = a.branchTip(ctx); err == nil && a.tip == "" {
		_, a.tip, err = a.code.Base(ctx, true)
	}
	if err != nil {
		return err
	}
	if err := cloneOf(a.dir).Create(ctx, a.code.Repo, a.Task.Mission.Branch(), a.tip); err != nil {
		return err
	}
	a.cloned = true
	if last, _ := a.code.Record(a.Subtask.Run); last != nil && last.Resumable && last.Work != "" { // with none to read, it starts afresh
		merged, err := cloneOf(a.dir).Merge(ctx, a.code.Repo, last.Work, "Take over the last attempt")
		a.resumed = err == nil && merged != a.tip
	}
	return writeJSON(a.dir.startPath(), a.tip)
}

// prove commits the work, merges the mission's branch in, and runs the checks on the result.
func (a *attempt) prove(ctx context.Context) (err error) {
	if a.record.Work, err = save(ctx, a.code, a.dir, a.tip, a.commitMessage()); err != nil {
		return err
	}
	if err := a.judgeChanges(); err != nil {
		return err
	}
	return a.mergeAndCheck(ctx)
}

func (a *attempt) mergeAndCheck(ctx context.Context) error {
	if a.record.Work != "" {
		a.landing.take()
		if err := a.mergeBranch(ctx); err != nil {
			return err
		}
	}
	for _, check := range a.Checks {
		a.announce("running the check " + check.Name)
		output, passed, err := a.check(ctx, check)
		if err != nil {
			return err
		}
		if !passed {
			return &fault{text: fmt.Sprintf("The check %s (%s) failed:\n%s", check.Name, strings.Join(check.Run, " "), output)}
		}
		a.record.Checks = append(a.record.Checks, check.Name)
	}
	return nil
}

func (a *attempt) commitMessage() string {
	// A line such as "Completes: …" in an agent's words must not act when the branch is merged.
	body := strings.ReplaceAll("  "+mission.Clean(document.Shorten(a.record.Text, 1000)), "\n", "\n  ")
	return document.Shorten(a.Subtask.Name, 72) + "\n\n" + body
}

func (a *attempt) judgeChanges() error {
	var changes []gitrepo.Difference
	if a.record.Work != "" {
		var err error
		if changes, err = a.code.Diff(a.tip, a.record.Work, ""); err != nil {
			return err
		}
	}
	if files := a.code.Forbidden(a.tip, changes); len(files) > 0 {
		return &fault{"It changed protected files, so its work was set aside: " + document.Shorten(strings.Join(files, ", "), 500), true}
	}
	switch {
	case len(changes) > 0:
		return nil
	case a.Subtask.ChangesCode():
		return &fault{text: "It reported success, and changed no file. It said: " + document.Shorten(a.record.Text, 500)}
	case strings.TrimSpace(a.record.Text) == "":
		return &fault{text: "It changed no file, and gave no result."}
	}
	a.record.Work = ""
	return nil
}

func (a *attempt) mergeBranch(ctx context.Context) error {
	tip, err := a.branchTip(ctx)
	if err != nil || tip == "" {
		return err
	}
	if tip == a.tip {
		if whole, err := a.code.Contains(a.record.Work, tip); err != nil || whole {
			return err
		}
	}
	merged, err := cloneOf(a.dir).Merge(ctx, a.code.Repo, tip, "Merge "+a.Task.Mission.Branch())
	if conflict, ok := errors.AsType[*gitrepo.ConflictError](err); ok {
		return &fault{"Its work conflicts with what others have added to the branch since, so do it again on top of theirs:\n" + conflict.Output, true}
	} else if err != nil {
		return err
	}
	a.record.Work = merged
	return a.code.Take(ctx, cloneOf(a.dir), control.RunRef(a.Run))
}

// maxCheckOutput is how much of the end of a check's output the next attempt is given.
const maxCheckOutput = 1500

func (a *attempt) check(ctx context.Context, check config.Check) (output string, passed bool, err error) {
	a.dir.note("check %s: %s", check.Name, strings.Join(check.Run, " "))
	out, err := runner.Process{
		Argv: check.Run, Dir: a.dir.workDir(), Env: append(withoutSecrets(runner.Inherited()), control.RunVariable+"="+a.Run),
		Timeout: a.Survey.Config.Timeouts.Attempt, MaxOutput: 64 << 20, Log: a.log,
	}.Run(ctx)
	if ctx.Err() != nil {
		return "", false, context.Cause(ctx)
	}
	if output = out.Tail(maxCheckOutput); err != nil {
		output = strings.TrimSpace(output + "\n" + err.Error())
	}
	return output, err == nil, nil
}

// withoutSecrets is for checks, which run code that an agent wrote, and which need most of a developer's environment.
func withoutSecrets(env []string) (kept []string) {
	for _, entry := range env {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		if !strings.Contains(name, "TOKEN") && !strings.Contains(name, "SECRET") && !strings.Contains(name, "PASSWORD") &&
			!strings.Contains(name, "CREDENTIAL") && !strings.HasSuffix(name, "_KEY") && name != "SSH_AUTH_SOCK" {
			kept = append(kept, entry)
		}
	}
	return kept
}

// conclude says whose fault a failure is: only the agent's own spends a retry.
func (a *attempt) conclude(failure error) {
	r := &a.record
	if r.Ended = a.Control.Now(); failure == nil {
		return
	}
	r.Ending, r.Text, r.Checks = control.Faulted, failure.Error(), nil
	if f, ok := errors.AsType[*fault](failure); ok {
		r.Resumable = !f.spoiled
	}
	if errors.Is(failure, context.Canceled) {
		r.Ending, r.Text = control.Interrupted, "The run was stopped."
	} else if errors.Is(failure, errSuperseded) || partnersFault(failure) {
		r.Ending = control.Interrupted
	}
}

// keep saves the work to a ref before its folder is removed, with the record on top.
func (a *attempt) keep(ctx context.Context) (err error) {
	if a.code == nil {
		return nil
	}
	if a.worker != "" {
		head, _ := a.Control.Workspace().Head() // with none, the dispatcher does not wait for it
		a.record.Worker, a.record.Saw = a.worker, head.Commit
	}
	if a.cloned && a.record.Work == "" && a.record.Ending != control.Proved {
		if a.record.Work, err = save(ctx, a.code, a.dir, a.tip, "Save unfinished work"); err != nil {
			// The agent has broken its clone. What is in it stays where a person can look.
			a.record.Work, a.record.Text = "", a.record.Text+"\nIts work could not be saved, and is in "+a.dir.workDir()
			a.dir.folder = ""
		}
	}
	return a.code.Keep(&a.record)
}
