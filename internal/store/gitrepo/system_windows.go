package gitrepo

import (
	"io/fs"
	"os/exec"
	"syscall"
)

// detachFromTerminal keeps a Ctrl-C in the console from reaching git: we decide when it may stop.
func detachFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// syncDir has nothing to do, as NTFS journals its folders.
func syncDir(string) error { return nil }

// inherit has nothing to do, as a new file takes its folder's permissions.
func inherit(string, fs.FileInfo, fs.FileMode) {}
