//go:build unix

package runner

import (
	"os/exec"
	"syscall"
)

func inGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// KillGroup ends every process of a group. There is usually none left.
func KillGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }
