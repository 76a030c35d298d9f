package reconcile

import (
	"time"

	"control-mision/internal/store/gitrepo"
)

// A Debouncer is what a daemon remembers between passes, so that it can wait for editors that save as people type. A
// nil one waits for nothing.
type Debouncer struct {
	files map[string]*typing
}

// NewDebouncer returns one that has seen no save.
func NewDebouncer() *Debouncer { return &Debouncer{files: map[string]*typing{}} }

type typing struct {
	blob gitrepo.ID
	last time.Time
	// reshaped is set if subtasks were added or removed since the file was last quiet.
	reshaped bool
}

// noteSave notes an uncommitted version of a file. A deleted one has no time of its own.
func (p *Debouncer) noteSave(file string, blob gitrepo.ID, modified, now time.Time, reshaped bool) {
	if p == nil {
		return
	}
	t := p.files[file]
	if t == nil {
		t = &typing{}
		p.files[file] = t
	}
	if t.blob != blob || t.last.IsZero() {
		t.blob, t.last = blob, modified
		if blob == "" || modified.After(now) {
			t.last = now
		}
	}
	t.reshaped = t.reshaped || reshaped
}

// StillTyping reports whether a file has been saved too recently, and whether its list of subtasks was.
func (p *Debouncer) StillTyping(file string, now time.Time, settle time.Duration) (typing, reshaping bool) {
	if p == nil || p.files[file] == nil || now.Sub(p.files[file].last) >= settle {
		return false, false
	}
	return true, p.files[file].reshaped
}

// next forgets the files that are quiet, and returns when the first of the others will be.
func (p *Debouncer) next(now time.Time, settle time.Duration) (first time.Time) {
	if p == nil {
		return first
	}
	for file, t := range p.files {
		if quiet := t.last.Add(settle); !quiet.After(now) {
			delete(p.files, file)
		} else if first.IsZero() || quiet.Before(first) {
			first = quiet
		}
	}
	return first
}
