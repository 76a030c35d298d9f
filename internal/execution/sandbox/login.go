package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"control-mision/internal/base/document"
)

// A login is a file of tokens, and its copy in a sandbox.
type login struct {
	original         string
	privateDir, name string
	// lastOriginal and lastCopy are their contents at the last sync.
	lastOriginal, lastCopy []byte
}

// sync carries a change from one side to the other. If both have changed, the user's side wins.
func (l *login) sync() error {
	original, err := os.ReadFile(l.original)
	if errors.Is(err, fs.ErrNotExist) { // a run cannot log the user in
		return nil
	}
	if err != nil {
		return err
	}
	if !bytes.Equal(original, l.lastOriginal) {
		l.lastOriginal, l.lastCopy = original, original
		return writePrivate(l.privateDir, l.name, original)
	}
	copied := l.readCopy()
	if bytes.Equal(copied, l.lastCopy) {
		return nil
	}
	merged, changed := mergeTokens(original, copied)
	if changed {
		if err := replaceFile(realPath(l.original), merged); err != nil {
			return fmt.Errorf("save the refreshed login in %s: %w", l.original, err)
		}
		l.lastOriginal = merged
	}
	l.lastCopy = copied
	return nil
}

// maxLogin is far more than any file of tokens takes.
const maxLogin = 1 << 20

// readCopy returns nil if the run has left anything but a file there.
func (l *login) readCopy() []byte {
	file, err := OpenLeftFile(l.privateDir, l.name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxLogin)) // a part of it is not JSON, and so is ignored
	return data
}

// tokenKey matches the keys whose values a refresh changes.
var tokenKey = document.Pattern(`(?i)token$|^access$|refresh|expir`)

// mergeTokens returns a JSON object with the tokens of a refreshed copy of it. It takes nothing else, since a login can
// also hold settings: opencode's may name a server from which to load its config.
func mergeTokens(original, refreshed []byte) (merged []byte, changed bool) {
	var ours, theirs map[string]json.RawMessage
	if json.Unmarshal(original, &ours) != nil || json.Unmarshal(refreshed, &theirs) != nil || ours == nil {
		return original, false
	}
	for key, value := range theirs {
		isScalar := value[0] != '{' && value[0] != '[' && value[0] != 'n' // null would log the user out
		if isScalar && tokenKey().MatchString(key) && !bytes.Equal(value, ours[key]) {
			ours[key], changed = value, true
		} else if inner, innerChanged := mergeTokens(ours[key], value); innerChanged {
			ours[key], changed = inner, true
		}
	}
	merged, err := json.Marshal(ours)
	return merged, changed && err == nil
}
