package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/control"
	"control-mision/internal/gitrepo"
	"control-mision/internal/runner"
)

// A runDir is this machine's memory of a run. Its claim file is there until the run is settled.
type runDir struct {
	path  string
	lock  *flock.Flock
	claim control.Claim
	// folder holds the clone. It is outside the repository, as agents' tools refuse to edit under a ".git".
	folder string
}

type claimFile struct {
	control.Claim
	Folder string `json:"folder"`
}

func (r *runDir) claimPath() string  { return filepath.Join(r.path, "claim.json") }
func (r *runDir) recordPath() string { return filepath.Join(r.path, "record.json") }
func (r *runDir) workDir() string    { return filepath.Join(r.folder, "work") }
func (r *runDir) scratch() string    { return filepath.Join(r.folder, "scratch") }

func (d *Dispatcher) newRunDir(claim control.Claim) (r *runDir, err error) {
	r = &runDir{path: filepath.Join(d.Control.RunsDir(), claim.Run), lock: d.Control.RunLock(claim.Run), claim: claim}
	if err := os.MkdirAll(r.path, 0o777); err != nil {
		return nil, err
	}
	if err := r.lock.Lock(); err != nil {
		return r, err
	}
	// The cache outlasts a reboot, which unsaved work must too.
	cache, err := os.UserCacheDir()
	if cache = filepath.Join(cache, "mision", "runs"); err != nil || os.MkdirAll(cache, 0o700) != nil {
		cache = ""
	}
	if r.folder, err = os.MkdirTemp(cache, claim.Run+"-"); err != nil {
		return r, err
	}
	return r, errors.Join(os.Mkdir(r.scratch(), 0o700), writeJSON(r.claimPath(), claimFile{claim, r.folder}), os.WriteFile(d.Control.RunLogPath(claim.Run), nil, 0o600))
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".draft", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".draft", path)
}

func readJSON[T any](path string) (value T, ok bool) {
	data, err := os.ReadFile(path)
	return value, err == nil && json.Unmarshal(data, &value) == nil
}

// removeFolder also removes what a build made read-only, as Go does its modules.
func (r *runDir) removeFolder() {
	if r.folder != "" && os.RemoveAll(r.folder) != nil {
		_ = filepath.WalkDir(r.folder, func(path string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		os.RemoveAll(r.folder)
	}
}

// close ends a run that is settled. Only its log stays.
func (r *runDir) close() {
	r.removeFolder()
	_, _ = os.Remove(r.claimPath()), os.Remove(r.recordPath()) // if they stay, settling again does nothing
	r.release()
}

func (r *runDir) release() { _ = r.lock.Unlock() }

func (r *runDir) discard() {
	r.close()
	os.RemoveAll(r.path)
}

const logLife = 30 * 24 * time.Hour

// adoptOrphans ends and settles the runs that nobody looks after: their dispatcher died, or could not settle them yet.
func (d *Dispatcher) adoptOrphans(ctx context.Context) (failure error) {
	entries, _ := os.ReadDir(d.Control.RunsDir()) // there are none before the first run
	for _, e := range entries {
		r := &runDir{path: filepath.Join(d.Control.RunsDir(), e.Name()), lock: d.Control.RunLock(e.Name())}
		file, unsettled := readJSON[claimFile](r.claimPath())
		if !unsettled {
			if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > logLife {
				os.RemoveAll(r.path)
			}
			continue
		}
		if free, _ := r.lock.TryLock(); !free {
			continue
		}
		r.claim, r.folder = file.Claim, file.Folder
		err := d.adopt(ctx, r)
		if _, held := errors.AsType[*gitrepo.BusyError](err); !held && !errors.Is(err, control.ErrLater) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

func (d *Dispatcher) adopt(ctx context.Context, r *runDir) error {
	record, ended := readJSON[*control.RunRecord](r.recordPath())
	if !ended {
		pid, _ := readJSON[int](filepath.Join(r.path, "pid"))
		runner.KillMarked(control.RunVariable+"="+r.claim.Run, pid)
		record = &control.RunRecord{Claim: r.claim, Ending: control.Interrupted, Text: "The process that looked after the run died.", Ended: d.Control.Now(), Resumable: true}
		if err := d.rescue(ctx, r, record); err != nil {
			r.release()
			return err
		}
	}
	return d.settle(ctx, r, record)
}

// rescue saves what an orphan had done, unless it had ended and its record is kept already.
func (d *Dispatcher) rescue(ctx context.Context, r *runDir, record *control.RunRecord) error {
	s, err := d.Control.Survey(ctx)
	if err != nil {
		return err
	}
	it, _ := s.Mission(string(r.claim.Task.Mission))
	if it == nil || it.Current == nil || r.claim.Attempt == 0 {
		return nil
	}
	code, err := s.Code(it.Current)
	if err != nil {
		return err
	}
	defer code.Close()
	if kept, err := code.Record(r.claim.Run); err != nil || kept != nil {
		if kept != nil {
			*record = *kept
		}
		return err
	}
	// A clone that was still being made has no work in it.
	if start, begun := readJSON[gitrepo.ID](filepath.Join(r.path, "start")); begun {
		if _, err := os.Stat(r.workDir()); err == nil {
			if info, err := os.Stat(filepath.Join(r.path, "start")); err == nil {
				runner.Sweep(r.workDir(), info.ModTime())
			}
			if record.Work, err = save(ctx, code, r, start, "Save interrupted work"); err != nil {
				return err
			}
		}
	}
	return code.Keep(record)
}

func cloneOf(r *runDir) gitrepo.Clone {
	return gitrepo.Clone{Dir: r.workDir(), Author: gitrepo.Identity{Name: r.claim.Agent, Email: r.claim.Agent + "@mision.invalid"}}
}

// save commits a clone's work and copies it into the repository. It is empty if the clone is still at a commit.
func save(ctx context.Context, code *control.Code, r *runDir, unchanged gitrepo.ID, message string) (gitrepo.ID, error) {
	work, err := cloneOf(r).Save(ctx, message+"\n\nMission: "+string(r.claim.Task.Mission)+"\nSubtask: "+string(r.claim.Task.Subtask))
	if err != nil || work == unchanged {
		return "", err
	}
	return work, code.Take(ctx, cloneOf(r), control.RunRef(r.claim.Run))
}

// settle gives the core a run's record. One that cannot be settled now stays for a later look.
func (d *Dispatcher) settle(ctx context.Context, r *runDir, record *control.RunRecord) error {
	err := writeJSON(r.recordPath(), record)
	made, failure := d.Control.Settle(ctx, record)
	if d.commits(made); failure != nil {
		r.release()
		return errors.Join(failure, err)
	}
	r.close()
	return nil
}
