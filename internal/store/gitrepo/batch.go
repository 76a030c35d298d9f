package gitrepo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Each function in this file answers for any number of commits with a fixed number of processes.

// HasCommit reports whether an id is that of a commit which is here.
func (r *Repo) HasCommit(id ID) bool {
	if !validID(string(id)) {
		return false
	}
	_, err := r.readCommit(id)
	return err == nil
}

// Refs lists the refs under some prefixes, by full name.
func (r *Repo) Refs(prefixes ...string) (map[string]ID, error) {
	out, err := r.git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	refs := map[string]ID{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = ID(id)
	}
	return refs, err
}

// A Graph has the parents of some commits.
type Graph map[ID][]ID

// NotIn returns the commits in the history of some tips that are not in that of a base.
func (r *Repo) NotIn(ctx context.Context, base ID, tips []ID) (Graph, error) {
	input := fmt.Appendf(nil, "^%s\n", base)
	for _, tip := range tips {
		input = fmt.Appendf(input, "%s\n", tip)
	}
	out, err := gitCall{args: []string{"rev-list", "--parents", "--stdin"}, stdin: input}.run(ctx, r.Root)
	graph := Graph{}
	for line := range strings.Lines(string(out)) {
		ids := toIDs(line)
		graph[ids[0]] = ids[1:]
	}
	return graph, err
}

// Walk returns the graph's commits that a tip leads to, and the commits outside the graph at which those end.
func (g Graph) Walk(tip ID) (inside, boundary []ID) {
	seen := map[ID]bool{tip: true}
	for queue := []ID{tip}; len(queue) > 0; queue = queue[1:] {
		parents, isInside := g[queue[0]]
		if !isInside {
			boundary = append(boundary, queue[0])
			continue
		}
		inside = append(inside, queue[0])
		for _, parent := range parents {
			if !seen[parent] {
				seen[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	return inside, boundary
}

// A Range is what changes from one commit to another.
type Range struct{ From, To ID }

// Latest lists the newest commits of a history, each as the range from its first parent.
func (r *Repo) Latest(ctx context.Context, tip ID, limit int) (commits []Range, err error) {
	args := []string{"rev-list", "--parents", fmt.Sprint("--max-count=", limit), string(tip), "--"}
	out, err := gitCall{args: args}.run(ctx, r.Root)
	for line := range strings.Lines(string(out)) {
		ids := append(toIDs(line), "") // a root has no parent
		commits = append(commits, Range{From: ids[1], To: ids[0]})
	}
	return commits, err
}

func toIDs(line string) (ids []ID) {
	for field := range strings.FieldsSeq(line) {
		ids = append(ids, ID(field))
	}
	return ids
}

// PatchIDs returns a digest of what each range changes, which is the same wherever the same lines were changed in the
// same way. That of a range which changes nothing is empty.
func (r *Repo) PatchIDs(ctx context.Context, ranges []Range) ([]string, error) {
	// git names each patch by the first commit of its line, which several ranges may share. So each is put under a
	// number, through a line that diff-tree repeats as it is and patch-id takes for a commit's.
	var input []byte
	for i, span := range ranges {
		input = fmt.Appendf(input, "commit %0*d\n%s %s\n", len(span.To), i+1, span.To, span.From)
	}
	args := []string{"diff-tree", "--stdin", "--no-commit-id", "--patch", "--unified=0", "--no-renames", "--full-index"}
	patches, err := gitCall{args: args, stdin: input}.run(ctx, r.Root)
	if err != nil {
		return nil, err
	}
	out, err := gitCall{args: []string{"patch-id", "--stable"}, stdin: append([]byte{}, patches...)}.run(ctx, r.Root)
	ids := make([]string, len(ranges))
	for line := range strings.Lines(string(out)) {
		var id string
		var number int
		if _, scanErr := fmt.Sscanf(line, "%s %d", &id, &number); scanErr == nil && 0 < number && number <= len(ids) {
			ids[number-1] = id
		}
	}
	return ids, err
}

// A Pair is two commits to merge.
type Pair [2]ID

// Conflicts returns, for each pair, the files that a merge could not resolve. It leaves nothing in the repository. It
// needs git 2.39, and fails with an older one.
func (r *Repo) Conflicts(ctx context.Context, pairs []Pair) ([][]string, error) {
	scratch, err := os.MkdirTemp("", "mision-objects-")
	if err != nil {
		return nil, wrapError("merge", err)
	}
	defer os.RemoveAll(scratch)
	var input []byte
	for _, pair := range pairs {
		input = fmt.Appendf(input, "%s %s\n", pair[0], pair[1])
	}
	out, err := gitCall{
		args:  []string{"merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"},
		stdin: input,
		env: []string{
			"GIT_OBJECT_DIRECTORY=" + scratch,
			`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + filepath.ToSlash(filepath.Join(r.commonDir, "objects")) + `"`,
		},
	}.run(ctx, r.Root)
	if err != nil {
		return nil, err
	}
	// Each merge gives its status, its tree and its files, and ends with an empty field.
	var conflicts [][]string
	for merge := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00\x00"), "\x00\x00") {
		fields := strings.Split(merge, "\x00")
		conflicts = append(conflicts, fields[min(2, len(fields)):])
	}
	if len(conflicts) != len(pairs) {
		return nil, wrapError("git merge-tree", fmt.Errorf("%d answers for %d merges", len(conflicts), len(pairs)))
	}
	return conflicts, nil
}

// DeleteRefs deletes refs in one transaction, each if it is still at the commit that it is given.
func (r *Repo) DeleteRefs(ctx context.Context, refs map[string]ID) error {
	input := []byte{}
	for name, id := range refs {
		input = fmt.Appendf(input, "delete %s %s\n", name, id)
	}
	_, err := gitCall{args: []string{"update-ref", "--stdin"}, stdin: input}.run(ctx, r.Root)
	return err
}
