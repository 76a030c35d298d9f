package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A query asks for the commits whose message has a line that matches a pattern.
type query[T any] struct {
	// cache names the file under .git/mision in which the answer is kept.
	cache   string
	pattern string
	// read takes what is needed from one commit. T must be a type that codec.Value can encode.
	read func(gitrepo.Revision) T
}

// A search is the answer to a query, as of one commit. It is kept in memory and on disk, so bringing it up to date
// reads only the commits that are new. It covers the whole history: a walk that stopped at a date would stop at any
// commit from a machine with a wrong clock.
type search[T any] struct {
	head gitrepo.ID
	// boundary is where a shallow clone's history was cut when it was read. A fetch can move it while head stays.
	boundary string
	// matches is oldest first.
	matches []match[T]

	loaded bool
	// saved is when this process last wrote the cache.
	saved time.Time
}

type match[T any] struct {
	commit gitrepo.ID
	value  T
}

// saveEvery spares a daemon a write of the cache for each commit.
const saveEvery = time.Minute

// update brings the search up to a commit. It returns how many of the matches, from the first, are those that the
// previous call left.
func (s *search[T]) update(
	ctx context.Context, ws *workspace.Workspace, q query[T], head gitrepo.ID,
) (kept int, err error) {
	kept = len(s.matches)
	if !s.loaded && ws.ReadCache(q.cache, q.cacheKey(), s.pack) != nil {
		*s = search[T]{}
	}
	s.loaded = true
	boundary := ws.ShallowBoundary()
	if head == s.head && boundary == s.boundary {
		return kept, nil
	}
	var base gitrepo.ID
	var shared []match[T]
	if boundary == s.boundary {
		base, shared = s.sharedWith(ctx, ws.Repo, head)
	}
	var newer []match[T]
	for rev, err := range ws.Grep(ctx, gitrepo.Since(base, head), q.pattern) {
		if err != nil {
			return 0, err
		}
		newer = append(newer, match[T]{rev.ID, q.read(rev)})
	}
	slices.Reverse(newer)
	kept = min(kept, len(shared))
	shared = append(shared, newer...)
	s.head, s.boundary, s.matches = head, boundary, shared
	if time.Since(s.saved) > saveEvery {
		ws.WriteCache(q.cache, q.cacheKey(), s.pack)
		s.saved = time.Now()
	}
	return kept, nil
}

// sharedWith finds the commit up to which what was read still holds for a new head, and the matches up to it.
func (s *search[T]) sharedWith(ctx context.Context, repo *gitrepo.Repo, head gitrepo.ID) (gitrepo.ID, []match[T]) {
	if s.head == "" || head == "" {
		return "", nil
	}
	grown, err := repo.Contains(head, s.head)
	if err == nil && grown {
		return s.head, s.matches
	}
	base, after := repo.CommonDominator(ctx, s.head, head)
	if base == "" {
		return "", nil
	}
	// Whatever came after the dominator was read after it, so it is at the end.
	end := len(s.matches)
	for end > 0 && after[s.matches[end-1].commit] {
		end--
	}
	return base, slices.Clip(s.matches[:end])
}

func (s *search[T]) pack(p *codec.Codec) {
	codec.String(p, &s.head)
	codec.String(p, &s.boundary)
	codec.ParallelSlice(p, &s.matches, func(p *codec.Codec, m *match[T]) {
		codec.String(p, &m.commit)
		codec.Value(p, &m.value)
	})
}

// cacheKey changes with the pattern and with the fields of T.
func (q query[T]) cacheKey() string { return fmt.Sprintf("%s %#v", q.pattern, *new(T)) }
