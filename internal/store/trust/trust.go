// Package trust remembers which of a workspace's settings this machine's user
// has accepted. The record is outside the repository, so no push can change it.
package trust

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Settings are the things that can execute, spend or reach a server, each by name, as text.
// One that is at its default is left out, so a new workspace needs no trust.
type Settings map[string]string

// A Change is a setting that differs. An empty side is the default.
type Change struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Diff lists the changes from one set of settings to another, by name.
func Diff(before, after Settings) []Change {
	changes := []Change{}
	all := Settings{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if before[name] != after[name] {
			changes = append(changes, Change{name, before[name], after[name]})
		}
	}
	return changes
}

type record struct {
	Workspace string `json:"workspace"`
	// Settings are bytes, since a script need not be UTF-8.
	Settings map[string][]byte `json:"settings"`
	// Removed has the last accepted value of each setting that has gone, such as a partner that was disabled.
	Removed map[string][]byte `json:"removed,omitempty"`
}

// configDir is mision's folder in the user's config folder.
func configDir() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "mision"), err
}

// TokensDir has the token of each workspace's API and pages.
func TokensDir() (string, error) {
	dir, err := configDir()
	return filepath.Join(dir, "tokens"), err
}

func recordPath(workspace string) (string, error) {
	dir, err := configDir()
	return filepath.Join(dir, "trust", fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(workspace)))), err
}

// read returns the record for the workspace at a path. One that cannot be read is empty.
func read(workspace string) record {
	empty := record{workspace, map[string][]byte{}, map[string][]byte{}}
	file, err := recordPath(workspace)
	if err != nil {
		return empty
	}
	data, err := os.ReadFile(file)
	var stored record
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return empty
	}
	r := empty
	maps.Copy(r.Settings, stored.Settings)
	maps.Copy(r.Removed, stored.Removed)
	return r
}

// Load returns what is trusted for the workspace at a path. With no readable record, nothing is.
func Load(workspace string) Settings {
	settings := Settings{}
	for name, value := range read(workspace).Settings {
		settings[name] = string(value)
	}
	return settings
}

// LastAccepted returns the value with which a setting is trusted or, if it has gone, last was.
func LastAccepted(workspace, name string) string {
	r := read(workspace)
	if value, trusted := r.Settings[name]; trusted {
		return string(value)
	}
	return string(r.Removed[name])
}

// Accept records changes as trusted.
func Accept(workspace string, changes []Change) error {
	r := read(workspace)
	for _, change := range changes {
		if change.After != "" {
			r.Settings[change.Name] = []byte(change.After)
			delete(r.Removed, change.Name)
		} else if last, trusted := r.Settings[change.Name]; trusted {
			r.Removed[change.Name] = last
			delete(r.Settings, change.Name)
		}
	}
	file, err := recordPath(workspace)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return fmt.Errorf("record the trust: %w", err)
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".draft-")
	if err != nil {
		return fmt.Errorf("record the trust: %w", err)
	}
	if err := errors.Join(json.NewEncoder(temp).Encode(r), temp.Sync(), temp.Close()); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return os.Rename(temp.Name(), file)
}
