package live

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/secret"
)

// Running lists the subtasks that a run holds.
func (s *Snapshot) Running() []*state.Task { return s.view.Active() }

// Runs lists what each run has spent, oldest first: those of one mission, or all.
func (s *Snapshot) Runs(ctx context.Context, of mission.ID) ([]metrics.Run, error) {
	runs, err := s.view.Runs(ctx)
	return slices.DeleteFunc(slices.Clone(runs), func(run metrics.Run) bool { return of != "" && run.Mission != of }), err
}

// RunOutput returns the end of a run's log, as text with no secret of this process in it. It is empty if the log is not on this machine.
func (s *Snapshot) RunOutput(run string) string {
	const tail = 64 << 10
	// The name comes from a mission's file.
	if !mission.ID(run).Valid() {
		return ""
	}
	log, err := os.Open(s.live.Local.RunLogPath(run))
	if err != nil {
		return ""
	}
	defer log.Close()
	_, whole := log.Seek(-tail, io.SeekEnd)
	data, _ := io.ReadAll(io.LimitReader(log, tail)) // what was read is worth showing
	text := string(data)
	if _, rest, found := strings.Cut(text, "\n"); whole == nil && found {
		text = "…\n" + rest
	}
	// A log is masked as it is written, but an earlier mision's was not.
	return document.Printable(secret.Mask(text))
}
