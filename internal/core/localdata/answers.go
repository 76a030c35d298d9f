package localdata

import (
	"os"
	"path/filepath"

	"control-mision/internal/core/fault"
	"control-mision/internal/rules/message"
)

// An Answering is this machine's attempt to have a question answered. It is a folder, which stays only after a failure.
type Answering struct{ folder string }

// Answering returns the attempt for a question.
func (d Dir) Answering(question message.ID) Answering {
	return Answering{d.Path("answering", string(question))}
}

// Failure is why the attempt failed.
func (a Answering) Failure() Note[fault.External] {
	return Note[fault.External]{filepath.Join(a.folder, "failure.json")}
}

// UnderWay reports whether a process is between Begin and its end.
func (a Answering) UnderWay() bool { return isHeld(a.folder) }

// Begin marks the attempt as under way until end is called or the process dies. If that fails, less is shown.
func (a Answering) Begin() (end func()) {
	_ = os.MkdirAll(a.folder, 0o777)
	lock := RunLock(a.folder)
	_ = lock.Lock()
	return func() {
		_ = lock.Unlock()
		_ = os.Remove(lock.Path())
		_ = os.Remove(a.folder) // it is not empty after a failure
	}
}
