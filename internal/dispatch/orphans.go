package dispatch

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"time"

	"control-mision/internal/control"
	"control-mision/internal/gitrepo"
	"control-mision/internal/runner"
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
			if r.claim, r.folder, r.order = file.Claim, file.Folder, file.Order; !unsettled {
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
	return &control.RunRecord{Claim: r.claim, Ending: control.Interrupted, Text: "The process that looked after the run died.", Ended: now, Resumable: true}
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

// rescue saves what an orphan had done, unless it had ended and its record is kept already.
func rescue(ctx context.Context, code *control.Code, r *runDir, record *control.RunRecord) error {
	if kept, err := code.Record(r.claim.Run); err != nil || kept != nil {
		if kept != nil {
			*record = *kept
		}
		return err
	}
	// A clone that was still being made has no work in it.
	if start, begun := readJSON[gitrepo.ID](r.startPath()); begun {
		if _, err := os.Stat(r.workDir()); err == nil {
			if info, err := os.Stat(r.startPath()); err == nil {
				runner.Sweep(r.workDir(), info.ModTime())
			}
			if record.Work, err = save(ctx, code, r, start, "Save interrupted work"); err != nil {
				return err
			}
		}
	}
	return code.Keep(record)
}
