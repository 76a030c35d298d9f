package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// makeRoom is for a command that keeps most of what it allocates, and then exits. Given the size of the
// cache that it will read, it puts off the first collection. The others come when the heap has trebled.
func makeRoom(cached int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The runtime first collects at 4 MB for each 100 percent.
	debug.SetGCPercent(100 * int(max(128<<20, 10*cached)>>22))
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, 200)
}
