package gitrepo

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// A commitCache holds recent commits with all the files that each changed. To find the commits of one file, git
// compares the trees of every other commit too, and in a large folder that takes a millisecond each.
type commitCache struct {
	mu        sync.Mutex
	revisions map[ID]Revision
	// size counts the commits and their files.
	size int
}

const (
	// maxCachedWalk is how far back a log goes by the cache. Git walks the rest.
	maxCachedWalk = 2 * maxReflogEntries
	// maxCacheSize is the size at which the cache is emptied.
	maxCacheSize = 50_000
)

// CacheCommits makes LogFile remember the commits that it reads. It is for a process that lives long, as the first
// log costs more and the others almost nothing.
func (r *Repo) CacheCommits() { r.recent.Store(&commitCache{revisions: map[ID]Revision{}}) }

// LogFile is LogBranches for one file, and for the commits of head that start lacks.
func (r *Repo) LogFile(ctx context.Context, start, head ID, file string) iter.Seq2[Revision, error] {
	return func(yield func(Revision, error) bool) {
		at, cache := head, r.recent.Load()
		for n := 0; cache != nil && start != "" && at != start && n < maxCachedWalk; n++ {
			rev := cache.get(ctx, r, start, at)
			if len(rev.Parents) != 1 { // the order of a merge's sides is left to git, and so is any error
				break
			}
			at = rev.Parents[0]
			i := slices.IndexFunc(rev.Files, func(change FileChange) bool { return change.Path == file })
			if i < 0 {
				continue
			}
			rev.Files = rev.Files[i : i+1]
			if !yield(rev, nil) {
				return
			}
		}
		if at != start {
			r.LogBranches(ctx, Since(start, at), file)(yield)
		}
	}
}

// get returns a commit, or the zero Revision if it cannot be read or start has it. With one that is not cached, it
// reads those before it, as far as a merge or a cached one.
func (c *commitCache) get(ctx context.Context, r *Repo, start, commit ID) Revision {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rev, cached := c.revisions[commit]; cached {
		return rev
	}
	if c.size > maxCacheSize {
		clear(c.revisions)
		c.size = 0
	}
	read := 0
	for rev, err := range r.LogAll(ctx, Since(start, commit)) {
		if err != nil {
			break
		}
		c.revisions[rev.ID] = rev
		c.size += 1 + len(rev.Files)
		read++
		if len(rev.Parents) != 1 || c.revisions[rev.Parents[0]].ID != "" || read == maxCachedWalk {
			break
		}
	}
	return c.revisions[commit]
}
