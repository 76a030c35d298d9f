// Package gitrepo is the only package that knows git. go-git reads and encodes
// objects; the git program owns the index, the refs and the config, because
// go-git ignores their locks and would lose a person's commits.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ID names an object, in hexadecimal. The empty ID names none.
type ID string

// Short is the form shown to people.
func (id ID) Short() string { return string(id[:min(len(id), 8)]) }

// A Repo is one work tree of a repository. It is safe for concurrent use.
type Repo struct {
	// Root is the top of the work tree.
	Root string
	// gitDir is this work tree's own; commonDir is shared with the others.
	gitDir, commonDir string

	objects *objectStore
	// recent is nil until CacheCommits is called.
	recent atomic.Pointer[commitCache]

	mu       sync.Mutex
	settings *settings

	// reserved is set while the index is locked ahead of a commit. The write lock guards it.
	reserved bool

	// fault lets tests fail or kill the process at a step of the commit path.
	fault func(step string) error
}

// ErrNotRepository means that a folder is not the top of a work tree.
var ErrNotRepository = errors.New("not a git repository")

// An Error is a failure of git or of the disk under it.
type Error struct {
	Action string
	// Output is what git or a hook said.
	Output string
	Err    error
}

func (e *Error) Error() string {
	if e.Output != "" {
		return fmt.Sprintf("%s: %s", e.Action, e.Output)
	}
	return fmt.Sprintf("%s: %v", e.Action, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func wrapError(action string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Action: action, Err: err}
}

// Open opens the work tree whose top is root. It starts no process.
func Open(root string) (*Repo, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, ErrNotRepository
	}
	r := &Repo{Root: root, gitDir: filepath.Join(root, ".git")}
	if target, ok := strings.CutPrefix(readLine(r.gitDir), "gitdir: "); ok {
		r.gitDir = resolve(root, target)
	}
	if !exists(filepath.Join(r.gitDir, "HEAD")) {
		return nil, ErrNotRepository
	}
	r.commonDir = resolve(r.gitDir, readLine(filepath.Join(r.gitDir, "commondir")))
	r.objects = newObjectStore(r)
	return r, nil
}

// OpenBare opens a repository that has no work tree, for reading. Root is then its own folder.
func OpenBare(dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil || !exists(filepath.Join(dir, "HEAD")) || !exists(filepath.Join(dir, "objects")) {
		return nil, ErrNotRepository
	}
	r := &Repo{Root: dir, gitDir: dir, commonDir: dir}
	r.objects = newObjectStore(r)
	return r, nil
}

// Bare reports whether there is no work tree.
func (r *Repo) Bare() bool { return r.Root == r.gitDir }

// Enclosing opens the work tree that holds a folder.
func Enclosing(dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	for ; ; dir = filepath.Dir(dir) {
		if r, err := Open(dir); err == nil || dir == filepath.Dir(dir) {
			return r, err
		}
	}
}

// Close ends the helper process, if one was started.
func (r *Repo) Close() { r.objects.close() }

// PrivateDir is for caches and locks: all in it can be deleted with no mission data lost.
func (r *Repo) PrivateDir() string { return filepath.Join(r.gitDir, "mision") }

// WatchDirs are the folders in which a file changes when HEAD or the index does.
func (r *Repo) WatchDirs() []string {
	dirs := []string{r.gitDir, filepath.Join(r.gitDir, "logs")}
	if head, err := r.Head(); err == nil && head.Branch != "" {
		dirs = append(dirs, filepath.Dir(filepath.Join(r.commonDir, "refs", "heads", head.Branch)))
	}
	return dirs
}

// Siblings lists the tops of the repository's other work trees.
func (r *Repo) Siblings() (roots []string) {
	if filepath.Base(r.commonDir) == ".git" {
		roots = append(roots, filepath.Dir(r.commonDir))
	}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees")) // none is the usual case
	for _, entry := range linked {
		dir := filepath.Join(r.commonDir, "worktrees", entry.Name())
		roots = append(roots, filepath.Dir(resolve(dir, readLine(filepath.Join(dir, "gitdir")))))
	}
	return slices.DeleteFunc(roots, func(root string) bool { return root == r.Root })
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// readLine returns "" for a file that cannot be read.
func readLine(path string) string {
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimRight(line, "\r")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// repositoryVariables are the variables by which git, when it runs a hook, would point our commands at another
// repository.
var repositoryVariables = []string{
	"GIT_DIR",
	"GIT_WORK_TREE",
	"GIT_INDEX_FILE",
	"GIT_COMMON_DIR",
	"GIT_PREFIX",
	"GIT_NAMESPACE",
}

func environment(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
	return append(append(env, "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"), extra...)
}

// A gitCall is one run of the git program.
type gitCall struct {
	args  []string
	stdin []byte
	env   []string
	// mayPrompt is set for a command that may ask for a passphrase on the terminal.
	mayPrompt bool
	// launcher, if set, is a program that starts git.
	launcher []string
}

func (c gitCall) command(ctx context.Context, dir string) *exec.Cmd {
	argv := append([]string{"git"}, c.args...)
	if c.launcher != nil {
		argv = slices.Concat(c.launcher, []string{"env"}, c.env, argv)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, environment(c.env...)
	cmd.WaitDelay = time.Second // a helper such as ssh may outlive a git that was stopped
	if !c.mayPrompt {
		detachFromTerminal(cmd)
	}
	return cmd
}

func (c gitCall) name() string {
	args := c.args
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return "git " + args[0]
}

func (c gitCall) run(ctx context.Context, dir string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := c.command(ctx, dir)
	cmd.Stderr = &stderr
	if c.stdin != nil {
		cmd.Stdin = bytes.NewReader(c.stdin)
	}
	out, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return out, &Error{Action: c.name(), Output: strings.TrimSpace(stderr.String()), Err: err}
	}
	return out, nil
}

// git runs a quick local command, and returns its output without the last line end.
func (r *Repo) git(args ...string) (string, error) {
	out, err := gitCall{args: args}.run(context.Background(), r.Root)
	return strings.TrimRight(string(out), "\r\n"), err
}
