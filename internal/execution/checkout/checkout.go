// Package checkout puts a commit in a folder, and saves to the repository all that someone then made there.
//
// A folder has two git directories. The one in it, ".git", is for the agent and the project's own tools. It borrows the
// source's objects, is made anew by every Reset, and may be left in any state. The other is mision's, beside the
// folder. Like a linked work tree's, it has an index of its own and shares the source's objects and config, so that
// Git LFS, partial clones and excludes work as they do for the user. The source does not list it as a work tree.
package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"control-mision/internal/store/gitrepo"
)

// A Checkout is a reusable folder: Reset puts a commit in it, and Save reads back what was changed.
type Checkout struct {
	Source Source
	// Dir has the files. Private has mision's git directory for them, and the layout.
	Dir, Private string
	// Author is the identity of the commits made here.
	Author gitrepo.Identity
	// Sandboxed says that programs in the folder run in a sandbox. Nothing there may then hold a credential, and nothing
	// that they leave may run outside one.
	Sandboxed bool
}

// A Target says what Reset puts in a folder.
type Target struct {
	Commit gitrepo.ID
	// Tree is the commit's listing. It is read if it is nil.
	Tree Tree
	// Branch is checked out in the folder's own repository. With none, its HEAD is detached.
	Branch string
	// Base, if set, is one more branch there, at BaseCommit.
	Base       string
	BaseCommit gitrepo.ID
	// Sparse lets the folder follow the user's sparse checkout, with the files of Include added.
	Sparse  bool
	Include []string
	// Keep reports whether an untracked file or folder stays. If it is nil, all are removed. It is called from several
	// goroutines.
	Keep func(file string) bool
	// Exclude are untracked paths that the folder's own repository is to ignore.
	Exclude []string
	// Log, if set, gets a line for each submodule that could not be checked out.
	Log func(format string, args ...any)

	// origin is a submodule's address, from which its repository may fetch.
	origin string
}

// A layout records how Reset filled a folder. It is kept on disk, because Save may run after a crash.
type layout struct {
	Commit gitrepo.ID `json:"commit"`
	// Conversion is a key made of all that decides which files are written and how: the sparse patterns, the attributes,
	// autocrlf and Git LFS. When it changes, every file is written again.
	Conversion string `json:"conversion"`
	Sparse     bool   `json:"sparse,omitempty"`
	// Filters are the settings that turn the source's own filters off.
	Filters []string `json:"filters,omitempty"`
	// LFS is where the source keeps its large files.
	LFS        string      `json:"lfs"`
	Submodules []submodule `json:"submodules,omitempty"`
	Sandboxed  bool        `json:"sandboxed,omitempty"`
}

func (c Checkout) gitDir() string     { return filepath.Join(c.Private, "git") }
func (c Checkout) layoutPath() string { return filepath.Join(c.Private, "layout.json") }

// path is where a file of the commit is on disk.
func (c Checkout) path(file string) string { return filepath.Join(c.Dir, filepath.FromSlash(file)) }

func (c Checkout) readLayout() (l layout, err error) {
	data, err := os.ReadFile(c.layoutPath())
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	return l, err
}

// IsSparse reports whether the last Reset left some of the commit's files out.
func (c Checkout) IsSparse() bool {
	l, err := c.readLayout()
	return err == nil && l.Sparse
}

// git runs commands on the folder through mision's own git directory.
func (c Checkout) git(l layout) gitrepo.Program {
	git := c.Source.git()
	git.Dir = c.Dir
	git.Env = slices.Concat(git.Env, c.Author.Env(), []string{"GIT_DIR=" + c.gitDir(), "GIT_WORK_TREE=" + c.Dir})
	git.Config = slices.Concat(git.Config, l.Filters, []string{
		// The user's speed settings could hide a change, so they are turned off.
		"core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false", "core.untrackedCache=false",
		// The folder's own repository gets a copy of the index, which must stand alone.
		"core.splitIndex=false", "index.sparse=false",
		fmt.Sprint("core.sparseCheckout=", l.Sparse), "core.sparseCheckoutCone=false",
		"core.safecrlf=false", "core.logAllRefUpdates=false", "rerere.enabled=false",
	})
	return git
}

// Reset makes the folder hold a commit and nothing else, whatever was done in it before. It writes only what differs.
func (c Checkout) Reset(ctx context.Context, target Target) error {
	used := exists(c.Private)
	err := c.reset(ctx, target)
	if err == nil || !used || ctx.Err() != nil {
		return err
	}
	// The folder's old state may be the cause, such as an index whose objects were since pruned. Start afresh.
	if err := errors.Join(RemoveAll(c.Dir), RemoveAll(c.Private)); err != nil {
		return err
	}
	return c.reset(ctx, target)
}

func (c Checkout) reset(ctx context.Context, target Target) (err error) {
	if target.Tree == nil {
		target.Tree, err = c.Source.Tree(ctx, target.Commit)
		if err != nil {
			return err
		}
	}
	config, err := readGitConfig(ctx, c.Source.git())
	if err != nil {
		return err
	}
	sparse := ""
	if target.Sparse {
		sparse = c.Source.sparsePatterns(ctx, config)
	}
	if sparse != "" {
		sparse += "\n" + literalPatterns(target.Include)
	}
	isAttributes := func(file string) bool { return path.Base(file) == ".gitattributes" }
	l := layout{
		Commit: target.Commit,
		Conversion: fmt.Sprint(
			sparse,
			target.Tree.Select(isAttributes),
			config.all["core.autocrlf"],
			config.all["filter.lfs.smudge"],
		),
		Sparse:  sparse != "",
		Filters: config.withoutLocalFilters(),
		LFS:     c.Source.lfsStore(config),
	}
	if c.Sandboxed {
		l.Sandboxed = true
		l.Filters = config.withoutDrivers()
		l.Conversion += " sandboxed"
	}
	if err := c.writeFiles(ctx, target, l, sparse); err != nil {
		return err
	}
	if err := c.fillLFSPointers(ctx, l, config); err != nil {
		return err
	}
	l.Submodules, err = c.resetSubmodules(ctx, target, config)
	if err != nil {
		return err
	}
	if err := c.makeRepository(ctx, target, l, config, sparse); err != nil {
		return err
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return writeText(c.layoutPath(), string(data))
}

// writeFiles removes what does not belong in the folder, and has git write what differs from the commit.
func (c Checkout) writeFiles(ctx context.Context, target Target, l layout, sparse string) error {
	last, err := c.readLayout()
	if err != nil || last.Conversion != l.Conversion {
		// Start from an empty folder, because git does not rewrite an unchanged file when its attributes change.
		if err := errors.Join(RemoveAll(c.gitDir()), c.removeUntracked(Tree{}, target.Keep)); err != nil {
			return err
		}
	}
	// Remove the layout first, so that a crash does not leave one that is wrong.
	if err := os.RemoveAll(c.layoutPath()); err != nil {
		return err
	}
	if err := errors.Join(c.removeUntracked(target.Tree, target.Keep), c.makeGitDir(target.Commit, sparse)); err != nil {
		return err
	}
	// Unlike "read-tree --reset", this looks for changed files on several threads.
	_, err = c.git(l).Run(ctx, "checkout", "--quiet", "--force", "--detach", string(target.Commit), "--")
	return err
}

// makeGitDir writes mision's git directory, as gitrepository-layout(5) describes that of a linked work tree.
func (c Checkout) makeGitDir(head gitrepo.ID, sparse string) error {
	dir := c.gitDir()
	return errors.Join(
		writeText(filepath.Join(dir, "commondir"), c.Source.GitDir+"\n"),
		writeText(filepath.Join(dir, "HEAD"), string(head)+"\n"),
		writeText(filepath.Join(dir, "info", "sparse-checkout"), sparse),
		// A source that has its refs in a reftable looks for this directory's own there.
		os.MkdirAll(filepath.Join(dir, "reftable"), 0o777),
		// A process that was killed may have left these.
		os.RemoveAll(filepath.Join(dir, "index.lock")),
		os.RemoveAll(filepath.Join(dir, "MERGE_HEAD")),
	)
}
