package control

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// A note is something that this machine knows, and does not commit.

// writeNote lets a failure go: with no note, less is explained or a partner is tried again sooner, and nothing is lost.
func writeNote[T any](path string, note T) {
	data, _ := json.Marshal(note)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if draft := fmt.Sprint(path, ".", os.Getpid()); os.WriteFile(draft, data, 0o666) == nil {
		_ = os.Rename(draft, path)
	}
}

func readNote[T any](path string, into *T) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}
