package control

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/history"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

// A staleSave is a save from an editor that had not reloaded, merged with what it had missed.
type staleSave struct {
	// base is the commit whose version the editor had.
	base    gitrepo.ID
	merged  *mission.File
	clashes []mission.Clash
}

const codeChanging document.Code = "changing"

// mergeStale looks for the version that a save's stamps are of. With none, the stamps were edited on purpose.
func (s *Survey) mergeStale(ctx context.Context, it *Item) error {
	base, err := s.staleBase(ctx, it)
	if err != nil || base.File == nil {
		return err
	}
	saved, err := s.load(it)
	if err != nil {
		// It is being saved again. Until the next look, the committed version serves.
		it.report(document.Diagnostics{document.Top.Error(codeChanging, "the file is being written", "try again")})
		it.freeze()
		return nil //nolint:nilerr // one file in flux must not stop the others
	}
	merged, clashes, err := mission.Merge(base.File, saved, it.prev)
	if err != nil {
		it.report(document.Diagnostics{document.Top.Error("stale-save",
			fmt.Sprintf("the file was saved from an editor that had not reloaded since %s, and cannot be merged: %v", base.Commit.Short(), err),
			"copy your changes aside, run \"git restore\" on the file, and make them again")})
		it.freeze()
		return nil
	}
	it.Current, it.stale = merged.Mission, &staleSave{base.Commit, merged, clashes}
	return nil
}

// staleBase chooses the nearest of the versions with the save's stamps. The
// search ends at the editor's own last save: its buffer is at least that new,
// and what it has undone since must count as a change.
func (s *Survey) staleBase(ctx context.Context, it *Item) (best history.Version, err error) {
	least := -1
	consider := func(v history.Version) bool {
		if v.File == nil || !mission.SameStamps(v.Mission, it.Mission) {
			return false
		}
		if d := mission.Distance(v.Mission, it.Mission); least < 0 || d < least {
			best, least = v, d
		}
		return true
	}
	if blob := s.leftAt(it); blob != "" {
		if best.File, err = s.history.File(it.Path, blob); err != nil || consider(history.Version{File: best.File, Commit: blob}) {
			return best, err
		}
		best.File = nil
	}
	for v, err := range s.history.Versions(ctx, s.Head.Commit, it.Path) {
		if err != nil {
			return best, err
		}
		if buffer := v.Trailers[history.StaleSave]; buffer != "" {
			saved := v
			saved.File, _ = workspace.ParseMission(it.Path, readBuffer(s.ws, buffer), s.Config.Calendar)
			if consider(saved) {
				break
			}
			consider(v)
		} else if consider(v) && v.ByHand() {
			break
		}
	}
	return best, nil
}

func (st *staleSave) explanation() string {
	text := fmt.Sprintf("Saved from an editor that had not reloaded since %s. Its changes were\nmerged, and the newer transitions were kept. "+
		"To go back on purpose, reload\nthe file and change only its \"estado\", or use \"git revert\".", st.base.Short())
	if len(st.clashes) > 0 {
		text += "\n\nBoth changed " + listClashes(st.clashes) + "."
	}
	return text
}

// Stale saves are kept as they were typed, as the base for the same editor's next one.

const bufferLife = 30 * 24 * time.Hour

func bufferDir(ws *workspace.Workspace) string { return filepath.Join(ws.PrivateDir(), "buffers") }

func readBuffer(ws *workspace.Workspace, name string) []byte {
	if strings.Trim(name, "0123456789abcdef") != "" {
		return nil
	}
	return workspace.ReadSource(filepath.Join(bufferDir(ws), name)).Data
}

func keepBuffer(ws *workspace.Workspace, blob gitrepo.ID, data []byte) error {
	dir := bufferDir(ws)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	kept, _ := os.ReadDir(dir) // sweeping can wait for another day
	for _, entry := range kept {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > bufferLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return os.WriteFile(filepath.Join(dir, string(blob)), data, 0o666)
}
