package workspace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
)

// stat is what tells that a file has not changed. The zero value tells nothing.
type stat struct {
	size, modified, changed int64
	inode                   uint64
}

// trustedAt drops a stat that a later write could repeat: one in the same tick of the file system's clock.
func (s stat) trustedAt(read time.Time) stat {
	tick := 20 * time.Millisecond
	if s.modified%int64(10*time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	if max(s.changed, s.modified) > read.Add(-tick).UnixNano() {
		return stat{}
	}
	return s
}

// A cache holds the parsed missions. Parsing is a hundred times the cost of a stat.
type cache struct {
	// key names all that a parse depends on beside the file.
	key  string
	head gitrepo.ID
	// entries is ordered by path.
	entries []*Entry
	unsaved bool
}

// build identifies this program, since another may parse differently.
var build = sync.OnceValue(func() string {
	if exe, err := os.Executable(); err == nil {
		if info, err := os.Stat(exe); err == nil {
			return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprint(time.Now().UnixNano())
})

func cacheKey(c document.Calendar) string { return fmt.Sprint(build(), " ", c.Zone, " ", c.Order) }

func (w *Workspace) cachePath() string { return filepath.Join(w.PrivateDir(), "cache") }

var errDamaged = errors.New("the cache is damaged")

func (w *Workspace) loadCache(key string) (*cache, error) {
	data, err := os.ReadFile(w.cachePath())
	if err != nil {
		return nil, err
	}
	if len(data) < 4 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return nil, errDamaged
	}
	c, p := &cache{}, mission.Unpacker(string(data[4:]))
	if mission.PackText(p, &c.key); c.key != key {
		return nil, fs.ErrNotExist
	}
	if c.pack(p); !p.Whole() {
		return nil, errDamaged
	}
	return c, nil
}

// CheckCache reports a cache that is damaged or cannot be written.
func (w *Workspace) CheckCache() error {
	if _, err := w.loadCache(""); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp, err := w.cacheDraft()
	if err != nil {
		return err
	}
	return errors.Join(temp.Close(), os.Remove(temp.Name()))
}

func (w *Workspace) cacheDraft() (*os.File, error) {
	if err := os.MkdirAll(w.PrivateDir(), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(w.PrivateDir(), "cache-")
}

// SaveCache writes the cache if it has changed. A failure only costs the next command time.
func (w *Workspace) SaveCache() {
	if w.cache == nil || !w.cache.unsaved {
		return
	}
	w.cache.unsaved = false
	p := &mission.Packer{}
	mission.PackText(p, &w.cache.key)
	w.cache.pack(p)
	temp, err := w.cacheDraft()
	if err != nil {
		return
	}
	_, err = temp.Write(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(p.Bytes())))
	_, more := temp.Write(p.Bytes())
	if errors.Join(err, more, temp.Close()) != nil || os.Rename(temp.Name(), w.cachePath()) != nil {
		_ = os.Remove(temp.Name())
	}
}

func (c *cache) pack(p *mission.Packer) {
	mission.PackText(p, &c.head)
	mission.PackList(p, &c.entries, func(p *mission.Packer, at **Entry) {
		if p.Reading() {
			*at = &Entry{}
		}
		(*at).pack(p)
	})
}

func (e *Entry) pack(p *mission.Packer) {
	mission.PackText(p, &e.Path)
	mission.PackText(p, &e.Committed)
	mission.PackText(p, &e.Blob)
	mission.PackNumber(p, &e.modified)
	mission.PackNumber(p, &e.stat.size)
	mission.PackNumber(p, &e.stat.modified)
	mission.PackNumber(p, &e.stat.changed)
	mission.PackNumber(p, &e.stat.inode)
	mission.PackList(p, (*[]document.Diagnostic)(&e.Problems), packDiagnostic)
	valid := e.Mission != nil
	if p.Bool(&valid); valid && p.Reading() {
		e.Mission = &mission.Mission{}
	}
	if valid {
		e.Mission.Pack(p)
	}
}

func packDiagnostic(p *mission.Packer, d *document.Diagnostic) {
	mission.PackText(p, &d.Path)
	mission.PackNumber(p, &d.Line)
	mission.PackNumber(p, &d.Column)
	mission.PackText(p, &d.Severity)
	mission.PackText(p, &d.Code)
	mission.PackText(p, &d.Message)
	mission.PackText(p, &d.Hint)
}
