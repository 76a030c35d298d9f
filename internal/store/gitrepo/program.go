package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A Program runs git in a folder that is not the workspace, such as an agent's checkout. It runs no hook, starts no
// maintenance and signs nothing, whatever the repository's config says.
type Program struct {
	Dir string
	// Env has more variables, and Config more settings, as NAME=value.
	Env, Config []string
	// Launcher, if set, is the start of the argv that runs git, such as a sandbox's. It may clear the environment.
	Launcher []string
}

var unattended = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "commit.gpgsign=false", "gc.auto=0", "maintenance.auto=false",
	"submodule.recurse=false",
}

// Run returns git's output without the last line end.
func (p Program) Run(ctx context.Context, args ...string) (string, error) {
	return p.RunWithInput(ctx, "", args...)
}

// RunWithInput is Run with a text on standard input.
func (p Program) RunWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var settings []string
	for _, setting := range slices.Concat(unattended, p.Config) {
		settings = append(settings, "-c", setting)
	}
	git := gitCall{args: append(settings, args...), env: append([]string{"LC_ALL=C"}, p.Env...), stdin: []byte(input)}
	git.launcher = p.Launcher
	out, err := git.run(ctx, p.Dir)
	if failure, ok := errors.AsType[*Error](err); ok && failure.Output == "" {
		failure.Output = strings.TrimSpace(string(out))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// List is Run for a command whose output is records that end in NUL, as with -z.
func (p Program) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := p.Run(ctx, args...)
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(record string) bool { return record == "" }), err
}

// Env is the variables that make someone the author and the committer.
func (i Identity) Env() []string { return slices.Concat(i.env("AUTHOR"), i.env("COMMITTER")) }

// CommonDir is the git directory that all the repository's work trees share.
func (r *Repo) CommonDir() string { return r.commonDir }

// GitDir is this work tree's own git directory.
func (r *Repo) GitDir() string { return r.gitDir }

// ConfigEntry returns the lines of a config file that give a key a value.
func ConfigEntry(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ")
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section, name = fmt.Sprintf(`%s "%s"`, section, quote.Replace(name[:dot])), name[dot+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, name, quote.Replace(value))
}
