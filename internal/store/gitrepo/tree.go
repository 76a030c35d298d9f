package gitrepo

import (
	"bytes"
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// Mode is the kind of a tree's entry.
type Mode string

// The modes.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	// Gitlink is a submodule: its id is a commit of another repository.
	Gitlink Mode = "160000"
	folder  Mode = "40000"
)

// An Entry is a file or a folder in a commit. The zero value is one that does not exist.
type Entry struct {
	Mode Mode
	ID   ID
}

// IsFile is false for folders, symbolic links and submodules.
func (e Entry) IsFile() bool { return e.Mode == Regular || e.Mode == Executable }

// A tree is read in place: a folder of 10,000 missions is rewritten by every
// commit, and decoding it entry by entry would be most of a commit's time.
// go-git's tree type also has room for SHA-1 ids only.
type tree struct {
	data   []byte
	idSize int
}

type treeEntry struct {
	mode, name, id []byte
}

func (e treeEntry) entry() Entry { return Entry{Mode(e.mode), ID(hex.EncodeToString(e.id))} }

// compare is git's order, in which a folder's name ends with a slash.
func (e treeEntry) compare(other treeEntry) int {
	n := min(len(e.name), len(other.name))
	if order := bytes.Compare(e.name[:n], other.name[:n]); order != 0 {
		return order
	}
	return int(e.byteAt(n)) - int(other.byteAt(n))
}

func (e treeEntry) byteAt(i int) byte {
	switch {
	case i < len(e.name):
		return e.name[i]
	case Mode(e.mode) == folder:
		return '/'
	}
	return 0
}

// at returns the entry at an offset, and the offset of the next. At the end, the name is nil.
func (t tree) at(offset int) (treeEntry, int) {
	rest := t.data[offset:]
	space, end := bytes.IndexByte(rest, ' '), bytes.IndexByte(rest, 0)
	if space < 0 || end < space || end+1+t.idSize > len(rest) {
		return treeEntry{}, len(t.data)
	}
	return treeEntry{rest[:space], rest[space+1 : end], rest[end+1 : end+1+t.idSize]}, offset + end + 1 + t.idSize
}

// find returns the entry of a name, and the bytes that it takes.
func (t tree) find(name string) (found Entry, from, to int) {
	for from < len(t.data) {
		e, next := t.at(from)
		if string(e.name) == name {
			return e.entry(), from, next
		}
		from = next
	}
	return Entry{}, from, from
}

// with returns a copy in which a name has an entry, or has none.
func (t tree) with(name string, entry Entry) tree {
	old, from, to := t.find(name)
	if entry.ID == "" {
		return tree{slices.Concat(t.data[:from], t.data[to:]), t.idSize}
	}
	if old.Mode != entry.Mode {
		t = t.with(name, Entry{})
		added := treeEntry{mode: []byte(entry.Mode), name: []byte(name)}
		for from = 0; from < len(t.data); {
			e, next := t.at(from)
			if e.compare(added) > 0 {
				break
			}
			from = next
		}
		to = from
	}
	id, _ := hex.DecodeString(string(entry.ID)) // ids come from git, or from our own hashing
	return tree{slices.Concat(t.data[:from], []byte(string(entry.Mode)+" "+name+"\x00"), id, t.data[to:]), t.idSize}
}

func (r *Repo) tree(e Entry) (tree, error) {
	t := tree{idSize: r.objects.hasher().Size()}
	if e.Mode != folder {
		return t, nil
	}
	var err error
	t.data, err = r.objects.read(e.ID, maxObject)
	return t, err
}

func (r *Repo) rootOf(commit ID) (Entry, error) {
	if commit == "" {
		return Entry{}, nil
	}
	c, err := r.readCommit(commit)
	if err != nil {
		return Entry{}, err
	}
	return Entry{folder, c.tree}, nil
}

// Find returns what a commit has at a path.
func (r *Repo) Find(commit ID, file string) (Entry, error) {
	e, err := r.rootOf(commit)
	for name := range strings.SplitSeq(file, "/") {
		if err != nil || name == "" {
			break
		}
		var t tree
		t, err = r.tree(e)
		e, _, _ = t.find(name)
	}
	return e, err
}

// Top has the files and the folders at the top of a commit's tree, by name.
func (r *Repo) Top(commit ID) (map[string]Entry, error) {
	root, err := r.rootOf(commit)
	if err != nil {
		return nil, err
	}
	t, err := r.tree(root)
	entries := map[string]Entry{}
	for item, next := t.at(0); item.name != nil; item, next = t.at(next) {
		entries[string(item.name)] = item.entry()
	}
	return entries, err
}

// A Difference is a file that is not the same in two commits.
type Difference struct {
	Path          string
	Before, After Entry
}

// Diff lists the files at or under a path that differ between two commits.
// With no first commit, it lists those of the second.
func (r *Repo) Diff(from, to ID, under string) ([]Difference, error) {
	return r.differences(from, to, under, &diffResult{})
}

// DiffWithoutAdded is Diff without the files that are new, and does not enter the folders that are.
func (r *Repo) DiffWithoutAdded(from, to ID, under string) ([]Difference, error) {
	return r.differences(from, to, under, &diffResult{skipNew: true})
}

type diffResult struct {
	skipNew bool
	list    []Difference
}

func (r *Repo) differences(from, to ID, under string, found *diffResult) ([]Difference, error) {
	before, err := r.Find(from, under)
	if err != nil {
		return nil, err
	}
	after, err := r.Find(to, under)
	if err != nil {
		return nil, err
	}
	err = r.diff(under, before, after, found)
	return found.list, err
}

func (r *Repo) diff(at string, before, after Entry, found *diffResult) error {
	if before == after || found.skipNew && before.ID == "" {
		return nil
	}
	leaf := func(e Entry) Entry {
		if e.Mode == folder {
			return Entry{}
		}
		return e
	}
	if leaf(before) != leaf(after) {
		found.list = append(found.list, Difference{at, leaf(before), leaf(after)})
	}
	a, err := r.tree(before)
	if err != nil {
		return err
	}
	b, err := r.tree(after)
	if len(a.data) == 0 && len(b.data) > manyEntries {
		return r.listNew(at, after.ID, found)
	}
	for i, j := 0, 0; err == nil && (i < len(a.data) || j < len(b.data)); {
		x, nextX := a.at(i)
		y, nextY := b.at(j)
		switch {
		case x.name == nil && y.name == nil:
			return nil
		case y.name == nil || x.name != nil && x.compare(y) < 0:
			i, err = nextX, r.diff(path.Join(at, string(x.name)), x.entry(), Entry{}, found)
		case x.name == nil || x.compare(y) > 0:
			j, err = nextY, r.diff(path.Join(at, string(y.name)), Entry{}, y.entry(), found)
		default:
			if !bytes.Equal(a.data[i:nextX], b.data[j:nextY]) {
				err = r.diff(path.Join(at, string(x.name)), x.entry(), y.entry(), found)
			}
			i, j = nextX, nextY
		}
	}
	return err
}

// manyEntries is the size of a tree past which it is quicker to have git list it than to ask for each folder in it.
const manyEntries = 8 << 10

func (r *Repo) listNew(at string, dir ID, found *diffResult) error {
	out, err := r.git("ls-tree", "-r", "-z", "--full-tree", string(dir))
	for line := range strings.SplitSeq(out, "\x00") {
		if about, file, ok := strings.Cut(line, "\t"); ok {
			mode, _, _ := strings.Cut(about, " ")
			found.list = append(found.list,
				Difference{Path: path.Join(at, file), After: Entry{Mode(mode), ID(about[strings.LastIndexByte(about, ' ')+1:])}})
		}
	}
	return err
}

// A treeEditor makes one commit's tree after another, and keeps the folders that it has opened.
type treeEditor struct {
	repo    *Repo
	writer  *objectWriter
	root    Entry
	folders map[ID]tree
}

func (te *treeEditor) open(e Entry) (tree, error) {
	if t, ok := te.folders[e.ID]; ok {
		delete(te.folders, e.ID) // it is about to be replaced
		return t, nil
	}
	if te.writer.seen[e.ID] {
		if err := te.writer.flush(); err != nil {
			return tree{}, err
		}
	}
	return te.repo.tree(e)
}

// set puts files at their paths, or removes them, and writes each folder once.
// A file with no mode is given the one that it had.
func (te *treeEditor) set(files map[string]*Entry) error {
	root, err := te.setIn(te.root, files)
	te.root = root
	if root.ID == "" {
		te.root = Entry{folder, te.writer.put(treeKind, nil)}
	}
	return err
}

func (te *treeEditor) setIn(dir Entry, files map[string]*Entry) (Entry, error) {
	t, err := te.open(dir)
	if err != nil {
		return dir, err
	}
	from := object{dir.ID, t.data}
	below := map[string]map[string]*Entry{}
	for file, e := range files {
		if name, rest, deeper := strings.Cut(file, "/"); deeper {
			if below[name] == nil {
				below[name] = map[string]*Entry{}
			}
			below[name][rest] = e
			continue
		}
		if e.ID != "" && e.Mode == "" {
			e.Mode = Regular
			if old, _, _ := t.find(file); old.IsFile() {
				e.Mode = old.Mode
			}
		}
		t = t.with(file, *e)
	}
	for name, files := range below {
		old, _, _ := t.find(name)
		e, err := te.setIn(old, files)
		if err != nil {
			return dir, err
		}
		if e.ID != "" || old.Mode == folder {
			t = t.with(name, e)
		}
	}
	if len(t.data) == 0 {
		return Entry{}, nil
	}
	dir = Entry{folder, te.writer.putVersion(treeKind, t.data, from)}
	te.folders[dir.ID] = t
	return dir, nil
}
