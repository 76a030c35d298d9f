package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/rules/partner"
)

// A commandLine is how one maker's agent is started and understood.
type commandLine struct {
	// pkg is its npm package, and login the remedy for having none.
	pkg, login string
	// variables hold its login and its endpoint.
	variables []string
	// transcript is set for a program that reports the usage of the whole conversation.
	transcript *transcriptFormat
	prepare    func(*launch) error
	// drive makes what follows one run.
	drive func(*session, *launch) driver
}

// A driver follows one run of a program. Only event is required.
type driver struct {
	// event reads a line of JSON on stdout, and complaint a line of stderr. They are called with the session locked,
	// and report whether the line counts as output.
	event     func(line []byte) (keep bool)
	complaint func(line string) (keep bool)
	// converse writes to the program, in place of the launch's stdin. See process.Command.Converse.
	converse func(ctx context.Context, stdin io.Writer)
	// finish is called when the process has ended.
	finish func(context.Context)
}

// commandLineOf returns the zero value for any other kind.
func commandLineOf(kind partner.Kind) commandLine {
	switch kind {
	case partner.Claude:
		return claude()
	case partner.Codex:
		return codex()
	case partner.Gemini:
		return gemini()
	case partner.OpenCode:
		return opencode()
	case partner.ACP:
		return anyACP()
	default:
		return commandLine{}
	}
}

// mcpName is what a command line calls the job's MCP server.
const mcpName = "mision"

// A launch is a command line's invocation, as it is put together.
type launch struct {
	Job
	program, args, env []string
	// subcommand comes after the partner's own arguments, which are those of the command before it.
	subcommand []string
	stdin      string
}

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

func (l *launch) argv() []string {
	return slices.Concat(l.program, l.args, l.Partner.Args, l.subcommand)
}

// file saves what is too long or too private for an argument.
func (l *launch) file(name, content string) (string, error) {
	path := filepath.Join(l.Scratch, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// reportsDir is where a program may write files for mision to read.
func (job Job) reportsDir() string { return filepath.Join(job.Scratch, "reports") }

// variableNames are those of the job, which its MCP server needs too.
func (l *launch) variableNames() []string {
	names := []string{"XDG_CONFIG_HOME"}
	for _, entry := range l.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// variable is the value that the program gets for a name.
func (l *launch) variable(name string) string {
	for _, entry := range slices.Backward(l.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// putSystemInPrompt is for a program that takes no system prompt. A conversation that goes on has it already.
func (l *launch) putSystemInPrompt() {
	if l.resumes() == "" {
		l.stdin = strings.TrimSpace(l.System + "\n\n" + l.Prompt)
	}
}

// encode writes JSON. Its strings and lists of strings are TOML as well.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is only given what can be encoded
	return strings.TrimSpace(text.String())
}

func runCommandLine(ctx context.Context, job Job) (Result, error) {
	line := commandLineOf(job.Partner.Kind)
	argv, err := program(job.Partner, job.Root)
	if err != nil {
		return unspent, err
	}
	if job.Scratch == "" {
		job.Scratch, err = os.MkdirTemp("", "mision-run-")
		if err != nil {
			return unspent, err
		}
		defer os.RemoveAll(job.Scratch)
	}
	job.Scratch, err = filepath.Abs(job.Scratch) // the program runs in another folder
	if err != nil {
		return unspent, err
	}
	// The reports of an earlier job with this scratch folder must not count again.
	if err := errors.Join(os.RemoveAll(job.reportsDir()), os.MkdirAll(job.reportsDir(), 0o700)); err != nil {
		return unspent, err
	}
	if job.Sandbox != nil {
		// The other scratch files are read-only there, since this process writes to their names again.
		box := *job.Sandbox
		box.Read = slices.Concat(box.Read, []string{job.Scratch})
		box.Write = slices.Concat(box.Write, []string{job.reportsDir()})
		job.Sandbox = &box
	}
	l := &launch{Job: job, program: argv, env: environment(job, line.variables...), stdin: job.Prompt}
	if err := line.prepare(l); err != nil {
		return unspent, err
	}
	line.transcript.begin(l)
	defer line.transcript.end(l)
	if strings.IndexAny(strings.TrimSpace(l.stdin), "/$") == 0 {
		l.stdin = "> " + l.stdin // or it would be one of the program's own commands
	}
	s := &session{job: job}
	d := line.drive(s, l)
	command := job.process(l.argv(), l.env, l.stdin)
	command.Log = nil // the log gets what the events mean
	command.Converse, command.Busy = d.converse, s.isBusy
	command.Watch = func(text []byte, stderr bool) (keep bool, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case !stderr && json.Valid(text):
			keep = d.event(text)
		case stderr && d.complaint != nil:
			keep = d.complaint(string(text))
		default:
			keep = s.complain(string(text))
		}
		return keep, s.stop
	}
	out, err := command.Run(ctx)
	if failure := job.unstartable(err); failure != nil {
		return unspent, failure
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.finish != nil {
		d.finish(ctx)
	}
	return s.end(out, err)
}

// settle finishes the result of a model, whose word counts for the outcome but not for what it spent.
func settle(result Result, err error) (Result, error) {
	if result.Usage.TokensIn+result.Usage.TokensOut == 0 {
		failure, _ := errors.AsType[*Failure](err)
		result.Usage.Known = !result.replied && failure != nil && failure.Cause != Failed
	}
	if err != nil {
		return result, err
	}
	said, err := conclude(result.Text)
	result.Text, result.Outcome = said.Text, said.Outcome
	return result, err
}
