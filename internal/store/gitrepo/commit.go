package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Change gives a path new content, or an object that is already stored, or with neither removes it.
type Change struct {
	Path string
	Data []byte
	Entry
}

// A Commit is one commit to make.
type Commit struct {
	// Author is git's user if it is empty.
	Author  Identity
	Message string
	Changes []Change
	// Merged is a second parent.
	Merged ID
}

// A Batch is commits that land together or not at all.
type Batch struct {
	// Head is what was checked out when the files were read.
	Head    Head
	Time    time.Time
	Commits []Commit
	// Seen is the content that working files had when they were read, nil for
	// one that did not exist. Each is brought to its last change, unless it
	// has been saved since. Other working files are not touched.
	Seen map[string][]byte
}

// Commit lands a batch on the branch that is checked out, with its files and
// their index entries, and returns the commits' ids. The caller holds Lock.
// ErrMoved means that nothing was done because something else changed first.
func (r *Repo) Commit(ctx context.Context, b Batch) ([]ID, error) {
	bl, err := r.build(ctx, b.Head.Commit, b.Time, b.Commits)
	if err != nil {
		return nil, err
	}
	tx := &commitTx{
		repo: r, seen: b.Seen, content: bl.content, journal: journal{Branch: b.Head.Branch, Old: b.Head.Commit, New: bl.tip},
	}
	for _, file := range slices.Sorted(maps.Keys(bl.entries)) {
		tx.Entries = append(tx.Entries, indexEntry{file, bl.entries[file]})
	}
	subject, _, _ := strings.Cut(b.Commits[len(b.Commits)-1].Message, "\n")
	tx.Reason, tx.Committer = reasonPrefix+subject, bl.committer
	if err := tx.run(ctx); err != nil {
		return nil, err
	}
	bl.hooks.afterCommit(ctx)
	r.startMaintenance(bl.ids)
	return bl.ids, nil
}

// Build writes commits on top of another, and moves no branch. The caller holds Lock.
func (r *Repo) Build(ctx context.Context, parent ID, at time.Time, commits ...Commit) ([]ID, error) {
	bl, err := r.build(ctx, parent, at, commits)
	if err != nil {
		return nil, err
	}
	return bl.ids, nil
}

func (r *Repo) build(ctx context.Context, parent ID, at time.Time, commits []Commit) (*builder, error) {
	s, err := r.config()
	if err != nil {
		return nil, err
	}
	root, err := r.rootOf(parent)
	if err != nil {
		return nil, err
	}
	w := r.newObjectWriter()
	bl := &builder{
		repo: r, settings: s, time: at, writer: w, tip: parent,
		editor:  treeEditor{r, w, root, map[ID]tree{}},
		entries: map[string]Entry{}, content: map[string][]byte{},
	}
	bl.user, _ = r.identity("author")
	bl.committer, _ = r.identity("committer")
	bl.hooks, err = r.commitHooks()
	if err != nil {
		return nil, err
	}
	// Hooks and signing need each commit's objects on disk before the next.
	if len(commits) >= packFrom && !bl.hooks.any() && !s.enabled("commit.gpgsign") {
		w.pack = newPack()
	}
	for _, c := range commits {
		err = bl.add(ctx, c)
		if err != nil {
			break
		}
		bl.ids = append(bl.ids, bl.tip)
	}
	err = cmp.Or(err, w.flush())
	if err == nil {
		err = r.step("objects")
	}
	return bl, err
}

func (r *Repo) step(name string) error {
	if r.fault == nil {
		return nil
	}
	return wrapError(name, r.fault(name))
}

// A builder writes the objects of a batch. Nothing refers to them until it lands.
type builder struct {
	repo            *Repo
	settings        *settings
	hooks           commitHooks
	time            time.Time
	user, committer Identity
	writer          *objectWriter
	editor          treeEditor
	tip             ID
	ids             []ID
	// entries and content are the last state of each path.
	entries map[string]Entry
	content map[string][]byte
}

func (bl *builder) add(ctx context.Context, c Commit) error {
	files := map[string]*Entry{}
	for _, change := range c.Changes {
		if err := bl.store(&change); err != nil {
			return err
		}
		files[change.Path] = &change.Entry
	}
	if err := bl.editor.set(files); err != nil {
		return err
	}
	for file, e := range files {
		bl.entries[file] = *e
	}
	if c.Author == (Identity{}) {
		c.Author = bl.user
	}
	sign := bl.settings.enabled("commit.gpgsign")
	if sign || bl.hooks.any() {
		err := bl.writer.flush()
		if err == nil && c.Merged == "" { // as in git, these hooks are not for merges
			c.Message, err = bl.hooks.beforeCommit(ctx, bl.editor.root.ID, c.Message)
		}
		if err != nil {
			return err
		}
	}
	if sign {
		return bl.addSigned(ctx, c)
	}
	author := c.Author.clean().String() + " " + bl.date()
	committer := bl.committer.clean().String() + " " + bl.date()
	bl.tip = bl.writer.putCommit(commitObject{bl.editor.root.ID, bl.parents(c), c.Message}, author, committer)
	return nil
}

func (bl *builder) parents(c Commit) []ID {
	return slices.DeleteFunc([]ID{bl.tip, c.Merged}, func(id ID) bool { return id == "" })
}

func (bl *builder) date() string {
	return fmt.Sprintf("%d %s", bl.time.Unix(), bl.time.Format("-0700"))
}

func (bl *builder) store(change *Change) error {
	if change.Data != nil {
		converts, err := bl.repo.converts(change.Path, change.Data)
		if converts {
			change.ID, err = bl.repo.hashWithGit(change.Path, change.Data, "-w")
		} else {
			change.ID = bl.writer.put(blobKind, change.Data)
		}
		if err != nil {
			return err
		}
	}
	if change.Data != nil || change.ID == "" {
		bl.content[change.Path] = change.Data
	}
	return nil
}

// addSigned leaves the signature to git, which knows the key and its format.
func (bl *builder) addSigned(ctx context.Context, c Commit) error {
	args := []string{"-c", "core.fsync=loose-object", "commit-tree", "-S", string(bl.editor.root.ID)}
	for _, parent := range bl.parents(c) {
		args = append(args, "-p", string(parent))
	}
	env := append(c.Author.env("AUTHOR"), bl.committer.env("COMMITTER")...)
	env = append(env, "GIT_AUTHOR_DATE=@"+bl.date(), "GIT_COMMITTER_DATE=@"+bl.date())
	out, err := gitCall{args: args, stdin: []byte(c.Message), env: env, mayPrompt: true}.run(ctx, bl.repo.Root)
	bl.tip = ID(bytes.TrimSpace(out))
	return err
}

// clean drops what would end a field of a commit's header.
func (i Identity) clean() Identity {
	drop := func(s, fallback string) string {
		s = strings.TrimSpace(strings.Map(func(r rune) rune {
			if r < ' ' || r == 0x7f || r == '<' || r == '>' {
				return -1
			}
			return r
		}, s))
		if s == "" {
			return fallback
		}
		return s
	}
	return Identity{drop(i.Name, "unknown"), drop(i.Email, "unknown@localhost")}
}

func (i Identity) String() string { return i.Name + " <" + i.Email + ">" }

func (i Identity) env(role string) []string {
	i = i.clean()
	return []string{"GIT_" + role + "_NAME=" + i.Name, "GIT_" + role + "_EMAIL=" + i.Email}
}

// startMaintenance lets git pack the loose objects, about once in 64 commits. git
// decides whether it is due, and then works in the background.
func (r *Repo) startMaintenance(ids []ID) {
	if slices.ContainsFunc(ids, func(id ID) bool { return id < "04" }) {
		r.CollectGarbage()
	}
	if slices.ContainsFunc(ids, func(id ID) bool { return id >= "ff" }) {
		r.writeCommitGraph()
	}
}

// CollectGarbage runs "git gc --auto", which packs the repository in the background if that is due.
func (r *Repo) CollectGarbage() {
	args := []string{"gc", "--auto", "--quiet"}
	// Before 2.41, git leaves unreachable objects loose, and stops packing by itself once there are too many of them.
	if s, err := r.config(); err == nil && s.values["gc.cruftpacks"] == "" {
		args = append([]string{"-c", "gc.cruftPacks=true"}, args...)
	}
	_ = gitCall{args: args}.command(context.Background(), r.Root).Run() // "doctor" reports a repository that needs packing
}

// writeCommitGraph adds the new commits to git's commit-graph, in the background. With
// the paths that each one changed, the log of a mission skips all the others.
func (r *Repo) writeCommitGraph() {
	if s, err := r.config(); err != nil || s.values["gc.auto"] == "0" {
		return
	}
	cmd := gitCall{
		args: []string{"commit-graph", "write", "--reachable", "--split", "--changed-paths", "--no-progress"},
	}.command(context.Background(), r.Root)
	if err := cmd.Start(); err == nil {
		go cmd.Wait() //nolint:errcheck // without the graph, a log is only slower
	}
}
