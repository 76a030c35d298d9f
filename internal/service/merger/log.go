package merger

import (
	"os"
	"path/filepath"
	"sync"
)

// A lazyLog replaces a file at its first write, so that a merge with nothing to say leaves the last one's log. A log that
// fails must not fail the merge, so it takes every write.
type lazyLog struct {
	path string
	once sync.Once
	file *os.File
}

func (l *lazyLog) Write(data []byte) (int, error) {
	l.once.Do(func() {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o777)
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	})
	_, _ = l.file.Write(data) // a nil file refuses it
	return len(data), nil
}

func (l *lazyLog) close() { _ = l.file.Close() }
