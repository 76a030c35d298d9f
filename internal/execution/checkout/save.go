package checkout

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// SaveOptions say how a folder is saved.
type SaveOptions struct {
	// Message is the message of the commit that holds the uncommitted changes.
	Message string
	// AsideRefs is the prefix of the refs that keep what cannot go in that commit's history.
	AsideRefs string
	// Secrets are files that no saved commit may have.
	Secrets []string
	// Generated, if set, reports whether a file is the output of a tool, which is saved only if it was added to git.
	Generated func(file string) bool
}

// Saved is the result of Save.
type Saved struct {
	// Commit has the folder's files, on top of the commits made there. With no change, it is the one that was checked out.
	// No ref points at it yet.
	Commit gitrepo.ID
	Aside  []Aside
}

// An Aside is work that could not go in the saved commit, such as a stash, and the place where it is kept.
type Aside struct {
	What i18n.Text `json:"what"`
	// Ref keeps it, in the repository Repo or, if that is empty, in the source.
	Ref    string     `json:"ref,omitempty"`
	Repo   string     `json:"repo,omitempty"`
	Commit gitrepo.ID `json:"commit,omitempty"`
	// Path is set instead for what git could not take. The folder must then be left as it is.
	Path string `json:"path,omitempty"`
}

// Where returns the ref or path at which a person finds the work.
func (a Aside) Where() string {
	switch {
	case a.Path != "":
		return a.Path
	case a.Repo != "":
		return a.Ref + " (" + a.Repo + ")"
	}
	return a.Ref
}

// SetAside keeps a commit under a ref.
func (s Source) SetAside(ctx context.Context, what i18n.Text, ref string, commit gitrepo.ID) (Aside, error) {
	_, err := s.git().Run(ctx, "update-ref", ref, string(commit))
	return Aside{What: what, Ref: ref, Commit: commit}, err
}

// A saver holds the state of one call of Save.
type saver struct {
	Checkout
	layout  layout
	options SaveOptions
	// launcher confines git while it reads the repositories that a sandbox could write. It is nil for other folders.
	launcher []string
	// agentRepo runs commands in the folder's own repository. It is nil if that was deleted.
	agentRepo *gitrepo.Program
	// nestedRepos are the folders whose files are not the repository's own: added work trees, and new submodules.
	nestedRepos map[string]bool
	aside       []Aside
}

// leaveInFolder records work that git cannot save, and that exists only in the folder.
func (s *saver) leaveInFolder(what i18n.Text, file string) {
	s.aside = append(s.aside, Aside{What: what, Path: s.path(file)})
}

// Save copies to the source all that was made in the folder since its Reset, but for the files that git ignores.
// It changes no file there. If it fails, the folder is the only copy.
func (c Checkout) Save(ctx context.Context, options SaveOptions) (Saved, error) {
	l, err := c.readLayout()
	if err != nil {
		return Saved{}, err
	}
	s := &saver{Checkout: c, layout: l, options: options, nestedRepos: map[string]bool{}}
	if l.Sandboxed {
		if err := s.confine(); err != nil {
			return Saved{}, err
		}
	}
	if exists(c.path(".git")) {
		s.agentRepo = new(s.repositoryIn(c.Dir))
	}
	var group errgroup.Group
	var tracked trackedFiles
	group.Go(func() (err error) {
		tracked, err = s.readTracked(ctx)
		return err
	})
	head, sides, err := s.fetchCommits(ctx)
	if err := cmp.Or(err, group.Wait()); err != nil {
		return Saved{}, err
	}
	tree, err := s.stage(ctx, tracked)
	if err != nil {
		return Saved{}, err
	}
	commit, err := s.commit(ctx, cmp.Or(head, l.Commit), tree)
	if err != nil {
		return Saved{}, err
	}
	for i, side := range sides {
		if s.Source.hasContentOf(ctx, commit, side.commit) {
			continue
		}
		aside, err := s.Source.SetAside(ctx, side.what, fmt.Sprint(options.AsideRefs, "/", i+1), side.commit)
		if err != nil {
			return Saved{}, err
		}
		s.aside = append(s.aside, aside)
	}
	return Saved{commit, s.aside}, nil
}

// Ignored lists what the folder has that git ignores, and Save therefore leaves out. A whole folder is one entry.
func (c Checkout) Ignored(ctx context.Context) ([]string, error) {
	l, err := c.readLayout()
	if err != nil {
		return nil, err
	}
	return c.git(l).List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory",
		"--no-empty-directory")
}

// commit makes a commit of a tree. It returns the parent instead if that has the same tree.
func (s *saver) commit(ctx context.Context, parent, tree gitrepo.ID) (gitrepo.ID, error) {
	before, err := s.Source.TreeID(ctx, parent)
	if err != nil || before == tree {
		return parent, err
	}
	commit, err := s.git(s.layout).RunWithInput(ctx, s.options.Message+"\n", "commit-tree", "-p",
		string(parent), string(tree))
	return gitrepo.ID(commit), err
}
