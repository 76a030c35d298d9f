package app

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
)

// replaceProcess runs another program and exits with its code, as Windows cannot replace a process. Ctrl-C reaches
// both, and is left for the other to handle.
func replaceProcess(program string, args, env []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
