package stale

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

const bufferLife = 30 * 24 * time.Hour

func bufferDir(ws *workspace.Workspace) string { return filepath.Join(ws.PrivateDir(), "buffers") }

// KeepBuffer stores a stale save as it was typed. It is not in the history, and is the base of its editor's next one.
func KeepBuffer(ws *workspace.Workspace, blob gitrepo.ID, data []byte) error {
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

// readBuffer returns nil if there is none. The name comes from a trailer, which anyone can write.
func readBuffer(ws *workspace.Workspace, name string) []byte {
	if name == "" || strings.Trim(name, "0123456789abcdef") != "" {
		return nil
	}
	return workspace.ReadSource(filepath.Join(bufferDir(ws), name)).Data
}

func editBasePath(ws *workspace.Workspace, id mission.ID, committed gitrepo.ID) string {
	return filepath.Join(bufferDir(ws), fmt.Sprintf("%s-%s", committed, id))
}

// RecordEditBase notes that the branch moves on without an invalid mission file, which is never overwritten and must
// not hold up the others. The note says which version the file was edited from. Once repaired, it is merged from that.
func RecordEditBase(ws *workspace.Workspace, change gitrepo.Difference) error {
	id, _ := workspace.MissionID(change.Path)
	from := change.Before.ID
	if earlier := editBase(ws, id, from); earlier != "" {
		from = earlier
	}
	if err := os.MkdirAll(bufferDir(ws), 0o777); err != nil {
		return err
	}
	return os.WriteFile(editBasePath(ws, id, change.After.ID), []byte(from), 0o666)
}

// editBase returns the blob from which a file that was left behind was edited. It is empty for any other.
func editBase(ws *workspace.Workspace, id mission.ID, committed gitrepo.ID) gitrepo.ID {
	from, _ := os.ReadFile(editBasePath(ws, id, committed))
	return gitrepo.ID(from)
}
