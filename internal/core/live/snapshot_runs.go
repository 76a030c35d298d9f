package live

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/secret"
)

// Running lists the subtasks that a run holds.
func (s *Snapshot) Running() []*state.Task { return s.view.Active() }

// Runs lists what each run has spent, oldest first: those of one mission, or all.
func (s *Snapshot) Runs(ctx context.Context, of mission.ID) ([]metrics.Run, error) {
	all, err := s.view.Runs(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(run metrics.Run) bool { return of != "" && run.Mission != of }), err
}

// RunOutput returns the last bytes of a run's log, as text with no secret of this process in it. It is empty if the log
// is not on this machine.
func (s *Snapshot) RunOutput(run string, tail int64) string {
	// The name comes from a mission's file.
	if !mission.ID(run).Valid() {
		return ""
	}
	return readLog(s.live.Local.RunLogPath(run), tail)
}

// MergeOutput is RunOutput for the last time that this machine tried to merge or update a mission.
func (s *Snapshot) MergeOutput(id mission.ID, tail int64) string {
	return readLog(s.live.Local.MergeLog(id), tail)
}

// StatusOfAnswer explains an unread question to an agent.
func (s *Snapshot) StatusOfAnswer(ctx context.Context, question state.Message) (runs.AnswerStatus, error) {
	status, err := runs.StatusOfAnswer(ctx, s.fork(), question)
	if head, _ := s.Workspace.Head(); status.Stage == runs.AnswerElsewhere && head != s.Head {
		status.Stage = runs.AnswerDue // the answer may be in a commit that is newer than the snapshot
	}
	return status, err
}

func readLog(file string, tail int64) string {
	log, err := os.Open(file)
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
	return document.Printable(secret.Mask(document.WithoutColours(text)))
}
