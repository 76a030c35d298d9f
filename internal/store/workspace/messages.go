package workspace

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/document"
	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
)

const (
	// MessagesDirName is the name of a folder of messages.
	MessagesDirName = "mensajes"
	// CommonMessagesDir holds the messages that belong to no mission.
	CommonMessagesDir = "control-mision/" + MessagesDirName
)

// MessagesDirOf is the folder of messages beside a mission's file.
func MessagesDirOf(missionFile string) string { return path.Dir(missionFile) + "/" + MessagesDirName }

// MessageOwner reports whether a path is that of a message, and gives its mission if it has one.
func MessageOwner(file string) (owner mission.ID, ok bool) {
	dir, name := path.Split(file)
	if IsScratch(name) || isConflicted(name) || !strings.EqualFold(path.Ext(name), ".md") ||
		strings.EqualFold(name, "readme.md") {
		return "", false
	}
	if folder, ok := strings.CutSuffix(dir, "/"+MessagesDirName+"/"); ok && dir != CommonMessagesDir+"/" {
		return MissionID(folder + "/" + MissionFile)
	}
	return "", dir == CommonMessagesDir+"/"
}

// A MessageFile is a message file that is on disk, in the last commit, or both. It is never changed.
// Its Entry has no Mission.
type MessageFile struct {
	Entry
	// Message is nil if the file is gone or has errors.
	Message *message.Message
}

// Gone reports whether the file is only in the last commit.
func (file *MessageFile) Gone() bool { return file.Message == nil && file.Problems == nil }

// A MessageStore reads the message files through a cache of its own, which the commands that need no message never
// load. It is safe for concurrent use.
type MessageStore struct {
	ws       *Workspace
	key      string
	calendar document.Calendar

	mu      sync.Mutex
	head    gitrepo.ID
	dirs    map[string]map[string]*MessageFile
	unsaved bool
}

// A MessageDir is what a folder of messages holds.
type MessageDir struct {
	Files []*MessageFile
	// Warnings are about the names of its files. One that is a copy is not among the files.
	Warnings document.Diagnostics
}

// Read returns the messages in the given folders, and the committed ones that are gone from them, ordered by path
// within each.
func (p *MessageStore) Read(head gitrepo.ID, dirs []string) (map[string]MessageDir, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dirs == nil {
		p.load()
	}
	if err := p.follow(head); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(parallel.Cores)
	started, found := time.Now(), make([][]*MessageFile, len(dirs))
	warnings := make([]document.Diagnostics, len(dirs))
	for i, dir := range dirs {
		group.Go(func() (err error) {
			found[i], warnings[i], err = p.readDir(dir, started)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	read := make(map[string]MessageDir, len(dirs))
	for i, dir := range dirs {
		// A copy stays in the cache, which knows whether it is committed.
		read[dir] = MessageDir{withoutCopies(found[i], warnings[i]), warnings[i]}
		if known := p.dirs[dir]; len(known) != len(found[i]) || slices.ContainsFunc(found[i], func(file *MessageFile) bool {
			return known[file.Path] != file
		}) {
			delete(p.dirs, dir)
			for _, file := range found[i] {
				p.put(file)
			}
			p.unsaved = true
		}
	}
	return read, nil
}

// ReadMessages returns the valid messages that are in one folder now. It does not load the cache of every folder.
func (w *Workspace) ReadMessages(dir string, calendar document.Calendar) ([]*MessageFile, error) {
	uncached := &MessageStore{ws: w, calendar: calendar}
	files, warnings, err := uncached.readDir(dir, time.Now())
	invalid := func(file *MessageFile) bool { return file.Message == nil }
	return slices.DeleteFunc(withoutCopies(files, warnings), invalid), err
}

// Committed lists the folders that have messages in a commit, which the disk may have lost.
func (p *MessageStore) Committed(head gitrepo.ID) ([]string, error) {
	if _, err := p.Read(head, nil); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.dirs)), nil
}

func (p *MessageStore) put(file *MessageFile) {
	dir := path.Dir(file.Path)
	if p.dirs[dir] == nil {
		p.dirs[dir] = map[string]*MessageFile{}
	}
	p.dirs[dir][file.Path] = file
}

func (p *MessageStore) follow(head gitrepo.ID) error {
	if head == p.head {
		return nil
	}
	changes, err := p.ws.Diff(p.head, head, path.Dir(CommonMessagesDir))
	if err != nil { // the cache's commit may have been pruned
		clear(p.dirs)
		changes, err = p.ws.Diff("", head, path.Dir(CommonMessagesDir))
		if err != nil {
			p.head = ""
			return err
		}
	}
	for _, change := range changes {
		if _, ok := MessageOwner(change.Path); ok {
			file := &MessageFile{Entry: Entry{Path: change.Path}}
			if change.After.IsFile() {
				file.Committed = change.After.ID
			}
			p.put(file)
		}
	}
	p.head, p.unsaved = head, true
	return nil
}

func (p *MessageStore) readDir(
	dir string, started time.Time,
) (files []*MessageFile, warnings document.Diagnostics, err error) {
	read := p.ws.readDir
	if dir == CommonMessagesDir {
		read = p.ws.list
	}
	entries, problems := read(dir)
	if problems != nil { // what cannot be listed is not gone
		return []*MessageFile{{Entry: Entry{Path: dir + "/.", Problems: problems}}}, nil, nil
	}
	warnings = p.ws.messageDirWarnings(dir, entries)
	known, met := p.dirs[dir], 0
	for _, e := range entries {
		file := dir + "/" + e.Name()
		l := known[file]
		if l != nil {
			met++
		} else if _, ok := MessageOwner(file); !ok || e.IsDir() {
			continue
		} else {
			l = &MessageFile{Entry: Entry{Path: file}}
		}
		if info, statErr := os.Lstat(p.ws.Abs(file)); statErr != nil || l.stat != statOf(info) {
			l, err = p.read(l, started)
			if err != nil {
				return nil, nil, err
			}
		}
		if !l.Gone() || l.Committed != "" {
			files = append(files, l)
		}
	}
	if met == len(known) {
		return files, warnings, nil
	}
	for _, file := range slices.Sorted(maps.Keys(known)) {
		if _, statErr := os.Lstat(p.ws.Abs(file)); statErr != nil && known[file].Committed != "" {
			files = append(files, &MessageFile{Entry: Entry{Path: file, Committed: known[file].Committed}})
		}
	}
	return files, warnings, nil
}

func (p *MessageStore) read(old *MessageFile, started time.Time) (file *MessageFile, err error) {
	source := p.ws.ReadFile(old.Path)
	file = &MessageFile{
		Entry: Entry{
			Path: old.Path, Committed: old.Committed, Problems: source.Problems, modified: source.Modified.UnixNano(),
			stat: source.stat.trustedAt(started),
		},
	}
	if source.Data != nil {
		owner, _ := MessageOwner(file.Path)
		file.Message, file.Problems = message.Parse(message.ParseID(file.Path), owner, source.Data, p.calendar)
		file.Blob, err = p.ws.Hash(file.Path, source.Data, file.Committed)
	}
	file.Problems = file.Problems.In(file.Path)
	return file, err
}

const messageCache = "messages"

func (p *MessageStore) load() {
	p.dirs = map[string]map[string]*MessageFile{}
	if err := p.ws.ReadCache(messageCache, p.key, p.pack); err != nil {
		p.head, p.dirs = "", map[string]map[string]*MessageFile{}
	}
}

func (p *MessageStore) save() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unsaved {
		p.unsaved = false
		p.ws.WriteCache(messageCache, p.key, p.pack)
	}
}

func (p *MessageStore) pack(packer *codec.Codec) {
	var files []*MessageFile
	for _, dir := range p.dirs {
		files = slices.AppendSeq(files, maps.Values(dir))
	}
	codec.String(packer, &p.head)
	codec.Slice(packer, &files, func(packer *codec.Codec, at **MessageFile) {
		if packer.Decoding() {
			*at = &MessageFile{}
		}
		file := *at
		file.pack(packer)
		valid := file.Message != nil
		codec.Bool(packer, &valid)
		if valid && packer.Decoding() {
			file.Message = &message.Message{}
		}
		if valid {
			codec.Value(packer, file.Message)
		}
		if packer.Decoding() {
			p.put(file)
		}
	})
}
