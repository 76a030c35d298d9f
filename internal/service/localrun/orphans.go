package localrun

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
)

// logRetention is how long the log of a finished run is stored.
const logRetention = 30 * 24 * time.Hour

// Orphans yields, locked, the runs that no process looks after: theirs died, or could not record their result yet.
// It also removes old logs.
func Orphans(parent string) iter.Seq[*Dir] {
	return func(yield func(*Dir) bool) {
		entries, _ := os.ReadDir(parent) // there are none before the first run
		for _, e := range entries {
			d := &Dir{path: filepath.Join(parent, e.Name())}
			if _, err := os.Stat(d.claimPath()); err != nil {
				if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > logRetention {
					os.RemoveAll(d.path)
				}
				continue
			}
			d.lock = localdata.RunLock(d.path)
			locked, _ := d.lock.TryLock()
			if !locked {
				continue
			}
			var open bool
			d.dirState, open = readJSON[dirState](d.claimPath())
			if !open { // its owner has finished just now
				d.Unlock()
				continue
			}
			if !yield(d) {
				return
			}
		}
	}
}

// Abort kills what an orphan left running, and returns the record of an interrupted run.
func (d *Dir) Abort(now time.Time, language i18n.Language) *coderepo.RunRecord {
	pid, _ := readJSON[int](d.pidPath())
	process.KillMarked(state.RunVariable+"="+d.Claim.Run, pid)
	return &coderepo.RunRecord{
		Claim:     d.Claim,
		Status:    coderepo.Interrupted,
		Text:      processDied.In(language),
		Ended:     now,
		Resumable: true,

		Conversation: d.Conversation,
	}
}

// OpenCode opens the repository of a claim's work. It is nil for an answer, and for a mission that is gone.
func (h *Host) OpenCode(ctx context.Context, claim coderepo.Claim) (*coderepo.Repo, error) {
	s, err := h.Store.Read(ctx)
	if err != nil {
		return nil, err
	}
	it, _ := s.Mission(string(claim.Task.Mission))
	if it == nil || it.Current == nil || claim.Attempt == 0 {
		return nil, nil
	}
	code, err := coderepo.Open(s, it.Current)
	if err != nil {
		return nil, err
	}
	return code, nil
}

// processDied is the result of a run whose process died before it wrote one.
const processDied i18n.Text = "The process that looked after the run died."

// Rescue saves an orphan's work in the record, and stores that. If the run has stored a record already, it loads that one.
func (d *Dir) Rescue(
	ctx context.Context, code *coderepo.Repo, record *coderepo.RunRecord, language i18n.Language,
) error {
	stored, err := code.ReadRecord(d.Claim.Run)
	if err != nil {
		return err
	}
	folder, err := workdir.Pool{Source: code.Source()}.Reopen(ctx, d.Checkout, borrower(d.Claim))
	if err != nil {
		return err
	}
	if folder != nil {
		defer folder.Release()
	}
	if stored != nil {
		*record = *stored
		return endLoan(folder, record)
	}
	if folder != nil {
		runner.Sweep(folder.Dir, folder.UnsavedSince())
		folder.Author = authorOf(d.Claim)
		saveWork(ctx, folder, record, "Save interrupted work")
		record.Text = withAside(language, record.Text, record.Aside)
	}
	// A run that an older version started has its clone among its scratch files, which must then not be removed.
	if clone := filepath.Join(d.TempDir, "work"); d.TempDir != "" && isDir(clone) {
		record.Text += language.Sprintf(" Its work is in %s.", clone)
		d.TempDir = ""
	}
	if err := code.WriteRecord(record); err != nil {
		return err
	}
	return endLoan(folder, record)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
