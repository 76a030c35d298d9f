package workdir

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/config"
)

// PrepareOptions say what Prepare puts in a folder.
type PrepareOptions struct {
	Target checkout.Target
	Setup  config.Setup
	Copies Copies
	// Run runs the setup's command in a folder.
	Run func(context.Context, *Folder) error
}

// Prepare makes the folder hold a commit, the copied files and what the setup makes, and nothing else. The setup runs
// only if what it depends on has changed, or if something has touched what it made.
// If the setup fails, the folder has the commit and the copied files, and the error is the one that Run gave.
func (f *Folder) Prepare(ctx context.Context, opts PrepareOptions) (err error) {
	if opts.Target.Tree == nil {
		opts.Target.Tree, err = f.Source.Tree(ctx, opts.Target.Commit)
		if err != nil {
			return err
		}
	}
	if err := f.removeSiblings(); err != nil {
		return err
	}
	key := opts.setupKey()
	if key != "" && f.Sandboxed {
		key += " sandboxed" // what it installs in the home folder is then elsewhere
	}
	if c := f.readSetupState(); key != "" && c.Setup == key {
		if err := f.fill(ctx, opts, c); err != nil {
			return err
		}
		changed := f.findChanged(c.Outputs)
		if changed == "" {
			return nil
		}
		if opts.Target.Log != nil {
			opts.Target.Log("the setup runs again, as it made %s and that has changed", changed)
		}
	}
	if err := f.fill(ctx, opts, setupState{}); err != nil || key == "" {
		return err
	}
	before, err := f.listFiles(nil)
	if err != nil {
		return err
	}
	if setupErr := opts.Run(ctx, f); setupErr != nil {
		if err := f.fill(ctx, opts, setupState{}); err != nil {
			return err
		}
		return setupErr
	}
	outputs, err := f.listFiles(before)
	if err != nil {
		return err
	}
	dropOwnBytecode(outputs)
	// Undo the setup's edits to tracked files. They would be taken for the agent's work, or be checked without being
	// committed.
	return f.fill(ctx, opts, setupState{Setup: key, Outputs: outputs})
}

// bytecodeFolder is where Python keeps the compiled form of the files beside it.
const bytecodeFolder = "__pycache__"

// dropOwnBytecode takes out of a setup's outputs the bytecode of the repository's own files, which a setup.py leaves when
// it imports them. It belongs to one commit, and Python rewrites it for the next, which is no reason to run the setup.
func dropOwnBytecode(outputs map[string]stamp) {
	for file := range outputs {
		cache := path.Dir(file)
		_, installed := outputs[path.Dir(cache)]
		if path.Base(cache) == bytecodeFolder && !installed {
			delete(outputs, file)
		}
	}
}

// setupKey hashes what the setup depends on: its command, and the files that "when" or the command names. It is empty
// if there is no command.
func (opts PrepareOptions) setupKey() string {
	if len(opts.Setup.Run) == 0 {
		return ""
	}
	words := strings.Fields(opts.Setup.String())
	matters := func(file string) bool {
		return len(opts.Setup.When) == 0 || opts.Setup.When.Match(file) || slices.Contains(words, file) ||
			slices.Contains(words, "./"+file)
	}
	inputs := fmt.Sprintf("%q %q %q %s", opts.Setup.Run, opts.Setup.Env, opts.Target.Tree.Select(matters),
		opts.Copies.Digest(matters))
	return fmt.Sprintf("%x", sha256.Sum256([]byte(inputs)))
}

// fill resets the folder to the commit, keeps the setup's outputs, and copies the user's files.
func (f *Folder) fill(ctx context.Context, opts PrepareOptions, c setupState) error {
	copies := slices.Concat(opts.Copies, f.Attachments).without(opts.Target.Tree)
	c.Copied = copies.paths()
	opts.Target.Keep = c.isOutput
	opts.Target.Exclude = slices.Clone(c.Copied)
	for file := range c.Outputs {
		if !c.isOutput(path.Dir(file)) {
			opts.Target.Exclude = append(opts.Target.Exclude, file)
		}
	}
	if err := f.Reset(ctx, opts.Target); err != nil {
		return err
	}
	if err := f.writeSetupState(c); err != nil {
		return err
	}
	return copies.writeTo(f.Dir)
}

// removeSiblings empties the folder above the checkout, where tools also look: for node_modules, or a go.work.
func (f *Folder) removeSiblings() error {
	parent := filepath.Dir(f.Dir)
	entries, _ := os.ReadDir(parent) // a new folder has none
	for _, entry := range entries {
		if sibling := filepath.Join(parent, entry.Name()); sibling != f.Dir {
			if err := checkout.RemoveAll(sibling); err != nil {
				return err
			}
		}
	}
	return nil
}

// listFiles stamps every file and folder that an earlier listing lacks. It does not enter the checkout's own repositories.
func (f *Folder) listFiles(earlier map[string]stamp) (map[string]stamp, error) {
	files := map[string]stamp{}
	err := fs.WalkDir(os.DirFS(f.Dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, old := earlier[file]
		if !old {
			files[file], err = stampOf(f.onDisk(file))
		}
		if entry.IsDir() && entry.Name() == ".git" && (old || earlier == nil) {
			return fs.SkipDir
		}
		return err
	})
	return files, err
}

// findChanged returns one of the files that are not as they were when they were stamped, or "".
func (f *Folder) findChanged(files map[string]stamp) string {
	for file, recorded := range files {
		if !recorded.matches(f.onDisk(file)) {
			return file
		}
	}
	return ""
}
