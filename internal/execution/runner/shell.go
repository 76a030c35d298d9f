package runner

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commandTimeout bounds one command of the built-in loop, so that a server started by mistake does not use up the run.
const commandTimeout = 10 * time.Minute

// A shell runs the built-in loop's commands in the job's folder.
type shell struct {
	job   Job
	grant grant
}

// runScript gives a command to sh.
func (s shell) runScript(ctx context.Context, a arguments) (string, error) {
	return s.run(ctx, []string{"sh", "-c", a["command"]})
}

// runAllowed runs one of the allowed commands. No shell reads the model's words.
func (s shell) runAllowed(ctx context.Context, a arguments) (string, error) {
	line := strings.TrimSpace(a["command"])
	allowed := s.grant.commandLines()
	// A configured command may be a script, which is allowed only as it is written.
	if i := slices.Index(allowed, line); i >= 0 {
		return s.run(ctx, s.grant.commands[i])
	}
	commands, plain := simpleCommands(line)
	if !plain || len(commands) != 1 {
		return "", errors.New("there is no shell: give one command, with no pipe, variable, redirection or open quote")
	}
	if !s.job.permitsCommand(s.grant, commands[0]) {
		return "", fmt.Errorf("that command is not allowed; keep to the project's files, and start with one of: %s",
			strings.Join(allowed, ", "))
	}
	return s.run(ctx, commands[0])
}

// run returns a command's output and how it ended. A command that fails is a result, and not an error.
func (s shell) run(ctx context.Context, argv []string) (string, error) {
	env := environment(s.job)
	command := s.job.process(slices.Concat([]string{lookPathIn(env, argv[0])}, argv[1:]), env, "")
	command.Timeout, command.Silence, command.Log = commandTimeout, 0, nil
	output, err := command.Run(ctx)
	text := output.Tail(command.MaxOutput)
	if err != nil {
		text += fmt.Sprintf("\n(%v)", err)
	}
	return strings.TrimSpace(text), nil
}

// lookPathIn finds a program on the PATH of an environment, which a job extends. With no match, it returns the name.
func lookPathIn(env []string, name string) string {
	var dirs []string
	for _, entry := range env {
		if list, ok := strings.CutPrefix(entry, "PATH="); ok {
			dirs = filepath.SplitList(list)
		}
	}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) || filepath.Base(name) != name {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found
		}
	}
	return name
}
