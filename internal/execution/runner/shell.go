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

	"github.com/mattn/go-shellwords"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
)

// commandTimeout bounds one command of the built-in loop, so that a server started by mistake does not use up the run.
const commandTimeout = 10 * time.Minute

// A shell runs the built-in loop's commands in the job's folder.
type shell struct {
	job Job
	// allowed are the starts of the commands that runAllowed takes.
	allowed [][]string
}

// runScript gives a command to sh.
func (s shell) runScript(ctx context.Context, a arguments) (string, error) {
	return s.run(ctx, []string{"sh", "-c", a["command"]})
}

// runAllowed runs one of the allowed commands. No shell reads the model's words.
func (s shell) runAllowed(ctx context.Context, a arguments) (string, error) {
	line := strings.TrimSpace(a["command"])
	// A configured command may be a script, which is allowed only as it is written.
	if i := slices.Index(s.allowedLines(), line); i >= 0 {
		return s.run(ctx, s.allowed[i])
	}
	parser := &shellwords.Parser{}
	argv, err := parser.Parse(line)
	if err != nil || parser.Position >= 0 {
		return "", errors.New("there is no shell: give one command, with no pipe, redirection or open quote")
	}
	if !startsWithAny(argv, s.allowed) {
		return "", fmt.Errorf("that command is not allowed; start with one of: %s", strings.Join(s.allowedLines(), ", "))
	}
	if argv[0] == "git" && startsWithAny(argv, alwaysAllowed) {
		if err := checkGitArguments(argv[2:]); err != nil {
			return "", err
		}
	}
	return s.run(ctx, argv)
}

func startsWithAny(argv []string, starts [][]string) bool {
	return slices.ContainsFunc(starts, func(start []string) bool {
		return len(start) > 0 && len(argv) >= len(start) && slices.Equal(argv[:len(start)], start)
	})
}

func (s shell) allowedLines() (lines []string) {
	for _, argv := range s.allowed {
		lines = append(lines, config.Command{Run: argv}.String())
	}
	return lines
}

// readingOption matches the options of git's reading commands that name no file. Others, such as --output and
// --no-index, would write or read outside the folder.
var readingOption = document.Pattern(
	`^(--|-[psw]|-[nU]?\d*|-L[\d,+]*|--(stat|shortstat|numstat|name-only|name-status|` +
		`oneline|patch|cached|staged|short|porcelain|follow|all|graph|others|exclude-standard)|` +
		`--(format|pretty|since|until|author|grep|max-count|unified)=.*)$`,
)

func checkGitArguments(args []string) error {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") && !readingOption().MatchString(arg) {
			return fmt.Errorf("git's option %s is not allowed; --stat, --name-only, --oneline and -p are",
				document.Quote(arg))
		}
		if path := filepath.Clean(arg); filepath.IsAbs(path) || strings.Split(filepath.ToSlash(path), "/")[0] == ".." {
			return fmt.Errorf("%s is outside the project", document.Quote(arg))
		}
	}
	return nil
}

// run returns a command's output and how it ended. A command that fails is a result, and not an error.
func (s shell) run(ctx context.Context, argv []string) (string, error) {
	env := environment(s.job)
	process := s.job.process(slices.Concat([]string{lookPathIn(env, argv[0])}, argv[1:]), env, "")
	process.Timeout, process.Silence, process.Log = commandTimeout, 0, nil
	output, err := process.Run(ctx)
	text := output.Tail(process.MaxOutput)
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
