package cli

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
)

// become waits for the program, as Windows cannot replace a process. Ctrl-C reaches both, and is the program's to act on.
func become(program string, args, env []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
