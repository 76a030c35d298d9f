package localrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// An Attempt is one run of one subtask on this machine: get a folder ready, run the agent, save its work, and check it.
type Attempt struct {
	*Host
	*runs.Attempt
	Dir *Dir
	// Code is the mission's repository. Execute opens it if it is nil.
	Code *coderepo.Repo

	// Worker is the worker's name, if a worker does the attempt.
	Worker string
	// OnStep, if set, is called as each step starts.
	OnStep func(string)
	// Recheck, if set, is the record of finished work. It is merged and checked again, and no agent runs.
	Recheck *coderepo.RunRecord

	prover *proof.Prover
	// folder is where the agent works. It is nil until it is needed.
	folder *workdir.Folder
	// conversation is nil if the partner has none.
	conversation *workdir.Conversation
	branchLock   *BranchLock
	output       io.Writer
	record       coderepo.RunRecord

	// base is the branch that the mission's work is for, and baseTip its commit.
	base    string
	baseTip gitrepo.ID
	// tip is the commit that the work is added to: the mission's branch with the base merged in, or else the base.
	tip       gitrepo.ID
	hasBranch bool
	// start is what the agent is given: the tip, with the last attempt's work if it has any.
	start gitrepo.ID
	startingPoint
}

// A BranchLock is one run's hold on its mission's branch, from merging the branch into its work until its result is
// recorded. So the work that was checked is the work that lands.
type BranchLock struct {
	// Mutex is shared by the mission's runs.
	Mutex *sync.Mutex
	held  bool
}

// Acquire waits for the lock, unless the run has it already. A nil lock never waits.
func (l *BranchLock) Acquire() {
	if l != nil && !l.held {
		l.Mutex.Lock()
		l.held = true
	}
}

// Release frees the lock if the run has it.
func (l *BranchLock) Release() {
	if l.held {
		l.Mutex.Unlock()
	}
}

// An agentError is a failure of the work itself. It spends a retry, and its text is given to the next attempt.
type agentError struct {
	text i18n.Text
	// discardWork is for work that the next attempt must not start from.
	discardWork bool
}

func (e *agentError) Error() string   { return e.text.String() }
func (e *agentError) Text() i18n.Text { return e.text }

// An obstacle is something that only a person can mend. It blocks the subtask, and spends no retry.
type obstacle struct{ text i18n.Text }

func (o obstacle) Error() string   { return o.text.String() }
func (o obstacle) Text() i18n.Text { return o.text }

func obstaclef(format string, args ...any) error { return obstacle{i18n.Textf(format, args...)} }

// Execute does the attempt, and returns its record however it ends. An error means that the record could not be stored.
func (a *Attempt) Execute(ctx context.Context, branch *BranchLock) (*coderepo.RunRecord, error) {
	a.record = coderepo.RunRecord{Claim: a.Claim, Resumable: true, Usage: runner.Usage{Known: true}}
	a.record.Seen = []message.ID{} // so even a run that needs no agent gives way to a message
	a.branchLock = branch
	a.output = io.Discard
	file, logErr := a.Dir.openLog()
	if logErr == nil {
		defer file.Close()
		a.output = file
	}
	a.Dir.Logf("%s, attempt %d, by %s through %s", a.Task, a.Attempt.Attempt, a.Agent, a.Partner)
	var err error
	if a.Code == nil {
		var code *coderepo.Repo
		code, err = coderepo.Open(a.View, a.Mission)
		if err == nil {
			a.Code = code
			defer code.Close()
		}
	}
	if err == nil {
		err = a.run(ctx)
	}
	if Superseded(ctx) {
		err = errSuperseded
	} else if ctx.Err() != nil {
		err = ctx.Err()
	}
	a.finishRecord(err)
	err = a.storeRecord(&a.record)
	a.Dir.Logf("%s: %s", a.record.Status, document.Shorten(a.record.Text, 300))
	return &a.record, err
}

func (a *Attempt) run(ctx context.Context) error {
	if err := a.makeProver(ctx); err != nil {
		return err
	}
	defer a.release()
	if a.Recheck != nil {
		return a.recheck(ctx)
	}
	a.findLeftTakeover()
	a.AwaitEnd(ctx, a.Subtask.Run)
	if err := CollectTakeover(ctx, a.View, a.Code, a.Task, a.Subtask.Run); err != nil {
		return err
	}
	a.takeOverLastRun()
	a.findConversation()
	a.announce("getting the folder ready")
	if err := a.prepare(ctx); err != nil {
		return err
	}
	if needed, err := a.needsAgent(ctx); !needed {
		return err
	}
	return a.runAgent(ctx)
}

func (a *Attempt) makeProver(ctx context.Context) error {
	box, err := a.sandboxForRun(ctx, a.View, a.Backend, a.Dir)
	if err != nil {
		return err
	}
	a.prover = proverOf(a.View, a.Code, box, a.output, a.Dir.Logf)
	a.prover.Env = []string{state.RunVariable + "=" + a.Run}
	return nil
}

func (a *Attempt) release() {
	a.conversation.Close()
	if a.folder != nil {
		a.folder.Release()
	}
}

func (a *Attempt) announce(step string) {
	if a.OnStep != nil {
		a.OnStep(step)
	}
}

// takeOverLastRun starts the record from the subtask's last one, so that a run which stops early drops nothing.
func (a *Attempt) takeOverLastRun() {
	last, _ := a.Code.ReadRecord(a.Subtask.Run) // with none to read, it starts afresh
	if last == nil {
		return
	}
	a.record.Asked = last.Asked
	a.record.Conversation = last.Conversation
	if a.Subtask.ReadOnly() || last.Status == coderepo.Done && a.Subtask.Work != "" {
		return
	}
	a.record.Aside = last.Aside
	if last.Resumable {
		a.record.Work = last.Work
		a.record.Conflicts = last.Conflicts
	}
}

// runAgent runs the agent and saves its work. If the agent says that it is done, the work is checked.
func (a *Attempt) runAgent(ctx context.Context) error {
	if err := a.joinConversation(); err != nil {
		return err
	}
	past, err := runs.ReadPast(ctx, a.Attempt)
	if err != nil {
		return err
	}
	first, err := a.nextTurn(ctx, past, false)
	if err != nil {
		return err
	}
	a.Dir.Checkout = a.folder.Path
	if err := a.Dir.writeClaim(); err != nil {
		return err
	}
	if err := a.folder.MarkUnsaved(borrower(a.Claim)); err != nil {
		return err
	}
	a.announce(a.Partner + " is working")
	result, runErr := a.talk(ctx, past, first)
	a.record.Text, a.record.Model, a.record.Usage = result.Text, result.Model, result.Usage
	a.record.Sandbox = result.Sandbox
	done := runErr == nil && result.Outcome == runner.Done
	aside, err := a.save(context.WithoutCancel(ctx), done)
	switch {
	case err != nil || runErr != nil:
		return cmp.Or(err, runErr)
	case result.Outcome == runner.Blocked, result.Outcome == runner.Rejected && a.Subtask.ChangesCode():
		a.record.Status = coderepo.Blocked
	case result.Outcome == runner.Rejected:
		a.record.Status = coderepo.Rejected
	case len(aside) > 0 && !a.Subtask.ReadOnly():
		return obstaclef("Part of its work cannot go on the branch. Take what you need, and then: mision task unblock %s",
			a.Task)
	default:
		a.record.Status = coderepo.Done
		return a.untilSteered(ctx, a.record.Seen, a.prove)
	}
	return nil
}

// save takes the agent's work out of the folder, and returns what this run had to set aside.
func (a *Attempt) save(ctx context.Context, done bool) ([]checkout.Aside, error) {
	message := "Save unfinished work"
	if done {
		message = workMessage(&a.Subtask, a.record.Text)
	}
	inherited := len(a.record.Aside)
	saveWork(ctx, a.folder, &a.record, message)
	if onBranch, err := a.Code.Contains(a.tip, a.record.Work); err == nil && onBranch {
		a.record.Work = ""
	}
	if a.Subtask.ReadOnly() && a.record.Work != "" {
		aside, err := a.folder.Source.SetAside(ctx, "the changes of a read-only run",
			coderepo.AsideRefs(a.Run)+"/changes", a.record.Work)
		if err != nil {
			return nil, err
		}
		a.record.Work = ""
		a.record.Aside = append(a.record.Aside, aside)
	}
	for _, aside := range a.record.Aside[inherited:] {
		a.Log.Warn(fmt.Sprintf("%s: set aside in %s: %s", a.Task, aside.Where(), aside.What))
	}
	if ignored, _ := a.folder.Ignored(ctx); len(ignored) > 0 { // it is only for the log
		a.Dir.Logf("not saved, as git ignores them: %s", document.Shorten(strings.Join(ignored, ", "), 1000))
	}
	// This record keeps the work and the usage, should the process die before it writes the real one.
	interim := a.record
	interim.Status = coderepo.Interrupted
	interim.Text = withAside(a.View.Config.Language, processDied.In(a.View.Config.Language), interim.Aside)
	interim.Ended = a.Store.Now()
	if err := a.storeRecord(&interim); err != nil {
		return nil, err
	}
	return a.record.Aside[inherited:], endLoan(a.folder, &a.record)
}

// finishRecord puts in the record how the run ended. Only the agent's own failure spends a retry.
func (a *Attempt) finishRecord(err error) {
	r := &a.record
	r.Ended = a.Store.Now()
	if err != nil {
		r.Status, r.Text, r.Checks = coderepo.Failed, a.View.Localize("%s", err), nil
	}
	if failure, ok := errors.AsType[*agentError](err); ok {
		r.Resumable = !failure.discardWork
	}
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		err = obstaclef("%s: %s", refusal.Message, refusal.Hint)
	}
	_, isObstacle := errors.AsType[obstacle](err)
	switch {
	case isObstacle:
		r.Status, r.Text, r.Obstacle = coderepo.Blocked, a.View.Localize("%s", err), true
	case errors.Is(err, context.Canceled):
		r.Status, r.Text = coderepo.Interrupted, a.View.Localize("The run was stopped.")
	case errors.Is(err, errSteered):
		r.Status, r.Text = coderepo.Interrupted, runs.UnseenMessage(a.View, a.Agent)
	case errors.Is(err, errSuperseded), partnerUnavailable(err):
		r.Status = coderepo.Interrupted
	}
	if r.Work != "" && (r.Status == coderepo.Failed || r.Obstacle) {
		r.Text += a.View.Localize("\nIts work so far is kept as %s^.", coderepo.RunRef(r.Run))
	}
	// A plan's text must stay JSON, and the text of a record that is checked again has these lines already.
	if a.Subtask.Plans == "" && (a.Recheck == nil || err != nil) {
		r.Text = withAside(a.View.Config.Language, r.Text, r.Aside)
	}
}

// storeRecord stores a record of the run in the repository.
func (a *Attempt) storeRecord(r *coderepo.RunRecord) error {
	if a.Code == nil {
		return nil
	}
	if a.Worker != "" {
		head, _ := a.Store.Workspace.Head() // with none, the dispatcher does not wait for it
		r.Worker, r.Saw = a.Worker, head.Commit
	}
	return a.Code.WriteRecord(r)
}
