//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

func inGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// killGroup ends every process of a group. There is usually none left.
func killGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }
