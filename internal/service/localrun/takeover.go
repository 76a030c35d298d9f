package localrun

import (
	"context"
	"errors"
	"strings"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/txn"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
)

// A takeover is a run that a person does. It has a claim and a record like any other, and a folder that stays marked as
// having unsaved work until the subtask is done or another attempt starts.

// A Takeover is what a person needs to go on with a subtask by hand.
type Takeover struct {
	Task   mission.Ref `json:"task"`
	Folder string      `json:"folder"`
	// Resume is the command that continues the agent's conversation, in the folder. It is empty if there is none.
	Resume []string `json:"resume,omitempty"`
	// Notices say what the folder lacks.
	Notices []i18n.Text  `json:"notices,omitempty"`
	Commits []txn.Commit `json:"commits"`
}

// TakeOver stops a subtask's run, and gives the caller a folder with its work. Asked again, it gives the same folder.
func (h *Host) TakeOver(ctx context.Context, caller state.Caller, target string) (*Takeover, error) {
	// No run is stopped for a folder whose setup could not be run.
	s, err := h.Store.ReadScope(ctx, state.Scope{NoMissions: true})
	if err == nil {
		err = status.MayRunChecks(s)
	}
	if err != nil {
		return nil, err
	}
	claimed, err := runs.TakeOver(ctx, h.Store, caller, target)
	if err != nil {
		return nil, err
	}
	a, err := h.openByHand(ctx, claimed)
	if err != nil {
		return nil, err
	}
	defer a.closeByHand()
	out := &Takeover{Task: a.Task, Commits: append([]txn.Commit{}, claimed.Commits...)}
	a.folder, err = a.lentFolder(ctx)
	if err == nil && a.folder == nil {
		out.Notices, err = a.lend(ctx)
	}
	if err != nil {
		return nil, err
	}
	out.Folder = a.folder.Dir
	out.Resume, err = a.resumeCommand()
	if err != nil {
		out.Notices = append(out.Notices, i18n.Of(err))
	}
	return out, nil
}

// openByHand makes the attempt of a takeover, with its stored record if it has one. Call closeByHand after use.
func (h *Host) openByHand(ctx context.Context, claimed *runs.Attempt) (a *Attempt, err error) {
	if err := status.MayRunChecks(claimed.View); err != nil {
		return nil, err
	}
	a = &Attempt{Host: h, Attempt: claimed}
	a.Code, err = coderepo.Open(a.View, a.Mission)
	if err != nil {
		return nil, err
	}
	a.record = coderepo.RunRecord{Claim: a.Claim, Resumable: true, Usage: runner.Usage{Known: true}}
	if stored, _ := a.Code.ReadRecord(a.Run); stored != nil { // there is none until the folder is ready
		a.record = *stored
	}
	a.Dir, err = lockLog(h.Store.Local.RunsDir(), a.Claim)
	if err == nil {
		a.output = logWriter{a.Dir}
		err = a.makeProver(ctx)
	}
	if err != nil {
		a.closeByHand()
		return nil, err
	}
	return a, nil
}

func (a *Attempt) closeByHand() {
	a.release()
	a.Code.Close()
	if a.Dir != nil {
		a.Dir.Unlock()
	}
}

// lentFolder locks the takeover's folder. It is nil if this machine has none.
func (a *Attempt) lentFolder(ctx context.Context) (*workdir.Folder, error) {
	pool, owner := a.prover.Pool, borrower(a.Claim)
	folder, err := pool.Reopen(ctx, pool.Lent(owner), owner)
	if folder != nil {
		folder.Author = a.author()
	}
	return folder, err
}

// takenOver has the borrowers of the takeovers that are under way.
func takenOver(s *state.View) map[string]bool {
	borrowers := map[string]bool{}
	for _, it := range s.Items {
		for i := 0; it.Current != nil && i < len(it.Current.Subtasks); i++ {
			if sub := &it.Current.Subtasks[i]; sub.TakenOver() {
				borrowers[borrower(runs.AttemptByHand(s, it.Current, sub).Claim)] = true
			}
		}
	}
	return borrowers
}

// lend gets a folder ready as for an agent, with the last run's work, and keeps it from other runs.
func (a *Attempt) lend(ctx context.Context) (notices []i18n.Text, err error) {
	a.findLeftTakeover()
	if last := a.Subtask.Run; last != "" && last != a.Run {
		found, err := a.awaitRecord(ctx, last)
		if err != nil {
			return nil, err
		}
		if !found {
			notices = append(notices, i18n.Textf("The folder lacks the work of the run %s, whose record is not here.", last))
		}
	}
	a.takeOverLastRun()
	a.findConversation()
	err = a.prepare(ctx)
	if _, isObstacle := errors.AsType[obstacle](err); isObstacle && a.start != "" {
		notices = append(notices, i18n.Raw(err.Error())) // it is the person's to mend
	} else if err != nil {
		return nil, a.refusal(err)
	}
	if len(a.conflicts) > 0 {
		notices = append(notices, i18n.Textf("It conflicts with %s in: %s", a.base, strings.Join(a.conflicts, ", ")))
	}
	a.record.Status, a.record.Ended = coderepo.Interrupted, a.Store.Now()
	a.record.Work = a.start // so that git keeps it, however long the person takes
	if err := a.Code.WriteRecord(&a.record); err != nil {
		return nil, err
	}
	if err := a.folder.MarkUnsaved(borrower(a.Claim)); err != nil {
		return nil, err
	}
	return notices, a.folder.SetLoan(workdir.Loan{
		Workspace: a.Store.Workspace.Root, Task: a.Task.String(), Run: a.Run,
		Tip: a.tip, Start: a.start, Roots: a.roots, Conflicted: a.conflicted,
	})
}

// findLeftTakeover takes a takeover whose folder is still here for the subtask's last run, if the mission's file names
// none. "mision task start" clears that name.
func (a *Attempt) findLeftTakeover() {
	if a.Subtask.Run == "" && a.Subtask.Attempt > 0 {
		_, a.Subtask.Run = a.Code.TakeoverFolder(a.View, a.Task)
	}
}

// awaitRecord waits until a run has ended, and reports whether its record is here.
func (a *Attempt) awaitRecord(ctx context.Context, run string) (found bool, err error) {
	if err := CollectTakeover(ctx, a.View, a.Code, a.Task, run); err != nil {
		return false, err
	}
	onWorker := a.View.Config.Executor == config.OnTemporal
	if onWorker && a.Subtask.Running() {
		_ = gitsync.KeepUp(ctx, a.Store) // its worker learns of it from git, or from the dispatcher
	}
	for deadline := time.Now().Add(maxStopping); ; {
		if err := a.rescueOrphan(ctx, run); err != nil {
			return false, err
		}
		live := a.Store.Local.RunIsLive(run)
		record, err := a.Code.ReadRecord(run)
		if record == nil && onWorker && !live {
			record, err = a.Code.FetchRecord(ctx, run)
		}
		ended := !live && (record != nil || !onWorker || !a.Subtask.Running())
		if err != nil || ended || time.Now().After(deadline) {
			return record != nil, err
		}
		if err := backoff.Sleep(ctx, steerInterval); err != nil {
			return false, err
		}
	}
}

// rescueOrphan saves a run's work if its process has died. The next dispatcher records what it spent.
func (a *Attempt) rescueOrphan(ctx context.Context, run string) (err error) {
	for dir := range Orphans(a.Store.Local.RunsDir()) {
		if dir.Claim.Run == run && dir.Request == nil {
			language := a.View.Config.Language
			err = dir.Rescue(ctx, a.Code, dir.Abort(a.Store.Now(), language), language)
		}
		dir.Unlock()
	}
	return err
}

// author is the identity of the commits that are made in the attempt's folder.
func (a *Attempt) author() gitrepo.Identity {
	if a.Backend == nil {
		return a.View.ActorNamed(a.Agent).Author
	}
	return authorOf(a.Claim)
}

// refusal turns the reason for which a run would have failed or been blocked into one for the person who does it.
func (a *Attempt) refusal(err error) error {
	_, failed := errors.AsType[*agentError](err)
	if _, blocked := errors.AsType[obstacle](err); !failed && !blocked {
		return err
	}
	return mission.Refuse(
		i18n.Textf("it is still yours, and its folder is as you left it; to give it up: mision task reopen %s", a.Task),
		"%s cannot go on: %s", a.Task, err.Error())
}

// CollectTakeover saves, as the work of a run, what a person left in its folder when they gave the subtask up. It does
// nothing for any other run.
func CollectTakeover(ctx context.Context, s *state.View, code *coderepo.Repo, task mission.Ref, run string) error {
	record, _ := code.ReadRecord(run) // with none to read, there is nothing to add to
	if record == nil || record.Partner != string(partner.Human) {
		return nil
	}
	pool, owner := workdir.Pool{Source: code.Source(), Keep: 1}, borrower(coderepo.Claim{Task: task, Run: run})
	folder, err := pool.Reopen(ctx, pool.Lent(owner), owner)
	if err != nil {
		return err
	}
	if folder != nil {
		defer folder.Release()
		folder.Author = s.ActorNamed(record.Agent).Author
		saveWork(ctx, folder, record, "Save unfinished work")
		if err := code.WriteRecord(record); err != nil {
			return err
		}
	}
	if s.Config.Executor == config.OnTemporal && code.CheckShared() == nil && folder != nil {
		if err := code.PushRecord(ctx, record, ""); err != nil {
			return err
		}
	}
	return endLoan(folder, record)
}
