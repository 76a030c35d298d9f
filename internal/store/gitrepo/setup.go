package gitrepo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Init makes a repository in a folder. Its branch is main, unless git's config names another.
func Init(dir string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, wrapError("make the folder", err)
	}
	args := []string{"init", "--quiet"}
	if _, err := (gitCall{args: []string{"config", "init.defaultBranch"}}).run(context.Background(), dir); err != nil {
		args = append(args, "--initial-branch=main")
	}
	if _, err := (gitCall{args: args}).run(context.Background(), dir); err != nil {
		return nil, err
	}
	return Open(dir)
}

// ValidBranch reports whether git takes a name for a branch.
func (r *Repo) ValidBranch(name string) bool {
	_, err := r.git("check-ref-format", branchPrefix+name)
	return err == nil && !strings.HasPrefix(name, "-") && name != "HEAD"
}

// Tracks reports whether the index has a file at or under a path.
func (r *Repo) Tracks(path string) bool {
	out, err := r.git("ls-files", "--", ":(literal)"+path)
	return err == nil && out != ""
}

// AddWorktree checks a branch out in another folder. A branch that exists
// neither here nor on a remote starts with a history of its own.
func (r *Repo) AddWorktree(dir, branch string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	known, err := r.git("for-each-ref", "--count=1", branchPrefix+branch, "refs/remotes/*/"+branch)
	if err != nil {
		return nil, err
	}
	if known != "" {
		_, err = r.git("worktree", "add", "--quiet", dir, branch)
	} else {
		err = r.addOrphan(dir, branch)
	}
	if err != nil {
		return nil, err
	}
	if inside, err := filepath.Rel(r.Root, dir); err == nil && filepath.IsLocal(inside) {
		if err := r.Exclude("/" + filepath.ToSlash(inside) + "/"); err != nil {
			return nil, err
		}
	}
	return Open(dir)
}

// addOrphan goes through a commit that nothing keeps, as "worktree add --orphan" needs git 2.42.
func (r *Repo) addOrphan(dir, branch string) error {
	w := r.newObjectWriter()
	const who = "mision <mision@localhost> 0 +0000"
	scaffold := w.putCommit(commitObject{tree: w.put(treeKind, nil), message: "Empty\n"}, who, who)
	if err := w.flush(); err != nil {
		return err
	}
	if _, err := r.git("worktree", "add", "--quiet", "--detach", "--no-checkout", dir, string(scaffold)); err != nil {
		return err
	}
	_, err := gitCall{args: []string{"symbolic-ref", "HEAD", branchPrefix + branch}}.run(context.Background(), dir)
	return err
}

// Exclude keeps a path out of "git status" with no change to a tracked file.
func (r *Repo) Exclude(pattern string) error {
	return r.setInfoLine("exclude", pattern, true)
}

// setInfoLine adds a line to one of the repository's own lists, or removes it.
func (r *Repo) setInfoLine(name, line string, present bool) error {
	file := filepath.Join(r.commonDir, "info", name)
	old, _ := os.ReadFile(file) // there may be none
	text := strings.ReplaceAll("\n"+string(old), "\n"+line+"\n", "\n")[1:]
	if present && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if present {
		text += line + "\n"
	}
	err := os.MkdirAll(filepath.Dir(file), 0o777)
	if err == nil {
		err = os.WriteFile(file, []byte(text), 0o666)
	}
	return wrapError("write "+file, err)
}

// SetMergeDriver has git merge the files that match a pattern with a command. With no command, it no longer does.
func (r *Repo) SetMergeDriver(name, pattern, command string) error {
	key := "merge." + name + ".driver"
	if command == "" {
		_, _ = r.git("config", "--remove-section", "merge."+name) // it may not be there
	} else if _, err := r.git("config", key, command); err != nil {
		return err
	}
	return r.setInfoLine("attributes", pattern+" merge="+name, command != "")
}

// MinimumVersion is the first git with transactions in "update-ref" that answer as they go.
var MinimumVersion = [2]int{2, 34}

// Version returns the git program's major and minor version.
func Version() (version [2]int, err error) {
	out, err := gitCall{args: []string{"version"}}.run(context.Background(), "")
	if err == nil {
		_, err = fmt.Sscanf(string(out), "git version %d.%d", &version[0], &version[1])
	}
	return version, err
}

// LooseObjects counts the objects that are not packed yet.
func (r *Repo) LooseObjects() (n int, err error) {
	out, err := r.git("count-objects")
	if err == nil {
		_, err = fmt.Sscanf(out, "%d", &n)
	}
	return n, err
}
