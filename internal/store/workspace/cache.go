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
	"unsafe"

	"control-mision/internal/base/document"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
)

// stat is what tells that a file has not changed. The zero value tells nothing.
type stat struct {
	size, modified, changed int64
	inode                   uint64
}

// trustedAt drops a stat that a later write could repeat: one in the same tick of the file system's clock.
func (s stat) trustedAt(read time.Time) stat {
	tick := 20 * time.Millisecond
	if s.coarse() {
		tick = 2 * time.Second
	}
	if max(s.changed, s.modified) > read.Add(-tick).UnixNano() {
		return stat{}
	}
	return s
}

// coarse reports whether the file system seems to keep only rough times, as FAT does.
func (s stat) coarse() bool { return s.modified%int64(10*time.Millisecond) == 0 }

func (s *stat) pack(p *codec.Codec) {
	codec.Int(p, &s.size)
	codec.Int(p, &s.modified)
	codec.Int(p, &s.changed)
	codec.Int(p, &s.inode)
}

// A cache holds the parsed missions. Parsing is a hundred times the cost of a stat.
type cache struct {
	// key names all that a parse depends on beside the file.
	key  string
	head gitrepo.ID
	// entries is ordered by path.
	entries  []*Entry
	listings []listing
	// outlined is set while some entries' subtasks are not decoded.
	outlined bool
	// stale counts what a process that loads the saved cache must find out again.
	stale    int
	messages *MessageStore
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

// CacheKey names all that a parse depends on beside the file.
func CacheKey(c document.Calendar) string { return fmt.Sprint(build(), " ", c.Zone, " ", c.Order) }

const missionCache = "cache"

var errDamaged = errors.New("the cache is damaged")

func (w *Workspace) loadCache(key string) (*cache, error) {
	c := &cache{key: key, outlined: true}
	if err := w.ReadCache(missionCache, key, c.pack); err != nil {
		return nil, err
	}
	return c, nil
}

// ReadCache reads a cache's file. One with another key does not exist.
func (w *Workspace) ReadCache(name, key string, pack func(*codec.Codec)) error {
	read := os.ReadFile
	if w.ShortLived {
		read = mapFile
	}
	data, err := read(filepath.Join(w.PrivateDir(), name))
	if err != nil {
		return err
	}
	if len(data) < 4 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return errDamaged
	}
	stored, p := "", codec.NewDecoder(unsafe.String(unsafe.SliceData(data), len(data))[4:]) // nothing writes to data again
	codec.String(p, &stored)
	if stored != key {
		return fs.ErrNotExist
	}
	pack(p)
	if !p.Complete() {
		return errDamaged
	}
	return nil
}

// CheckCache reports a cache that is damaged or cannot be written.
func (w *Workspace) CheckCache() error {
	if _, err := w.loadCache(""); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp, err := w.createCacheTemp()
	if err != nil {
		return err
	}
	return errors.Join(temp.Close(), os.Remove(temp.Name()))
}

func (w *Workspace) createCacheTemp() (*os.File, error) {
	if err := os.MkdirAll(w.PrivateDir(), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(w.PrivateDir(), "cache-")
}

// rewriteCost is about how many entries are written in the time that one file is parsed.
const rewriteCost = 200

// SaveCache writes the cache if enough has changed. A failure only costs the next command time.
func (w *Workspace) SaveCache() {
	w.saveAgents()
	if w.cache == nil {
		return
	}
	w.cache.messages.save()
	if w.cache.stale*rewriteCost > len(w.cache.entries) {
		w.cache.stale = 0
		w.WriteCache(missionCache, w.cache.key, w.cache.pack)
	}
	if w.wantsIDIndex {
		w.wantsIDIndex = false
		w.saveIDIndex()
	}
}

// WriteCache writes a cache's file, if it can.
func (w *Workspace) WriteCache(name, key string, pack func(*codec.Codec)) {
	p := &codec.Codec{}
	codec.String(p, &key)
	pack(p)
	w.replace(name, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(p.Bytes())), p.Bytes())
}

func (w *Workspace) replace(name string, header, data []byte) {
	temp, err := w.createCacheTemp()
	if err != nil {
		return
	}
	_, err = temp.Write(header)
	_, dataErr := temp.Write(data)
	err = errors.Join(err, dataErr, temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), filepath.Join(w.PrivateDir(), name))
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
}

func (c *cache) pack(p *codec.Codec) {
	codec.String(p, &c.head)
	codec.ParallelSlice(p, &c.listings, func(p *codec.Codec, l *listing) { l.pack(p) })
	if !p.Decoding() {
		codec.ParallelSlice(p, &c.entries, func(p *codec.Codec, e **Entry) { (*e).pack(p) })
		return
	}
	var entries []Entry
	codec.ParallelSlice(p, &entries, func(p *codec.Codec, e *Entry) { e.pack(p) })
	c.entries = make([]*Entry, len(entries))
	for i := range entries {
		c.entries[i] = &entries[i]
	}
}

func (e *Entry) pack(p *codec.Codec) {
	codec.String(p, &e.Path)
	codec.String(p, &e.Committed)
	codec.String(p, &e.Blob)
	codec.Int(p, &e.modified)
	e.stat.pack(p)
	codec.Value(p, &e.Problems)
	valid := e.Mission != nil
	codec.Bool(p, &valid)
	if !valid {
		return
	}
	e.packMission(p)
}
