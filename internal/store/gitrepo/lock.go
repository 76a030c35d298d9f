package gitrepo

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/i18n"
)

// ErrMoved means that HEAD or a file changed after it was read. Read again, and retry.
var ErrMoved = i18n.Errorf("the repository changed in the meantime")

// A BusyError means that another program has held a lock for too long.
type BusyError struct{ Message, Hint i18n.Text }

func (e *BusyError) Error() string { return e.Message.String() }

// Text implements i18n.Error.
func (e *BusyError) Text() i18n.Text { return e.Message }

const (
	writeLockTimeout = 60 * time.Second
	// runningGitTimeout is for a git command that is under way to meet our lock. On a loaded machine that can take
	// seconds.
	runningGitTimeout = 3 * time.Second
	indexLockTimeout  = 10 * time.Second
)

// Lock makes this the only mision that writes to the work tree, and finishes
// or undoes what a crashed one left. The system releases the lock if the process dies.
func (r *Repo) Lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(r.PrivateDir(), 0o777); err != nil {
		return nil, wrapError("make the folder for locks", err)
	}
	lock := r.writeLock()
	timeout := writeLockTimeout
	if os.Getenv(inHook) != "" {
		timeout = 50 * time.Millisecond // the holder may be waiting for this very hook
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if locked, err := lock.TryLockContext(waiting, 2*time.Millisecond); !locked {
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, &BusyError{"another mision is writing to this workspace", "try again when it has finished"}
		}
		return nil, errors.Join(ctx.Err(), wrapError("lock the workspace", err))
	}
	unlock = func() { _ = lock.Unlock() } // closing the file releases it in any case
	if err := r.recoverCrash(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (r *Repo) writeLock() *flock.Flock {
	return flock.New(filepath.Join(r.PrivateDir(), "write.flock"), flock.SetPermissions(0o666))
}

// A journal is the content of our index.lock. It tells a person whose lock it
// is, and tells the next start what a crashed commit meant to do.
type journal struct {
	Branch    string
	Old, New  ID
	Reason    string
	Committer Identity
	Entries   []indexEntry
	Swaps     []swap
}

type indexEntry struct {
	Path string
	Entry
}

const journalMark = "This lock belongs to mision. If none is running, \"mision reconcile\" clears it.\n"

func (r *Repo) indexPath() string { return filepath.Join(r.gitDir, "index") }
func (r *Repo) indexLock() string { return r.indexPath() + ".lock" }

// lockIndex takes git's own lock. It waits for another program's, and never removes it.
func (r *Repo) lockIndex(ctx context.Context, j *journal) error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	data = append([]byte(journalMark), data...)
	// A link makes the lock appear with all its content, so a crash never leaves one that is not recognisably ours.
	draft := filepath.Join(r.PrivateDir(), "journal")
	if err := createSynced(draft, data, 0o666); err != nil {
		return wrapError("write the journal", err)
	}
	if r.reserved {
		err := os.Rename(draft, r.indexLock())
		r.reserved = err != nil
		return wrapError("lock git's index", err)
	}
	if err := r.recoverCrash(ctx); err != nil { // a commit of this process may have failed to clean up
		return err
	}
	for deadline := time.Now().Add(indexLockTimeout); ; {
		err := os.Link(draft, r.indexLock())
		if err != nil && !errors.Is(err, fs.ErrExist) { // the file system has no links
			err = createExclusive(r.indexLock(), data, 0o666)
		}
		if !errors.Is(err, fs.ErrExist) {
			return wrapError("lock git's index", err)
		}
		if time.Now().After(deadline) {
			return &BusyError{i18n.Textf("another git program holds %s", r.indexLock()),
				"let it finish; if no git is running, delete that file"}
		}
		if err := backoff.Sleep(ctx, 3*time.Millisecond); err != nil {
			return err
		}
	}
}

// Reserve locks the index before anything is read, so that HEAD stays where it
// is until the next Commit. It is for a writer that keeps losing to a person's
// commits; otherwise the lock is held as briefly as can be. The caller holds Lock.
func (r *Repo) Reserve(ctx context.Context) (cancel func(), err error) {
	if err := r.lockIndex(ctx, &journal{}); err != nil {
		return nil, err
	}
	r.reserved = true
	awaitGit(r.Root, runningGitTimeout, 20*time.Millisecond)
	return r.unreserve, nil
}

func (r *Repo) unreserve() {
	if r.reserved {
		r.reserved = false
		_ = remove(r.indexLock()) // if it stays, the next start clears it
	}
}

// readJournal returns nil if the index is not locked, or not by us.
func (r *Repo) readJournal() *journal {
	data, _ := os.ReadFile(r.indexLock()) // there is usually none
	text, ours := strings.CutPrefix(string(data), journalMark)
	if !ours {
		return nil
	}
	var j journal
	if json.Unmarshal([]byte(text), &j) != nil {
		return &journal{} // cut short before anything was done
	}
	return &j
}

func createExclusive(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := writeAndSync(f, data); err != nil {
		return errors.Join(err, remove(path))
	}
	return nil
}

func createSynced(path string, data []byte, mode fs.FileMode) error {
	if err := remove(path); err != nil {
		return err
	}
	return createExclusive(path, data, mode)
}

// A LockState is a lock of git's that is held.
type LockState struct {
	Path string
	Age  time.Duration
	// Ours is set for one that the next command clears by itself if its holder is dead.
	Ours bool
}

// Locks lists the locks that would stop a commit.
func (r *Repo) Locks() (held []LockState) {
	head, _ := r.Head() // with no branch, the other locks still count
	for _, path := range append(r.refLocks(head.Branch), r.indexLock()) {
		if info, err := os.Stat(path); err == nil {
			held = append(held, LockState{path, time.Since(info.ModTime()), r.readJournal() != nil})
		}
	}
	return held
}

func (r *Repo) refLocks(branch string) []string {
	return []string{filepath.Join(r.gitDir, "HEAD.lock"),
		filepath.Join(r.commonDir, filepath.FromSlash(branchPrefix+branch)+".lock")}
}
