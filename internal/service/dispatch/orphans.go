package dispatch

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/store/gitrepo"
)

const logLife = 30 * 24 * time.Hour

// orphans yields, locked, the runs that nobody looks after: their process died, or could not finish with them yet. It also removes old logs.
func orphans(parent string) iter.Seq[*runDir] {
	return func(yield func(*runDir) bool) {
		entries, _ := os.ReadDir(parent) // there are none before the first run
		for _, e := range entries {
			r := &runDir{path: filepath.Join(parent, e.Name())}
			if _, err := os.Stat(r.claimPath()); err != nil {
				if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > logLife {
					os.RemoveAll(r.path)
				}
				continue
			}
			r.lock = control.RunLock(r.path)
			if free, _ := r.lock.TryLock(); !free {
				continue
			}
			// Its owner may have finished just now.
			file, unsettled := readJSON[claimFile](r.claimPath())
			r.claim, r.folder, r.checkout, r.order = file.Claim, file.Folder, file.Checkout, file.Order
			if !unsettled {
				r.release()
			} else if !yield(r) {
				return
			}
		}
	}
}

// adoptOrphans ends and settles the orphans that ran here, and goes back to waiting for those that workers have.
func (d *Dispatcher) adoptOrphans(ctx context.Context) (failure error) {
	for r := range orphans(d.Control.RunsDir()) {
		err := d.adopt(ctx, r)
		if err != nil {
			r.release()
		}
		if _, held := errors.AsType[*gitrepo.BusyError](err); !held && !errors.Is(err, control.ErrLater) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

func (d *Dispatcher) adopt(ctx context.Context, r *runDir) error {
	if record, ended := readJSON[*control.RunRecord](r.recordPath()); ended {
		return d.settle(ctx, r, record)
	}
	if doubt, err := d.Control.InDoubt(ctx, r.claim); err != nil {
		return err
	} else if doubt {
		return control.ErrLater
	}
	if r.order != nil {
		s, err := d.Control.Survey(ctx)
		if err != nil {
			return err
		}
		e, err := d.newErrand(s, r)
		if err == nil {
			d.start(ctx, e, r)
			d.Wake() // its claim may be superseded by now
		}
		return err
	}
	record := r.abort(d.Control.Now())
	code, err := d.codeOf(ctx, r.claim)
	if code != nil {
		defer code.Close()
		err = rescue(ctx, code, r, record)
	}
	if err != nil {
		return err
	}
	return d.settle(ctx, r, record)
}

// abort ends what an orphan left running, and returns the record of a run that has no other.
func (r *runDir) abort(now time.Time) *control.RunRecord {
	pid, _ := readJSON[int](filepath.Join(r.path, "pid"))
	runner.KillMarked(control.RunVariable+"="+r.claim.Run, pid)
	return &control.RunRecord{Claim: r.claim, Ending: control.Interrupted, Text: processDied, Ended: now, Resumable: true}
}

// codeOf opens the repository of a claim's work. It is nil for an answer, and for a mission that is gone.
func (d *Dispatcher) codeOf(ctx context.Context, claim control.Claim) (*control.Code, error) {
	s, err := d.Control.Survey(ctx)
	if err != nil {
		return nil, err
	}
	it, _ := s.Mission(string(claim.Task.Mission))
	if it == nil || it.Current == nil || claim.Attempt == 0 {
		return nil, nil
	}
	code, err := s.Code(it.Current)
	if err != nil {
		return nil, err
	}
	return code, nil
}

// processDied is the text of a run whose process did not live to write another.
const processDied = "The process that looked after the run died."

// rescue saves what an orphan had done, unless its record is kept already.
func rescue(ctx context.Context, code *control.Code, r *runDir, record *control.RunRecord) error {
	kept, err := code.Record(r.claim.Run)
	if err != nil {
		return err
	}
	folder, err := workdir.Pool{Source: code.Source()}.Reopen(ctx, r.checkout, borrower(r.claim))
	if err != nil {
		return err
	}
	if folder != nil {
		defer folder.Release()
	}
	if kept != nil {
		*record = *kept
		return endLoan(folder, record)
	}
	if folder != nil {
		runner.Sweep(folder.Dir, folder.UnsavedSince())
		folder.Author = authorOf(r.claim)
		saveWork(ctx, folder, record, "Save interrupted work")
		record.Text = withAside(record.Text, record.Aside)
	}
	// Before folders were pooled, a run had its clone among its scratch files.
	if clone := filepath.Join(r.folder, "work"); r.folder != "" && isDir(clone) {
		record.Text += " Its work is in " + clone + "."
		r.folder = ""
	}
	if err := code.Keep(record); err != nil {
		return err
	}
	return endLoan(folder, record)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
