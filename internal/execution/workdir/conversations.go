package workdir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/partner"
)

// A Conversation is an agent's conversation about one piece of work, kept on this machine and locked by this process.
// It is apart from the work folders, so that no other work sees it or removes it.
type Conversation struct {
	runner.Conversation
	// Name identifies it in a run's record.
	Name    string  `json:"-"`
	Speaker Speaker `json:"speaker"`
	// Folder is the Path of the work folder in which it was last held.
	Folder string `json:"folder"`
	// Told has a digest of each part of the prompt that the agent has been given.
	Told []string `json:"told,omitempty"`

	lock *flock.Flock
}

// A Speaker is who holds a conversation. No other can continue it.
type Speaker struct {
	Agent     string       `json:"agent"`
	Partner   string       `json:"partner"`
	Kind      partner.Kind `json:"kind"`
	Sandboxed bool         `json:"sandboxed,omitempty"`
}

// CanContinue reports whether a speaker could go on with the conversation in a folder.
func (c *Conversation) CanContinue(speaker Speaker, f *Folder) bool {
	return c.ID != "" && c.Speaker == speaker && (c.Folder == f.Path || runner.MovesBetweenFolders(speaker.Kind))
}

// maxConversations is how many a pool keeps. Past it, those that were used longest ago are removed.
const maxConversations = 200

func (p Pool) conversationsDir() string { return filepath.Join(p.Dir(), "conversations") }

func (c *Conversation) statePath() string { return filepath.Join(c.Dir, "conversation.json") }

// NewConversation makes an empty conversation. Close it after use.
func (p Pool) NewConversation() (*Conversation, error) {
	name := strings.ToLower(rand.Text())
	if err := os.MkdirAll(filepath.Join(p.conversationsDir(), name), 0o700); err != nil {
		return nil, err
	}
	c := p.OpenConversation(name)
	if c == nil {
		return nil, errInUse
	}
	return c, p.removeConversations(time.Now().Add(-maxIdle), maxConversations)
}

// OpenConversation returns nil if the conversation is not on this machine, or is in use. Close it after use.
func (p Pool) OpenConversation(name string) *Conversation {
	if name == "" || strings.ContainsAny(name, `./\`) { // it may have come from another machine
		return nil
	}
	dir := filepath.Join(p.conversationsDir(), name)
	c := &Conversation{Name: name, lock: flock.New(filepath.Join(dir, "owner.flock"))}
	if free, _ := c.lock.TryLock(); !free { // that fails where there is no folder
		return nil
	}
	c.Dir = dir
	data, _ := os.ReadFile(c.statePath()) // a new one has none
	_ = json.Unmarshal(data, c)           // with a damaged one, the agent starts afresh
	return c
}

// Save stores the conversation's state.
func (c *Conversation) Save() error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.statePath()+".draft", data, 0o600); err != nil {
		return err
	}
	return os.Rename(c.statePath()+".draft", c.statePath())
}

// Close unlocks the conversation. It may be nil.
func (c *Conversation) Close() {
	if c != nil {
		_ = c.lock.Unlock() // closing the file releases it in any case
	}
}

// Remove deletes the conversation, and closes it.
func (c *Conversation) Remove() error {
	c.Close()
	if c.Transcript != "" {
		_ = os.Remove(c.Transcript) // its program or its user may have removed it
	}
	return checkout.RemoveAll(c.Dir)
}

// removeConversations removes those that are idle since a time, and the oldest past a number. One that is in use stays.
func (p Pool) removeConversations(idleSince time.Time, keep int) (err error) {
	dirs := usedBefore(p.conversationsDir(), time.Now())
	used := map[string]time.Time{}
	for _, dir := range dirs {
		used[dir] = lastUse(dir)
	}
	slices.SortFunc(dirs, func(a, b string) int { return used[b].Compare(used[a]) })
	for i, dir := range dirs {
		if i < keep && used[dir].After(idleSince) {
			continue
		}
		if c := p.OpenConversation(filepath.Base(dir)); c != nil {
			err = errors.Join(err, c.Remove())
		}
	}
	return err
}

// lastUse is the zero time for a folder that does not exist.
func lastUse(dir string) time.Time {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
