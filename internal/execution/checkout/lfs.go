package checkout

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/store/gitrepo"
)

// lfsStore is the folder in which Git LFS keeps the source's large files.
func (s Source) lfsStore(config gitConfig) string {
	dir := cmp.Or(config.all["lfs.storage"], "lfs")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.GitDir, dir)
	}
	return filepath.Join(dir, "objects")
}

// fillLFSPointers replaces Git LFS pointers with the files that the source already has. It is needed when the user's
// smudge filter has --skip, which leaves pointers.
func (c Checkout) fillLFSPointers(ctx context.Context, l layout, config gitConfig) error {
	if !strings.Contains(config.all["filter.lfs.smudge"], "--skip") || !exists(l.LFS) {
		return nil
	}
	_, err := c.git(l).Run(ctx, "lfs", "checkout")
	return err
}

// saveLargeFiles copies to the source's store the large files that were committed in the folder's own repository.
func (s *saver) saveLargeFiles(gitDir string) error {
	from := filepath.Join(gitDir, "lfs", "objects")
	if !exists(from) || s.layout.Sandboxed && !s.contains(from) {
		return nil
	}
	return filepath.WalkDir(from, func(object string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		to := filepath.Join(s.layout.LFS, relative(from, object))
		if exists(to) {
			return nil
		}
		return copyDurably(object, to)
	})
}

// copyDurably copies a file atomically, and syncs it to disk.
func copyDurably(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(to), ".draft-")
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, source)
	if err := errors.Join(err, temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return os.Rename(temp.Name(), to)
}

// PushLargeFiles sends to a remote the Git LFS files of a commit that it lacks. A push does that only through a hook,
// which a mirror does not have.
func (s Source) PushLargeFiles(ctx context.Context, remote string, commit gitrepo.ID) error {
	config, err := readGitConfig(ctx, s.git())
	if err != nil || config.all["filter.lfs.clean"] == "" || !exists(s.lfsStore(config)) {
		return err
	}
	_, err = s.git().Run(ctx, "lfs", "push", remote, string(commit))
	return err
}
