package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayCollection puts off the first garbage collection until the heap has 128 MB. It is for a command that keeps most
// of what it allocates and then exits, so that collections only cost it time.
func delayCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(3200) // the runtime first collects at 4 MB for each 100 percent
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, 100)
}
