package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/secret"
)

// Installed reports whether a partner's program exists, without running it. A kind with no program always passes.
func Installed(p *partner.Partner, root string) error {
	if !p.Kind.CommandLine() && p.Kind != partner.Command {
		return nil
	}
	_, err := program(p, root)
	return err
}

// program returns the start of a partner's argv, with an absolute path, since it runs in another folder.
func program(p *partner.Partner, root string) ([]string, error) {
	argv := slices.Clone(p.Command)
	hint := fmt.Sprintf(`install it, or correct "command" in %s`, fileOf(p))
	if len(argv) == 0 {
		argv = []string{string(p.Kind)}
		hint = fmt.Sprintf(`install it with "npm install -g %s", or give its path as "command" in %s`,
			commandLineOf(p.Kind).pkg, fileOf(p))
	}
	name, problem := filepath.FromSlash(argv[0]), i18n.Text("is not on PATH")
	if filepath.Base(name) != name {
		problem = "does not exist"
		home, _ := os.UserHomeDir()
		if rest, ok := strings.CutPrefix(argv[0], "~/"); ok && home != "" {
			name = filepath.Join(home, rest)
		} else if !filepath.IsAbs(name) {
			name, _ = filepath.Abs(filepath.Join(root, name))
		}
	}
	found, err := exec.LookPath(name)
	if err != nil {
		if errors.Is(err, fs.ErrPermission) {
			problem, hint = "is not executable", fmt.Sprintf(`run "chmod +x %s"`, name)
		}
		return nil, &Failure{
			Cause: Missing, Message: i18n.Textf("the program %q %s", argv[0], problem), Hint: hint, err: err,
		}
	}
	argv[0] = found
	return argv, nil
}

func fileOf(p *partner.Partner) string { return path.Join(partner.Dir, p.Name, partner.File) }

// everyProgram is what any program needs to find its files and tools. A final * stands for any ending.
var everyProgram = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE", "LC_*", "TMPDIR", "TMP", "TEMP", "XDG_*",
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA",
	"PROGRAMDATA", "PROGRAMFILES",
}

// environment is all that a partner's process sees: what every program needs, its own variables, and the job's.
func environment(job Job, own ...string) []string {
	handedOver := variables(slices.Concat(own, job.Partner.Env))
	secret.AddVariables(handedOver)
	var names []string
	for _, entry := range handedOver {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	ours := []string{"PWD=" + job.Dir, "NO_COLOR=1", secret.NamesVariable + "=" + strings.Join(names, " ")}
	return slices.Concat(variables(everyProgram), handedOver, ours, job.Env)
}

// variables lists the entries of the environment that some patterns name.
func variables(patterns []string) []string {
	return slices.DeleteFunc(process.Inherited(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, open := strings.CutSuffix(pattern, "*")
			return strings.EqualFold(name, pattern) || open && strings.HasPrefix(name, prefix)
		})
	})
}

// process is a job's program, with the job's limits.
func (job Job) process(argv, env []string, stdin string) process.Command {
	return process.Command{
		Argv: argv, Dir: job.Dir, Env: env, Stdin: []byte(stdin), Sandbox: job.Sandbox,
		Timeout: job.Timeout, Silence: job.Silence, MaxOutput: job.MaxOutput, Log: job.Log, Started: job.Started,
	}
}

// unstartable explains an error of process.Command.Run that came before the program ran, and is nil for any other.
func (job Job) unstartable(err error) error {
	if start, ok := errors.AsType[*fs.PathError](err); ok && start.Op == "fork/exec" {
		return &Failure{
			Cause: Missing, Message: i18n.Textf("the program of %s cannot be started: %v", job.Partner.Name, err), err: err,
			Hint: `if it is a script, check that its first line names an interpreter, as in "#!/bin/sh", ` +
				"and does not end in CRLF",
		}
	}
	return nil
}
