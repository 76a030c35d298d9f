package workspace

import (
	"io/fs"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/document"
	"control-mision/internal/mission"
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
	for c := range strings.SplitSeq(l.children, "/") {
		if c != "" {
			children = append(children, child(c))
		}
	}
	return children
}

func (l *listing) pack(p *mission.Packer) {
	mission.PackText(p, &l.dir)
	l.stat.pack(p)
	mission.PackText(p, &l.children)
}

// A lister lists the folders under MissionsDir, through the listings of an earlier walk.
type lister struct {
	ws      *Workspace
	prober  prober
	started time.Time
	// trusts is false where a folder's times may not follow its content.
	trusts bool
	old    []listing
	index  map[string]int
	// held marks the old listings that still hold.
	held []bool

	mu    sync.Mutex
	fresh []listing
}

func (w *Workspace) newLister(old []listing) *lister {
	ls := &lister{ws: w, prober: newProber(w), started: time.Now(), trusts: !w.Remote(), old: old, index: make(map[string]int, len(old)), held: make([]bool, len(old))}
	for i := range old {
		ls.index[old[i].dir] = i
	}
	return ls
}

func (ls *lister) list(dir string) (listing, document.Diagnostics) {
	if dir == MissionsDir {
		if problems := ls.ws.linkOnTheWay(dir); problems != nil {
			return listing{}, problems
		}
	}
	now, _ := ls.prober.stat(dir) // the listing says what is wrong
	if i, known := ls.index[dir]; known && ls.old[i].stat == now {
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
	all := append(make([]listing, 0, len(ls.old)+len(ls.fresh)), ls.fresh...)
	for i, held := range ls.held {
		if held {
			all = append(all, ls.old[i])
		}
	}
	return all
}

// Spread calls a function for each number below n, on every core if there are enough.
func Spread(n int, do func(i int)) {
	const share = 16
	var next atomic.Int64
	work := func() {
		for from := 0; from < n; {
			from = int(next.Add(share)) - share
			for i := from; i < min(from+share, n); i++ {
				do(i)
			}
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n/share) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
