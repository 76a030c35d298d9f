package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
)

// An Entry is a mission file that is on disk, in the last commit, or both. It is never changed.
type Entry struct {
	Path string
	// Committed is the file's blob at HEAD, and Blob that of its content now. Each is empty if there is none.
	Committed, Blob gitrepo.ID
	// Mission is what the file says now. It is nil if the file is gone or has errors.
	Mission  *mission.Mission
	Problems document.Diagnostics

	modified int64
	stat     stat
}

// ID is the name of the file's folder.
func (e *Entry) ID() mission.ID { return mission.ID(path.Base(path.Dir(e.Path))) }

// Gone reports whether the file is only in the last commit.
func (e *Entry) Gone() bool { return e.Mission == nil && e.Problems == nil }

// Dirty reports whether the file differs from the last commit.
func (e *Entry) Dirty() bool { return e.Blob != e.Committed || e.Blob == "" }

// Modified is when the file was last written.
func (e *Entry) Modified() time.Time { return time.Unix(0, e.modified) }

// A Scan is the mission files at one moment.
type Scan struct {
	// Entries is ordered by path.
	Entries []*Entry
	// Strays are about files and folders that are not read.
	Strays document.Diagnostics
	// Boxes are the missions' folders of messages, which Post reads.
	Boxes []string
	Post  *Post
}

// Scan looks at every mission file, and parses those that changed.
func (w *Workspace) Scan(head gitrepo.ID, calendar document.Calendar) (*Scan, error) {
	if key := cacheKey(calendar); w.cache == nil || w.cache.key != key {
		if w.cache, _ = w.loadCache(key); w.cache == nil {
			w.cache = &cache{key: key, unsaved: true}
		}
		w.cache.post = &Post{ws: w, key: key, calendar: calendar}
	}
	s := &scanner{walker: walker{Workspace: w}, calendar: calendar, started: time.Now(), known: make(map[string]*Entry, len(w.cache.entries))}
	for _, e := range w.cache.entries {
		s.known[e.Path] = e
	}
	if err := s.follow(head); err != nil {
		return nil, err
	}
	s.found = s.visit
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	s.walk(MissionsDir, false)
	if err := cmp.Or(s.group.Wait(), s.err); err != nil {
		return nil, err
	}
	s.addGone()
	slices.SortFunc(s.entries, func(a, b *Entry) int { return strings.Compare(a.Path, b.Path) })
	if head != w.cache.head || !slices.Equal(s.entries, w.cache.entries) {
		w.cache.head, w.cache.entries, w.cache.unsaved = head, s.entries, true
	}
	s.strays.Sort()
	return &Scan{s.entries, s.strays, s.boxes, w.cache.post}, nil
}

type scanner struct {
	walker
	calendar document.Calendar
	started  time.Time
	known    map[string]*Entry

	results sync.Mutex
	entries []*Entry
	err     error
}

// follow brings the committed blobs up to date by the difference between two commits.
func (s *scanner) follow(head gitrepo.ID) error {
	if head == s.cache.head {
		return nil
	}
	commit := func(file string, id gitrepo.ID) {
		e := Entry{Path: file}
		if old := s.known[file]; old != nil {
			e = *old
		}
		if e.Committed = id; e.Blob != id {
			e.stat = stat{} // the id of a file with CRLF depends on what is committed
		}
		s.known[file] = &e
	}
	changes, err := s.Diff(s.cache.head, head, MissionsDir)
	if err != nil { // the cache's commit may have been pruned
		for file := range s.known {
			commit(file, "")
		}
		if changes, err = s.Diff("", head, MissionsDir); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if _, ok := MissionID(change.Path); ok && change.After.IsFile() {
			commit(change.Path, change.After.ID)
		} else if ok {
			commit(change.Path, "")
		}
	}
	return nil
}

func (s *scanner) visit(file string) {
	e, err := s.known[file], error(nil)
	if e == nil {
		e = &Entry{Path: file}
	}
	if info, statErr := os.Lstat(s.Abs(file)); statErr != nil || e.stat != statOf(info) {
		e, err = s.read(e)
	}
	s.results.Lock()
	defer s.results.Unlock()
	if s.err = cmp.Or(s.err, err); !e.Gone() {
		s.entries = append(s.entries, e)
	}
}

func (s *scanner) read(old *Entry) (e *Entry, err error) {
	source := s.ReadFile(old.Path)
	e = &Entry{Path: old.Path, Committed: old.Committed, Problems: source.Problems, modified: source.Modified.UnixNano(), stat: source.stat.trustedAt(s.started)}
	if source.Data != nil {
		var file *mission.File
		if file, e.Problems = ParseMission(e.Path, source.Data, s.calendar); file != nil {
			e.Mission = file.Mission
		}
		e.Blob, err = s.Hash(e.Path, source.Data, e.Committed)
	}
	e.Problems = e.Problems.In(e.Path)
	return e, err
}

// ParseMission reads the mission whose file is at a path. The file is nil if there is an error.
func ParseMission(file string, data []byte, calendar document.Calendar) (*mission.File, document.Diagnostics) {
	id := mission.ID(path.Base(path.Dir(file)))
	if !id.Valid() {
		return nil, document.Diagnostics{document.Top.Error("invalid-id",
			fmt.Sprintf("the folder's name, %s, cannot be an id", document.Quote(string(id))),
			fmt.Sprintf(`rename it with only letters, digits, "-" and "_", as in %q`, cmp.Or(document.Slug(string(id), 60), "proyecto-001")))}
	}
	return mission.Parse(id, data, calendar)
}

// addGone adds the committed files that the walk did not meet.
func (s *scanner) addGone() {
	for _, e := range s.entries {
		delete(s.known, e.Path)
	}
	for file, e := range s.known {
		if e.Committed == "" {
			continue
		}
		gone := &Entry{Path: file, Committed: e.Committed}
		if i := slices.IndexFunc(s.unseen, func(dir string) bool { return strings.HasPrefix(file, dir+"/") }); i >= 0 {
			gone.Problems = document.Diagnostics{document.Top.Error("unreadable", "its folder cannot be read", "see the error for "+s.unseen[i])}.In(file)
		} else if e.Gone() {
			gone = e
		}
		s.entries = append(s.entries, gone)
	}
}

// Forget makes the next scan read a file again.
func (w *Workspace) Forget(file string) {
	if i := slices.IndexFunc(w.cache.entries, func(e *Entry) bool { return e.Path == file }); i >= 0 {
		e := *w.cache.entries[i]
		e.stat = stat{}
		w.cache.entries = slices.Clone(w.cache.entries)
		w.cache.entries[i] = &e
	}
}
