package gitrepo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Revision is a commit, with what it did to the paths that were asked for.
type Revision struct {
	ID      ID
	Parents []ID
	Author  Identity
	Time    time.Time
	Message string
	Files   []FileChange
}

// A FileChange is a file's blob in a commit, and in each parent. An id is empty where there is no file.
// A merge lists only the files that differ from all its parents.
type FileChange struct {
	Path   string
	Before []ID
	After  ID
}

// Log yields the commits that changed some paths, from a commit back, each before its parents.
// go-git's path filter takes minutes where git takes milliseconds.
func (r *Repo) Log(ctx context.Context, from ID, paths ...string) iter.Seq2[Revision, error] {
	return r.log(ctx, from, append([]string{"--raw", "-c", "--no-abbrev", string(from), "--"}, paths...))
}

// LogOf is Log for some commits that are no merges, in their order, with no walk.
func (r *Repo) LogOf(ctx context.Context, commits []ID, paths ...string) iter.Seq2[Revision, error] {
	args := []string{"--raw", "--no-abbrev", "--no-walk=unsorted"}
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	return r.log(ctx, commits[0], append(append(args, "--"), paths...))
}

// LogBranches is Log through both sides of every merge, also a side whose changes to the paths the merge left out.
func (r *Repo) LogBranches(ctx context.Context, from ID, paths ...string) iter.Seq2[Revision, error] {
	return r.log(ctx, from, append([]string{"--raw", "-c", "--no-abbrev", "--full-history", string(from), "--"}, paths...))
}

// LogAll is Log with every commit and every parent, also those that do not bear on the paths.
func (r *Repo) LogAll(ctx context.Context, from ID, paths ...string) iter.Seq2[Revision, error] {
	return r.log(ctx, from,
		append([]string{"--raw", "-c", "--no-abbrev", "--full-history", "--sparse", string(from), "--"}, paths...))
}

// CommonDominator finds the newest commit through which all the history of two others passes, and the commits of either
// that come after it. What was computed from one's log can then be updated to the other's by reading only those, across
// merges and rewrites. The dominator is empty if there is none.
func (r *Repo) CommonDominator(ctx context.Context, old, commit ID) (dominator ID, after map[ID]bool) {
	if old == "" || old == commit {
		return old, nil
	}
	ends, after := map[ID]bool{old: true, commit: true}, map[ID]bool{}
	for rev, err := range r.log(ctx, commit, []string{string(commit), string(old), "--"}) {
		if err == nil && len(ends) == 1 {
			return rev.ID, after
		}
		if err != nil || len(rev.Parents) == 0 { // the old one may have been pruned
			break
		}
		after[rev.ID] = true
		delete(ends, rev.ID)
		for _, parent := range rev.Parents {
			ends[parent] = true
		}
	}
	return "", nil
}

// Show returns one commit, with no files.
func (r *Repo) Show(ctx context.Context, commit ID) (Revision, error) {
	for rev, err := range r.log(ctx, commit, []string{"--no-walk", string(commit), "--"}) {
		return rev, err
	}
	return Revision{}, ErrUnknownRevision
}

// Grep yields the commits whose message has a line that matches an extended regular expression, in any case, with no
// files. Unlike Log, it finds empty commits too.
func (r *Repo) Grep(ctx context.Context, from ID, pattern string) iter.Seq2[Revision, error] {
	return r.log(ctx, from, []string{"--extended-regexp", "--regexp-ignore-case", "--grep=" + pattern, string(from), "--"})
}

// LogLong is Log for a walk that is read to its end. One git process picks the commits while another lists their files,
// which is several times quicker. It lists all the files of those commits, also the ones outside the paths.
func (r *Repo) LogLong(ctx context.Context, from ID, paths ...string) iter.Seq2[Revision, error] {
	return r.revisions(ctx, from,
		append([]string{"rev-list", "--date-order", string(from), "--"}, paths...),
		append([]string{"diff-tree", "--stdin", "--always", "--root", "-r", "--raw", "-c", "--no-abbrev"}, logFormat...))
}

// logFormat makes git print what readLog reads, whatever the user's settings.
var logFormat = []string{
	"--no-show-signature", "--no-notes", "--no-color", "--no-renames", "--no-relative",
	"--encoding=UTF-8", "-z", "--format=%x01%H %P%x00%an%x00%ae%x00%at%x00%B",
}

func (r *Repo) log(ctx context.Context, from ID, more []string) iter.Seq2[Revision, error] {
	args := []string{"-c", "log.showRoot=true", "-c", "log.follow=false", "log", "--date-order"}
	return r.revisions(ctx, from, slices.Concat(args, logFormat, more))
}

// revisions runs a pipeline of git commands, and yields the commits that the last one prints.
func (r *Repo) revisions(ctx context.Context, from ID, pipeline ...[]string) iter.Seq2[Revision, error] {
	return func(yield func(Revision, error) bool) {
		if from == "" {
			return
		}
		running, stop := context.WithCancel(ctx)
		defer stop()
		// The reader of one command may want only its first commits, and should not wait for a buffer to fill.
		env := []string{"GIT_LITERAL_PATHSPECS=1", "GIT_FLUSH=1"}
		if len(pipeline) > 1 {
			env[1] = "GIT_FLUSH=0"
		}
		out, wait, err := r.startPipeline(running, pipeline, env)
		if err != nil {
			yield(Revision{}, wrapError("git log", err))
			return
		}
		more := readLog(&fields{in: bufio.NewReaderSize(out, 64<<10)}, func(rev Revision) bool { return yield(rev, nil) })
		if !more {
			stop()
		}
		if err := wait(); more && err != nil {
			yield(Revision{}, cmp.Or(ctx.Err(), err))
		}
	}
}

// startPipeline starts git commands, each of which reads the output of the one before. It returns the last one's output.
func (r *Repo) startPipeline(
	ctx context.Context, pipeline [][]string, env []string,
) (out io.ReadCloser, wait func() error, err error) {
	last := len(pipeline) - 1
	cmd := gitCall{args: pipeline[last], env: env}.command(ctx, r.Root)
	waitForEarlier := func() error { return nil }
	if last > 0 {
		var in io.ReadCloser
		in, waitForEarlier, err = r.startPipeline(ctx, pipeline[:last], env)
		if err != nil {
			return nil, nil, err
		}
		defer in.Close() // or the earlier command would not notice that this one has ended
		cmd.Stdin = in
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err = cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	return out, func() error {
		err := cmd.Wait()
		if err != nil {
			err = &Error{Action: "git log", Output: strings.TrimSpace(stderr.String()), Err: err}
		}
		return cmp.Or(err, waitForEarlier())
	}, err
}

// fields reads git's output under -z.
type fields struct {
	in   *bufio.Reader
	done bool
}

func (f *fields) next() string {
	field, err := f.in.ReadString(0)
	f.done = f.done || err != nil
	return strings.TrimSuffix(field, "\x00")
}

func readLog(f *fields, yield func(Revision) bool) bool {
	var rev Revision
	for !f.done {
		field := strings.TrimLeft(f.next(), "\n")
		switch {
		case strings.HasPrefix(field, "\x01"):
			if rev.ID != "" && !yield(rev) {
				return false
			}
			id, parents, _ := strings.Cut(field[1:], " ")
			rev = Revision{ID: ID(id), Author: Identity{f.next(), f.next()}}
			for parent := range strings.FieldsSeq(parents) {
				rev.Parents = append(rev.Parents, ID(parent))
			}
			seconds, _ := strconv.ParseInt(f.next(), 10, 64) // a commit with a broken date sorts as 1970, as in git
			rev.Time, rev.Message = time.Unix(seconds, 0).UTC(), f.next()
		case strings.HasPrefix(field, ":"):
			entries := rawEntries(field)
			change := FileChange{Path: f.next()}
			for i, e := range entries {
				if !e.IsFile() {
					e.ID = ""
				}
				change.After = e.ID
				if i < len(entries)-1 {
					change.Before = append(change.Before, e.ID)
				}
			}
			rev.Files = append(rev.Files, change)
		}
	}
	return rev.ID == "" || yield(rev)
}

// rawEntries reads ":mode mode id id M", which in a merge has a colon, a mode and an id more for each further parent.
func rawEntries(line string) []Entry {
	words := strings.Fields(strings.TrimLeft(line, ":"))
	entries := make([]Entry, len(words)/2)
	for i := range entries {
		if id := words[len(entries)+i]; strings.Trim(id, "0") != "" {
			entries[i] = Entry{Mode(words[i]), ID(id)}
		}
	}
	return entries
}

// Staged lists what an index has that HEAD does not. With no file named, it is the work tree's own.
func (r *Repo) Staged(index string) ([]Difference, error) {
	head, err := r.Head()
	if err != nil {
		return nil, err
	}
	if head.Commit == "" {
		head.Commit = r.objects.hash(treeKind, nil)
	}
	out, err := gitCall{args: []string{
		"diff-index", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z", string(head.Commit), "--",
	},
		env: []string{"GIT_INDEX_FILE=" + cmp.Or(index, r.indexPath())}}.run(context.Background(), r.Root)
	var staged []Difference
	for f := (&fields{in: bufio.NewReader(bytes.NewReader(out))}); !f.done; {
		if entries := rawEntries(f.next()); len(entries) == 2 {
			staged = append(staged, Difference{f.next(), entries[0], entries[1]})
		}
	}
	return staged, err
}
