package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// GitHooks says where to install git's hooks, and from what.
type GitHooks struct {
	Dir string
	// Templates are the program's own copies: a pull must not change what git runs.
	Templates fs.FS
	// Program is the path to use when "mision" is not on PATH.
	Program string
}

const (
	blockStart = "# >>> mision hooks install\n"
	blockEnd   = "# <<< mision\n"
	// keptSuffix ends the name of a hook that ours runs after itself, since a block cannot go inside it.
	keptSuffix   = ".before-mision"
	driverName   = "mision"
	driverFiles  = workspace.MissionsDir + "/**/[Mm]is*n.md"
	ownFirstLine = "#!/bin/sh\n"
)

// Install adds the hooks and the merge driver, or in a bare repository the server's hook. Hooks that are there go on running.
func (h GitHooks) Install() ([]string, error) { return h.apply(true) }

// Uninstall leaves the hooks as they were before Install.
func (h GitHooks) Uninstall() ([]string, error) { return h.apply(false) }

func (h GitHooks) repository() (*gitrepo.Repo, []string, error) {
	if repo, err := gitrepo.OpenBare(h.Dir); err == nil {
		return repo, []string{"pre-receive"}, nil
	}
	ws, err := workspace.Find(h.Dir)
	if err != nil {
		return nil, nil, err
	}
	return ws.Repo, []string{"pre-commit", "post-merge"}, nil
}

func (h GitHooks) apply(install bool) (files []string, err error) {
	repo, names, err := h.repository()
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	dir, err := repo.HooksDir()
	if err != nil {
		return nil, err
	}
	if dir == filepath.Join(repo.Root, "hooks") && !repo.Bare() {
		return nil, mission.Refuse("unset core.hooksPath, so that a pull cannot change what git runs",
			"core.hooksPath is the workspace's own hooks folder")
	}
	files = []string{}
	program := fmt.Sprintf("$(command -v mision || echo %s)", document.ShellWord(filepath.ToSlash(h.Program)))
	for _, name := range names {
		file := filepath.Join(dir, name)
		removed, err := removeBlock(file)
		if err == nil && install {
			err = h.addBlock(file, program)
		}
		if err != nil {
			return nil, err
		}
		if install || removed {
			files = append(files, file)
		}
	}
	if repo.Bare() {
		return files, nil
	}
	driver := ""
	if install {
		driver = `"` + strings.ReplaceAll(program, "%", "%%") + `" merge-file %O %A %B`
	}
	return files, repo.SetMergeDriver(driverName, driverFiles, driver)
}

func (h GitHooks) addBlock(file, program string) error {
	name := filepath.Base(file)
	script, err := fs.ReadFile(h.Templates, "hooks/"+name)
	if err != nil {
		return err
	}
	_, body, _ := strings.Cut(string(script), "\n")
	block := fmt.Sprintf("(\nMISION=%s\n%s) || exit $?\n", program, body)
	old, err := os.ReadFile(file)
	info, statErr := os.Lstat(file)
	first, rest, _ := bytes.Cut(old, []byte("\n"))
	isShell := regexp.MustCompile(`^#!.*[/ ](ba|da|z)?sh( -\w+)?$`).Match(first)
	switch {
	case errors.Is(statErr, fs.ErrNotExist):
		first = []byte(strings.TrimSpace(ownFirstLine))
	case err == nil && isShell && info.Mode().IsRegular() && info.Mode()&0o100 != 0 && name != "pre-receive":
	default:
		if err := os.Rename(file, file+keptSuffix); err != nil {
			return err
		}
		first, rest = []byte(strings.TrimSpace(ownFirstLine)), nil
		// Both hooks need what git writes to the standard input.
		feed := ""
		if name == "pre-receive" {
			block = "input=$(cat)\nprintf '%s\\n' \"$input\" | " + block
			feed = `printf '%s\n' "$input" | `
		}
		block += fmt.Sprintf("if [ -x \"$0%s\" ]; then %s\"$0%[1]s\" \"$@\"; fi\n", keptSuffix, feed)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, fmt.Appendf(nil, "%s\n%s%s%s%s", first, blockStart, block, blockEnd, rest), 0o777)
}

func removeBlock(file string) (removed bool, err error) {
	data, _ := os.ReadFile(file) // with no hook there is no block
	before, rest, found := strings.Cut(string(data), blockStart)
	_, after, closed := strings.Cut(rest, blockEnd)
	if !found || !closed {
		return false, nil
	}
	if before+after != ownFirstLine {
		return true, os.WriteFile(file, []byte(before+after), 0o777)
	}
	if err := os.Rename(file+keptSuffix, file); !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	return true, os.Remove(file)
}
