//go:build unix

package cli

import "syscall"

// become keeps the process's id, which a service manager follows.
func become(program string, args, env []string) error {
	return syscall.Exec(program, append([]string{program}, args...), env)
}
