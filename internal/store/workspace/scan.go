package workspace

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// An Entry is a mission file that is on disk, in the last commit, or both. Only FillOutlines changes one.
type Entry struct {
	Path string
	// Committed is the file's blob at HEAD, and Blob that of its content now. Each is empty if there is none.
	Committed, Blob gitrepo.ID
	// Mission is what the file says now. It is nil if the file is gone or has errors.
	Mission  *mission.Mission
	Problems document.Diagnostics

	modified int64
	stat     stat
	packed   packedSubtasks
}

// ID is the name of the file's folder.
func (e *Entry) ID() mission.ID { return folderOf(e.Path) }

func folderOf(file string) mission.ID {
	dir := file[:max(strings.LastIndexByte(file, '/'), 0)]
	return mission.ID(dir[strings.LastIndexByte(dir, '/')+1:])
}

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
	// Skipped are about files and folders that are not read.
	Skipped document.Diagnostics
	// MessageDirs are the missions' folders of messages, which Messages reads.
	MessageDirs []string
	Messages    *MessageStore
}

// Scan looks at every mission file, and parses those that changed.
func (w *Workspace) Scan(head gitrepo.ID, calendar document.Calendar) (*Scan, error) {
	scan, err := w.ScanOutlines(head, calendar)
	if err == nil {
		w.FillOutlines()
	}
	return scan, err
}

// ScanOutlines is Scan, but the missions that come from the cache have no subtasks until FillOutlines is called.
func (w *Workspace) ScanOutlines(head gitrepo.ID, calendar document.Calendar) (*Scan, error) {
	if key := CacheKey(calendar); w.cache == nil || w.cache.key != key {
		w.cache, _ = w.loadCache(key)
		if w.cache == nil {
			w.cache = &cache{key: key, stale: 1}
		}
		w.cache.messages = &MessageStore{ws: w, key: key, calendar: calendar}
	}
	s := &scanner{walker: walker{Workspace: w}, calendar: calendar, started: time.Now()}
	s.known, s.newer = slices.Clone(w.cache.entries), map[string]int{}
	if err := s.follow(head); err != nil {
		return nil, err
	}
	s.found = s.visit
	s.folders = w.newLister(w.cache.listings)
	s.met = make([]bool, len(s.known))
	s.walk(&cursor{}, path.Dir(MissionsDir), path.Base(MissionsDir), false)
	w.cache.listings = s.folders.finish()
	if s.err != nil {
		return nil, s.err
	}
	entries := s.entries()
	w.cache.stale += int(s.changes.Load()) + len(s.folders.fresh) + max(len(w.cache.entries)-len(entries), 0)
	w.cache.head, w.cache.entries = head, entries
	s.problems.Sort()
	return &Scan{entries, append(s.problems, collidingMissions(entries)...), s.messageDirs, w.cache.messages}, nil
}

type scanner struct {
	walker
	calendar document.Calendar
	started  time.Time
	// known has the cache's entries and then the newly committed ones, and met marks those that are on disk.
	known []*Entry
	met   []bool
	// newer has the places of the newly committed ones.
	newer map[string]int
	// changes counts what the cache did not have, and reads the files among that.
	changes, reads atomic.Int64

	results sync.Mutex
	added   []*Entry
	err     error
}

func (s *scanner) locate(guess int, dir, name string) (at int, file string, known bool) {
	at, file, known = locate(len(s.cache.entries), func(i int) string { return s.cache.entries[i].Path }, guess, dir, name)
	if i, newer := s.newer[file]; !known && newer {
		return i, file, true
	}
	return at, file, known
}

// follow brings the committed blobs up to date by the difference between two commits.
func (s *scanner) follow(head gitrepo.ID) error {
	if head == s.cache.head {
		return nil
	}
	s.changes.Add(1)
	commit := func(file string, id gitrepo.ID) {
		i, _, known := s.locate(0, path.Dir(file), path.Base(file))
		if !known {
			i = len(s.known)
			s.newer[file], s.known = i, append(s.known, &Entry{Path: file})
		}
		e := *s.known[i]
		e.Committed = id
		if e.Blob != id {
			e.stat = stat{} // the id of a file with CRLF depends on what is committed
		}
		s.known[i] = &e
		s.changes.Add(1)
	}
	changes, err := s.Diff(s.cache.head, head, MissionsDir)
	if err != nil { // the cache's commit may have been pruned
		for _, e := range s.cache.entries {
			commit(e.Path, "")
		}
		changes, err = s.Diff("", head, MissionsDir)
		if err != nil {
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

func (s *scanner) visit(guess int, dir, name string) int {
	i, file, known := s.locate(guess, dir, name)
	if now, ok := s.folders.prober.stat(file); known && ok && s.known[i].stat == now {
		s.met[i] = true
		return i
	}
	old := &Entry{Path: file}
	if known {
		old = s.known[i]
	}
	e, err := s.read(old)
	s.changes.Add(1)
	s.ReportProgress("reading missions", int(s.reads.Add(1)))
	s.results.Lock()
	defer s.results.Unlock()
	s.err = cmp.Or(s.err, err)
	switch {
	case e.Gone():
	case known:
		s.known[i], s.met[i] = e, true
	default:
		s.added = append(s.added, e)
	}
	return i
}

func (s *scanner) read(old *Entry) (e *Entry, err error) {
	source := s.ReadFile(old.Path)
	e = &Entry{
		Path: old.Path, Committed: old.Committed, Problems: source.Problems, modified: source.Modified.UnixNano(),
		stat: source.stat.trustedAt(s.started),
	}
	if source.Data != nil {
		var file *mission.File
		file, e.Problems = ParseMission(e.Path, source.Data, s.calendar)
		if file != nil {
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
			i18n.Textf("the folder's name, %s, cannot be an id", document.Quote(string(id))),
			i18n.Textf(`rename it with only letters, digits, "-" and "_", as in %q`,
				cmp.Or(document.Slug(string(id), 60), "proyecto-001")))}
	}
	return mission.Parse(id, data, calendar)
}

// entries lists the files that the walk met, and the committed ones that it did not.
func (s *scanner) entries() []*Entry {
	ordered, entries := len(s.known) == len(s.cache.entries) && s.added == nil, s.known[:0]
	for i, e := range s.known {
		if s.met[i] {
			entries = append(entries, e)
		} else if e.Committed != "" {
			entries = append(entries, s.gone(e))
		}
	}
	entries = append(entries, s.added...)
	if !ordered {
		slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	return entries
}

func (s *scanner) gone(e *Entry) *Entry {
	gone := &Entry{Path: e.Path, Committed: e.Committed}
	i := slices.IndexFunc(s.unreadableDirs, func(dir string) bool { return strings.HasPrefix(e.Path, dir+"/") })
	if i >= 0 {
		gone.Problems = document.Diagnostics{document.Top.Error("unreadable",
			"its folder cannot be read", i18n.Textf("see the error for %s", s.unreadableDirs[i]))}.In(e.Path)
	}
	return gone
}

// Invalidate makes the next scan read a file again.
func (w *Workspace) Invalidate(file string) {
	if w.cache == nil {
		return
	}
	if i := slices.IndexFunc(w.cache.entries, func(e *Entry) bool { return e.Path == file }); i >= 0 {
		e := *w.cache.entries[i]
		e.stat = stat{}
		w.cache.entries = slices.Clone(w.cache.entries)
		w.cache.entries[i] = &e
	}
}
