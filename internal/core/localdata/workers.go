package localdata

import (
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
)

// A WorkerList is what Temporal last said of the workers.
type WorkerList struct {
	At time.Time
	// Trouble is why the server could not be asked.
	Trouble *fault.External
	// Workers has the names of those that take each partner's attempts.
	Workers map[string][]string
}

// Full reports whether every partner has a worker.
func (r WorkerList) Full() bool { return r.Problem() == nil }

func (r WorkerList) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r.Workers)) {
		parts = append(parts, name+" on "+strings.Join(r.Workers[name], ", "))
	}
	return strings.Join(parts, "; ")
}

// Workers is what Temporal last said of the workers, for the queue, "why", "status" and "doctor".
func (d Dir) Workers() Note[WorkerList] { return Note[WorkerList]{d.Path("workers.json")} }

const workerHint = `run "mision worker" in a clone of this workspace; one that is running says in its log why it takes nothing`

// Problem says what keeps some partner's attempts from starting, or is nil.
func (r WorkerList) Problem() *fault.External {
	var unserved []string
	for _, name := range slices.Sorted(maps.Keys(r.Workers)) {
		if len(r.Workers[name]) == 0 {
			unserved = append(unserved, name)
		}
	}
	if r.Trouble != nil || len(unserved) == 0 {
		return r.Trouble
	}
	return &fault.External{
		Message: i18n.Textf("no worker is polling for %s", strings.Join(unserved, ", ")),
		Hint:    workerHint,
	}
}
