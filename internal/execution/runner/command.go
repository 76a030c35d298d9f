package runner

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"control-mision/internal/execution/process"
)

// runCommand gives a program the whole prompt on stdin, and takes its stdout as the result.
func runCommand(ctx context.Context, job Job) (Result, error) {
	argv, err := program(job.Partner, job.Root)
	if err != nil {
		return unspent, err
	}
	env := environment(job)
	if job.Model != "" {
		env = append(env, "MISION_MODEL="+job.Model)
	}
	if job.ReadOnly {
		env = append(env, "MISION_READ_ONLY=1")
	}
	prompt := strings.TrimSpace(job.System+"\n\n"+job.Prompt) + "\n"
	out, err := job.process(append(argv, job.Partner.Args...), env, prompt).Run(ctx)
	if failure := job.unstartable(err); failure != nil {
		return unspent, failure
	}
	result, malformed := conclude(string(out.Stdout))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said := process.Output{Stdout: []byte(result.Text), Stderr: out.Stderr}
		return result, fmt.Errorf("%w\n%s", exit, said.Tail(maxQuoted))
	}
	if err != nil {
		result.Usage.Known = false // the line that it last wrote was not its last
		return result, err
	}
	return result, malformed
}
