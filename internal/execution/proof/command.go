package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/store/secret"
)

// A Result is the outcome of the setup or of a check. A failed one can be returned as an error.
type Result struct {
	// Check is the check's name. It is empty for the setup.
	Check   string `json:"check,omitempty"`
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Output is an excerpt of what a command that failed wrote, and how it ended.
	Output string `json:"output,omitempty"`

	// signature identifies a failure, for FailsLike.
	signature []string
}

// Subject names what ran, as the start of a sentence.
func (r *Result) Subject() i18n.Text {
	if r.Check == "" {
		return i18n.Textf("The setup (%s)", r.Command)
	}
	return i18n.Textf("The check %s (%s)", r.Check, r.Command)
}

func (r *Result) Error() string { return r.Text().String() }

// Text implements i18n.Error.
func (r *Result) Text() i18n.Text { return i18n.Textf("%s failed:\n%s", r.Subject(), r.Output) }

// maxOutput is how much a command may write.
const maxOutput = 64 << 20

// RunCheck runs one check in a folder, without preparing the folder or caching the result. A check that fails is a
// Result; the error is set only if the context ends.
func (p *Prover) RunCheck(ctx context.Context, folder *workdir.Folder, check config.Check) (Result, error) {
	result := Result{Check: check.Name, Command: check.String()}
	p.Logf("%s", runlog.CommandStep(check.Name, result.Command))
	dir := filepath.Join(folder.Dir, filepath.FromSlash(check.Dir))
	program := process.Command{
		Argv: check.Run,
		Dir:  dir,
		Env: slices.Concat(
			environment(check.Env, folder.Sandboxed),
			p.Env,
			[]string{"PWD=" + dir, folderMark(folder.Dir)},
		),
		Sandbox:   folder.Sandbox(),
		Timeout:   p.Timeout,
		MaxOutput: maxOutput,
		Log:       p.Output,
	}
	if check.Timeout > 0 {
		program.Timeout = check.Timeout
	}
	out, err := program.Run(ctx)
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if err == nil {
		result.Passed = true
		return result, nil
	}
	if _, statErr := os.Stat(dir); statErr != nil {
		err = fmt.Errorf("the checkout has no folder %s", check.Dir)
	}
	output := document.WithoutColours(out.Tail(maxOutput))
	result.Output = strings.TrimSpace(excerpt(output) + "\n" + err.Error())
	result.signature = failureSignature(output, err, folder.Dir)
	return result, nil
}

// environment returns the variables for a check: mision's own environment, without the variables that look like
// secrets, unless the check names them. Checks run code that an agent wrote. A sandbox has its own allowlist, so it is
// given only those that are named.
func environment(named []string, sandboxed bool) []string {
	return slices.DeleteFunc(process.Inherited(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(named, name) {
			secret.AddVariables([]string{entry})
			return false
		}
		return sandboxed || looksSecret(strings.ToUpper(name))
	})
}

func looksSecret(name string) bool {
	has := func(word string) bool { return strings.Contains(name, word) }
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"}, has) ||
		strings.HasSuffix(name, "_KEY") ||
		name == "SSH_AUTH_SOCK"
}

// firstWord is the program that a shell script starts with, if that is plain to see.
var firstWord = regexp.MustCompile(`^\s*([\w./-]+)(?:\s+[^(\s]|\s*$)`)

// Program returns the program that a command starts, as a name to find on PATH or a path. It returns "" if only a shell
// could tell.
func Program(command config.Command) string {
	script, isScript := command.Script()
	if !isScript {
		return command.Run[0]
	}
	if match := firstWord.FindStringSubmatch(script); match != nil && !strings.Contains(script, "||") {
		return match[1]
	}
	return ""
}

// InCheckout reports whether a program is a path inside the checkout. Such a program may be missing only until an agent
// adds it.
func InCheckout(program string) bool {
	return strings.Contains(program, "/") && !filepath.IsAbs(program)
}

// Installed reports whether the program of a command could start in a folder. It runs nothing of the project's.
func Installed(ctx context.Context, command config.Command, dir string) bool {
	program := Program(command)
	if program == "" {
		return true
	}
	if InCheckout(program) {
		program = filepath.Join(dir, program)
	}
	if _, err := exec.LookPath(program); err == nil {
		return true
	}
	if _, isScript := command.Script(); !isScript {
		return false
	}
	// The word may be a shell builtin or keyword, such as "cd" or "if".
	err := exec.CommandContext(ctx, "sh", "-c", `command -v "$0"`, program).Run()
	_, unknown := errors.AsType[*exec.ExitError](err)
	return !unknown
}
