package runs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// KeptLogs is how many logs of missions that have ended stay on this machine: the newest.
const KeptLogs = 200

// An Upkeep removes what runs leave behind, so that it does not grow with their number. It loses no work. The zero
// value is ready to use.
type Upkeep struct {
	// unshown has the merged missions whose records are the only copy of their commits.
	unshown map[mission.ID]bool
}

// Run removes old logs and, in each code repository, deletes the records that have expired and lets git pack the rest.
func (u *Upkeep) Run(ctx context.Context, c *state.Store) error {
	s, err := c.Read(ctx)
	if err != nil || s.HeldError() != nil { // another branch's files say nothing of these runs
		return err
	}
	if u.unshown == nil {
		u.unshown = map[mission.ID]bool{}
	}
	var errs []error
	for _, name := range s.Config.RepoNames() {
		code, err := coderepo.Open(s, &mission.Mission{Repo: name})
		if err != nil { // "doctor" says what is wrong with it
			continue
		}
		errs = append(errs, code.ExpireRecords(ctx, s, u.unshown))
		code.CollectGarbage()
		code.Close()
	}
	return errors.Join(append(errs, removeOldLogs(ctx, s))...)
}

// removeOldLogs removes all but the newest logs of the runs and the merges of missions that have ended.
func removeOldLogs(ctx context.Context, s *state.View) error {
	local := s.Store.Local
	entries, _ := os.ReadDir(local.RunsDir()) // there are none before the first run
	if len(entries) <= KeptLogs {
		return nil
	}
	ended, err := logFoldersOfEnded(ctx, s)
	if err != nil {
		return err
	}
	var folders []string
	written := map[string]time.Time{}
	for _, entry := range entries {
		folder := filepath.Join(local.RunsDir(), entry.Name())
		info, err := os.Stat(localdata.RunLog(folder))
		if err == nil && ended[folder] && !local.RunIsLive(entry.Name()) {
			folders = append(folders, folder)
			written[folder] = info.ModTime()
		}
	}
	slices.SortFunc(folders, func(a, b string) int { return written[b].Compare(written[a]) })
	for _, folder := range folders[min(KeptLogs, len(folders)):] {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}

// logFoldersOfEnded names the folders of the recorded runs, and of the merges, of the missions that need nothing more.
func logFoldersOfEnded(ctx context.Context, s *state.View) (map[string]bool, error) {
	runs, err := s.Runs(ctx)
	folders := map[string]bool{}
	for _, run := range runs {
		m := s.Lookup(run.Mission)
		isGone := s.ByID[run.Mission] == nil
		if run.Recorded && (isGone || m != nil && !m.State.Open() && !m.AwaitsMerge()) {
			folders[filepath.Join(s.Store.Local.RunsDir(), run.ID)] = true
			folders[filepath.Dir(s.Store.Local.MergeLog(run.Mission))] = true
		}
	}
	return folders, err
}
