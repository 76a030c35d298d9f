package workdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Most programs continue a conversation only in the folder where it began. So a folder can be held for the work that
// may come back to it, and other work takes it only when the pool has too many such folders.

func (f *Folder) holdPath() string { return filepath.Join(f.Path, "held") }

// Hold asks that the folder be left for a holder, until another holds it.
func (f *Folder) Hold(holder string) error {
	f.surplus = false
	return os.WriteFile(f.holdPath(), []byte(holder), 0o600)
}

// isHeld reports whether a folder has a holder that still wants it.
func (p Pool) isHeld(f *Folder) bool {
	holder, err := os.ReadFile(f.holdPath())
	return err == nil && (p.StillWants == nil || p.StillWants(string(holder)))
}

// AcquireAt is Acquire that prefers the folder at a Path, which may be empty.
func (p Pool) AcquireAt(kind Kind, path string) (*Folder, error) {
	if filepath.Dir(path) != p.Dir() || !strings.HasPrefix(filepath.Base(path), string(kind)+"-") {
		return p.Acquire(kind)
	}
	f, err := p.open(path)
	if err != nil {
		return p.Acquire(kind)
	}
	if f.UnsavedOwner() != "" {
		f.unlock()
		return p.Acquire(kind)
	}
	return f, nil
}

// choose locks the first folder that is free and not held. Rather than make a new one when Keep are held, it takes the
// one of those that was used longest ago.
func (p Pool) choose(kind Kind) (*Folder, error) {
	var held []*Folder
	defer func() {
		for _, f := range held {
			f.unlock()
		}
	}()
	inUse := 0
	for n := 1; ; n++ {
		path := filepath.Join(p.Dir(), fmt.Sprint(kind, "-", n))
		f, err := p.open(path)
		switch {
		case errors.Is(err, errInUse):
			inUse++
		case err != nil:
			return nil, err
		case f.UnsavedOwner() != "":
			f.unlock()
		case p.isHeld(f):
			held = append(held, f)
		case len(held) >= max(p.Keep, 1) && lastUse(path).IsZero():
			f.unlock()
			slices.SortFunc(held, func(a, b *Folder) int { return lastUse(a.Path).Compare(lastUse(b.Path)) })
			f, held = held[0], held[1:]
			return f, nil
		default:
			f.surplus = inUse >= p.Keep
			return f, nil
		}
	}
}
