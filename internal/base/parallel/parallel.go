// Package parallel runs the iterations of a loop on every core.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Cores is how many goroutines a loop uses. It is read at start-up, before a server raises GOMAXPROCS.
var Cores = runtime.GOMAXPROCS(0)

// For calls do for each number below n, and returns when all the calls have. A short loop runs on the
// calling goroutine alone.
func For(n int, do func(i int)) {
	Ranges(n, func(from, to int) {
		for i := from; i < to; i++ {
			do(i)
		}
	})
}

// Ranges is For, with one call for each range of consecutive numbers. The range excludes to.
func Ranges(n int, do func(from, to int)) {
	size := min(max(n/64, 16), 128)
	var taken atomic.Int64
	work := func() {
		for {
			from := int(taken.Add(int64(size))) - size
			if from >= n {
				return
			}
			do(from, min(from+size, n))
		}
	}
	var workers sync.WaitGroup
	for range min(Cores, n/size) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
