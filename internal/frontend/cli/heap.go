package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// StartWithRoom puts the first collection off until 32 MB, which most commands never reach.
func StartWithRoom() { collectFirstAt(32<<20, 100) }

func collectFirstAt(size int64, thenPercent int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The runtime first collects at 4 MB for each 100 percent.
	debug.SetGCPercent(100 * int(size>>22))
	afterFirst.Lock()
	defer afterFirst.Unlock()
	afterFirst.Stop()
	afterFirst.Cleanup = runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, thenPercent)
}

var afterFirst struct {
	sync.Mutex
	runtime.Cleanup
}

// makeRoom is for a command that keeps most of what it allocates, and then exits. Given the size of the
// cache that it will read, it puts off the first collection. The others come when the heap has trebled.
func makeRoom(cached int64) { collectFirstAt(max(128<<20, 10*cached), 200) }
