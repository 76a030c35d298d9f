//go:build unix

package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// detachFromTerminal keeps a Ctrl-C in the terminal from reaching git: we decide when it may stop.
// It has no terminal to ask on, and when it is stopped it gets the chance to remove its locks.
func detachFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOTSUP) {
		err = nil // the file system has nothing to sync
	}
	return errors.Join(err, f.Close())
}

// inherit gives a file a mode and, when root runs us in someone's repository, their ownership.
// Neither is needed to go on, and some file systems have neither.
func inherit(path string, model fs.FileInfo, mode fs.FileMode) {
	if owner, ok := model.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 && owner.Uid != 0 {
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}
	_ = os.Chmod(path, mode)
}
