//go:build unix

package app

import "syscall"

// replaceProcess runs another program in this process. That keeps its id, which a service manager follows.
func replaceProcess(program string, args, env []string) error {
	return syscall.Exec(program, append([]string{program}, args...), env)
}
