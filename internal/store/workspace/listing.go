package workspace

import (
	"io/fs"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/store/codec"
)

// A listing is what a folder holds. Adding, removing or renaming anything in
// a folder changes its stat, so one system call stands for the five that list it.
type listing struct {
	dir  string
	stat stat
	// children is ordered by name, with a slash between two.
	children string
}

// A child is a letter for its kind, and then its name.
type child string

func (c child) name() string { return string(c[1:]) }
func (c child) isDir() bool  { return c[0] == 'd' }
func (c child) isLink() bool { return c[0] == 'l' }

func (l *listing) appendTo(children []child) []child {
	children = slices.Grow(children, strings.Count(l.children, "/")+1)
	for c := range strings.SplitSeq(l.children, "/") {
		if c != "" {
			children = append(children, child(c))
		}
	}
	return children
}

func (l *listing) pack(p *codec.Codec) {
	codec.String(p, &l.dir)
	l.stat.pack(p)
	codec.String(p, &l.children)
}

// A lister lists the folders under MissionsDir, through the listings of an earlier walk.
type lister struct {
	ws      *Workspace
	prober  prober
	started time.Time
	// trusts is false where a folder's times may not follow its content.
	trusts bool
	// old is ordered by folder.
	old []listing
	// held marks the old listings that still hold.
	held []bool

	mu    sync.Mutex
	fresh []listing
}

func (w *Workspace) newLister(old []listing) *lister {
	return &lister{
		ws: w, prober: newProber(w), started: time.Now(), trusts: !w.OnNetworkDrive(), old: old, held: make([]bool, len(old)),
	}
}

// locate finds a path among some that are in order. It first tries a guess, which a walk in the same order nearly
// always gets right.
func locate(n int, pathAt func(int) string, guess int, dir, name string) (at int, file string, found bool) {
	if guess < n {
		if p := pathAt(guess); len(p) == len(dir)+1+len(name) && p[len(dir)] == '/' && p[len(dir)+1:] == name &&
			p[:len(dir)] == dir {
			return guess, p, true
		}
	}
	file = dir + "/" + name
	at, found = sort.Find(n, func(i int) int { return strings.Compare(file, pathAt(i)) })
	return at, file, found
}

func (ls *lister) locate(guess int, dir, name string) (at int, folder string, found bool) {
	return locate(len(ls.old), func(i int) string { return ls.old[i].dir }, guess, dir, name)
}

// list takes the place of the folder's old listing, if it has one.
func (ls *lister) list(dir string, i int, known bool) (listing, document.Diagnostics) {
	if dir == MissionsDir {
		if problems := ls.ws.linkOnTheWay(dir); problems != nil {
			return listing{}, problems
		}
	}
	now, _ := ls.prober.stat(dir) // the listing says what is wrong
	if known && ls.old[i].stat == now {
		ls.held[i] = true
		return ls.old[i], nil
	}
	entries, problems := ls.ws.readDir(dir)
	children := make([]string, len(entries))
	for i, e := range entries {
		kind := "f"
		if e.IsDir() {
			kind = "d"
		} else if e.Type()&fs.ModeSymlink != 0 {
			kind = "l"
		}
		children[i] = kind + e.Name()
	}
	l := listing{dir, now.trustedAt(ls.started), strings.Join(children, "/")}
	if ls.trusts && problems == nil && l.stat.changed != 0 && !l.stat.coarse() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.fresh = append(ls.fresh, l)
	}
	return l, problems
}

// finish returns the listings for the next walk.
func (ls *lister) finish() []listing {
	ls.prober.close()
	if len(ls.fresh) == 0 { // one that no longer holds does no harm
		return ls.old
	}
	slices.SortFunc(ls.fresh, func(a, b listing) int { return strings.Compare(a.dir, b.dir) })
	all, fresh := make([]listing, 0, len(ls.old)+len(ls.fresh)), ls.fresh
	for i, held := range ls.held {
		for held && len(fresh) > 0 && fresh[0].dir < ls.old[i].dir {
			all, fresh = append(all, fresh[0]), fresh[1:]
		}
		if held {
			all = append(all, ls.old[i])
		}
	}
	return append(all, fresh...)
}
