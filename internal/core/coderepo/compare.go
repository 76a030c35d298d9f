package coderepo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/core/localdata"
	"control-mision/internal/store/gitrepo"
)

// A Comparison is where some work stands against a base.
type Comparison struct {
	// Fork is the newest commit of the base that the work has. It is empty if they have none in common.
	Fork gitrepo.ID
	// Files are those that the work changes since then, and Overlap those of them that the base has changed otherwise.
	Files, Overlap []string
	// Merged is set if the base has the work: by a merge, or by a squash or a rebase that made the same change.
	Merged bool
	// Squash is the commit of the base that has the whole change, if one was found.
	Squash gitrepo.Range

	// history has the work's commits that the base lacks, and commits those of them that are not merges.
	history []gitrepo.ID
	commits []gitrepo.Range
}

func (c *Comparison) hasOwn(commit gitrepo.ID) bool { return slices.Contains(c.history, commit) }

// Compare finds where each of some commits stands against a base. It starts a fixed number of git processes, apart from
// one for a commit that it sees for the first time and that has merged the base.
func (code *Repo) Compare(
	ctx context.Context, base gitrepo.ID, works []gitrepo.ID,
) (map[gitrepo.ID]*Comparison, error) {
	graph, err := code.NotIn(ctx, base, works)
	if err != nil {
		return nil, err
	}
	forks := localdata.OpenMemo[gitrepo.ID](code.local, "forks")
	defer forks.Save()
	inBase := &baseChanges{code: code, base: base, entries: map[forkFolder]map[string]gitrepo.Entry{}}
	comparisons := map[gitrepo.ID]*Comparison{}
	for _, work := range works {
		c := &Comparison{}
		comparisons[work] = c
		own, boundary := graph.Walk(work)
		c.history = own
		c.Fork, err = code.forkAmong(boundary, base, work, forks)
		if err != nil {
			return nil, err
		}
		if c.Fork == "" {
			continue
		}
		for _, commit := range own {
			if parents := graph[commit]; len(parents) == 1 {
				c.commits = append(c.commits, gitrepo.Range{From: parents[0], To: commit})
			}
		}
		if err := code.compareFiles(c, work, inBase); err != nil {
			return nil, err
		}
	}
	return comparisons, code.findCopies(ctx, base, comparisons)
}

// forkAmong chooses the merge base among the commits at which some work's history meets the base's. Those stay the same
// while the base moves on, and so does the answer.
func (code *Repo) forkAmong(
	boundary []gitrepo.ID, base, work gitrepo.ID, forks *localdata.Memo[gitrepo.ID],
) (fork gitrepo.ID, err error) {
	if len(boundary) == 0 {
		return "", nil
	}
	if len(boundary) == 1 {
		return boundary[0], nil
	}
	key := fmt.Sprint(boundary)
	if fork, known := forks.Get(key); known {
		return fork, nil
	}
	fork, err = code.MergeBase(base, work)
	if err == nil {
		forks.Put(key, fork)
	}
	return fork, err
}

// baseChanges finds what a base has changed since its forks. It compares only the top folders that it is asked about,
// as a base that the workspace commits to differs from each fork in many missions' files.
type baseChanges struct {
	code *Repo
	base gitrepo.ID
	// entries has the base's entry of each file that differs.
	entries map[forkFolder]map[string]gitrepo.Entry
}

// A forkFolder is a folder or a file at the top of a fork's tree.
type forkFolder struct {
	fork gitrepo.ID
	name string
}

// find returns the base's entry of a file, if it is not what a fork has.
func (b *baseChanges) find(fork gitrepo.ID, file string) (entry gitrepo.Entry, changed bool, err error) {
	top, _, _ := strings.Cut(file, "/")
	key := forkFolder{fork, top}
	if b.entries[key] == nil {
		changes, err := b.code.Diff(fork, b.base, top)
		if err != nil {
			return entry, false, err
		}
		b.entries[key] = make(map[string]gitrepo.Entry, len(changes))
		for _, change := range changes {
			b.entries[key][change.Path] = change.After
		}
	}
	entry, changed = b.entries[key][file]
	return entry, changed, nil
}

// compareFiles takes work for merged if the base has every file that it changes, as the work has it.
func (code *Repo) compareFiles(c *Comparison, work gitrepo.ID, inBase *baseChanges) error {
	changes, err := code.Diff(c.Fork, work, "")
	if err != nil {
		return err
	}
	same := 0
	for _, change := range changes {
		c.Files = append(c.Files, change.Path)
		entry, changed, err := inBase.find(c.Fork, change.Path)
		if err != nil {
			return err
		}
		if changed && entry == change.After {
			same++
		} else if changed {
			c.Overlap = append(c.Overlap, change.Path)
		}
	}
	c.Merged = same == len(changes)
	return nil
}

// maxSearched is how many of the base's newest commits are searched for a squash or a rebase.
const maxSearched = 500

// findCopies looks for the squash or the rebase of work whose files the base has changed in other ways too.
func (code *Repo) findCopies(ctx context.Context, base gitrepo.ID, comparisons map[gitrepo.ID]*Comparison) error {
	var wanted []gitrepo.Range
	for work, c := range comparisons {
		if len(c.Overlap) > 0 {
			wanted = append(append(wanted, gitrepo.Range{From: c.Fork, To: work}), c.commits...)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	latest, err := code.Latest(ctx, base, maxSearched)
	if err != nil {
		return err
	}
	since := func(fork gitrepo.ID) []gitrepo.Range {
		i := slices.IndexFunc(latest, func(commit gitrepo.Range) bool { return commit.To == fork || commit.From == "" })
		if i < 0 {
			return latest
		}
		return latest[:i]
	}
	searched := 0
	for _, c := range comparisons {
		if len(c.Overlap) > 0 {
			searched = max(searched, len(since(c.Fork)))
		}
	}
	patches, err := code.patchIDs(ctx, append(wanted, latest[:searched]...))
	if err != nil {
		return err
	}
	for work, c := range comparisons {
		if len(c.Overlap) == 0 {
			continue
		}
		landed := map[string]gitrepo.Range{}
		for _, commit := range since(c.Fork) {
			landed[patches[commit]] = commit
		}
		delete(landed, "")
		c.Squash, c.Merged = landed[patches[gitrepo.Range{From: c.Fork, To: work}]]
		own := slices.DeleteFunc(c.commits, func(commit gitrepo.Range) bool { return patches[commit] == "" })
		isMissing := func(commit gitrepo.Range) bool { return landed[patches[commit]].To == "" }
		c.Merged = c.Merged || len(own) > 0 && !slices.ContainsFunc(own, isMissing)
	}
	return nil
}

func (code *Repo) patchIDs(ctx context.Context, ranges []gitrepo.Range) (map[gitrepo.Range]string, error) {
	return remembered(localdata.OpenMemo[string](code.local, "patches"), ranges,
		func(unknown []gitrepo.Range) ([]string, error) { return code.PatchIDs(ctx, unknown) })
}

// remembered answers some questions from a memo, and asks for all the rest at once.
func remembered[Q comparable, A any](
	memo *localdata.Memo[A], questions []Q, ask func([]Q) ([]A, error),
) (map[Q]A, error) {
	answers := map[Q]A{}
	var unknown []Q
	for _, question := range questions {
		if _, repeated := answers[question]; repeated {
			continue
		}
		answer, known := memo.Get(fmt.Sprint(question))
		answers[question] = answer
		if !known {
			unknown = append(unknown, question)
		}
	}
	if len(unknown) == 0 {
		return answers, nil
	}
	fresh, err := ask(unknown)
	if err != nil {
		return nil, err
	}
	for i, question := range unknown {
		answers[question] = fresh[i]
		memo.Put(fmt.Sprint(question), fresh[i])
	}
	memo.Save()
	return answers, nil
}
