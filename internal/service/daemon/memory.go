package daemon

import (
	"runtime/debug"
	"runtime/metrics"
)

// minGarbage is how much must have been allocated for a collection to be worth its time.
const minGarbage = 32 << 20

// A memoryReturner gives unused memory back to the system, which Go by itself takes minutes to do.
type memoryReturner struct {
	// allocated is the total that the process had allocated, in bytes, when it last did so.
	allocated uint64
}

func (m *memoryReturner) returnGarbage() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	if total := sample[0].Value.Uint64(); total-m.allocated >= minGarbage {
		m.allocated = total
		debug.FreeOSMemory()
	}
}
