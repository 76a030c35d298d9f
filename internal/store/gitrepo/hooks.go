package gitrepo

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// inHook is set for the hooks of our own commits, which run while the write lock is held.
const inHook = "MISION_COMMIT"

const hookTimeout = 5 * time.Minute

// commitHooks are the repository's own hooks. They see and may refuse our
// commits as they would "git commit -- file": with an index of that commit alone.
type commitHooks struct {
	repo  *Repo
	paths map[string]string
}

func (r *Repo) commitHooks() (commitHooks, error) {
	dir, err := r.HooksDir()
	h := commitHooks{r, map[string]string{}}
	for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows") {
			h.paths[name] = path
		}
	}
	return h, err
}

func (h commitHooks) any() bool {
	return h.paths["pre-commit"]+h.paths["prepare-commit-msg"]+h.paths["commit-msg"] != ""
}

// beforeCommit returns the message as the hooks left it.
func (h commitHooks) beforeCommit(ctx context.Context, root ID, message string) (string, error) {
	if !h.any() {
		return message, nil
	}
	index := filepath.Join(h.repo.PrivateDir(), "hook-index")
	file := filepath.Join(h.repo.PrivateDir(), "COMMIT_EDITMSG")
	env := []string{"GIT_INDEX_FILE=" + index, "GIT_EDITOR=:"}
	for _, left := range []string{index, index + ".lock"} {
		if err := remove(left); err != nil {
			return "", wrapError("prepare the commit hooks", err)
		}
	}
	if _, err := (gitCall{args: []string{"-c", "core.splitIndex=false", "read-tree", string(root)}, env: env}).run(ctx,
		h.repo.Root); err != nil {
		return "", err
	}
	if err := os.WriteFile(file, []byte(message), 0o666); err != nil {
		return "", wrapError("prepare the commit hooks", err)
	}
	for _, hook := range [][]string{{"pre-commit"}, {"prepare-commit-msg", file, "message"}, {"commit-msg", file}} {
		if err := h.run(ctx, env, hook[0], hook[1:]...); err != nil {
			return "", err
		}
	}
	edited, err := os.ReadFile(file)
	return string(edited), wrapError("read the commit message", err)
}

func (h commitHooks) afterCommit(ctx context.Context) {
	_ = h.run(ctx, nil, "post-commit") // git ignores its outcome too
}

func (h commitHooks) run(ctx context.Context, env []string, name string, args ...string) error {
	if h.paths[name] == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	// As in git, the shell also runs a script that has no "#!" line.
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$0" "$@"`, filepath.ToSlash(h.paths[name])}, args...)...)
	cmd.Dir = h.repo.Root
	cmd.Env = environment(append(env, inHook+"=1")...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		return &Error{
			Action: "the repository's " + name + " hook refused the commit", Output: strings.TrimSpace(string(out)), Err: err,
		}
	}
	return nil
}
