package localdata

import "os"

// An Activity is something that one process does, and that others on this machine can see to be under way.
type Activity struct{ folder string }

// UnderWay reports whether a process is between Begin and its end.
func (a Activity) UnderWay() bool { return isHeld(a.folder) }

// Begin marks the activity as under way until end is called or the process dies. If it cannot, others do not see it.
func (a Activity) Begin() (end func()) {
	_ = os.MkdirAll(a.folder, 0o777)
	lock := RunLock(a.folder)
	_ = lock.Lock()
	return func() {
		_ = lock.Unlock()
		_ = os.Remove(lock.Path())
		_ = os.Remove(a.folder) // it stays if a note was left in it
	}
}
