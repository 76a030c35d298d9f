package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A project is one task's folder. It has the code in "code", the workspace in "missions", and a log of every command.
type project struct {
	dir, program string
}

// settings give each task one attempt, and protect the test, as a user who trusts the check would.
const settings = `format: 1
branch: missions
language: en
retries: 0
sandbox: auto
timeouts: {attempt: 15m}
protected: [test.py]
checks:
  tests: {run: [python3, -B, test.py], types: [codigo]}
`

// contextTokens is small, so that the model is quick on a processor.
const contextTokens = 8192

func newProject(ctx context.Context, o options, t task) (project, error) {
	dir, err := filepath.Abs(filepath.Join(o.dir, t.name()))
	if err != nil {
		return project{}, err
	}
	p := project{dir: dir, program: o.mision}
	if err := p.commitCode(ctx, t.files()); err != nil {
		return p, err
	}
	if _, err := p.mision(ctx, "init", "--branch", "missions", p.path("missions")); err != nil {
		return p, err
	}
	err = errors.Join(
		p.write("missions/control-mision/config.yaml", settings),
		p.write("missions/control-mision/partners/model/partner.yaml", fmt.Sprintf(
			"kind: %q\nenabled: true\ntier: local\nurl: %q\nmodel: %q\ncontext_tokens: %d\n",
			o.kind, o.url, o.model, contextTokens)))
	if err != nil {
		return p, err
	}
	if _, err := p.mision(ctx, "reconcile"); err != nil {
		return p, err
	}
	_, err = p.mision(ctx, "trust", "--yes")
	return p, err
}

// commitCode makes the code's repository, with one commit of some files.
func (p project) commitCode(ctx context.Context, files map[string]string) error {
	err := p.write(".gitconfig", "[user]\nname = eval\nemail = eval@example.com\n")
	for name, content := range files {
		err = errors.Join(err, p.write("code/"+name, content))
	}
	if err != nil {
		return err
	}
	for _, args := range []string{"init --initial-branch=main", "add --all", "commit --message=Start"} {
		if _, err := p.run(ctx, "code", "", "git", strings.Fields(args)...); err != nil {
			return err
		}
	}
	return nil
}

func (p project) path(file string) string { return filepath.Join(p.dir, filepath.FromSlash(file)) }

func (p project) write(file, content string) error {
	if err := os.MkdirAll(filepath.Dir(p.path(file)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(p.path(file), []byte(content), 0o644)
}

// run runs a program in one of the project's folders, with the project as its home, and returns its stdout.
func (p project) run(ctx context.Context, folder, stdin, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = p.path(folder)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if log, openErr := os.OpenFile(p.path("log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); openErr == nil {
		_, _ = fmt.Fprintf(log, "$ %s %q\n%s%s", program, args, &stdout, &stderr)
		_ = log.Close()
	}
	if err != nil {
		err = fmt.Errorf("%s (%s %s: %w)", strings.TrimSpace(stderr.String()), filepath.Base(program), args[0], err)
	}
	return stdout.String(), err
}

func (p project) mision(ctx context.Context, args ...string) (string, error) {
	return p.run(ctx, "code", "", p.program, args...)
}

// misionJSON runs a command with --json, and decodes what it prints.
func misionJSON[T any](ctx context.Context, p project, args ...string) (T, error) {
	var value T
	output, err := p.mision(ctx, append(args, "--json")...)
	if err != nil {
		return value, err
	}
	return value, json.Unmarshal([]byte(output), &value)
}
