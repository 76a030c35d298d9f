package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/partner"
)

// A commandLine is how one maker's agent is started and understood.
type commandLine struct {
	// pkg is its npm package, and login the remedy for having none.
	pkg, login string
	// variables hold its login and its endpoint.
	variables []string
	prepare   func(*launch) error
	// event reads a line of stdout, and reports whether it counts as output.
	event func(*session, []byte) (keep bool)
	// complaint, if set, reads a line of stderr.
	complaint func(*session, string)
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
	default:
		return commandLine{}
	}
}

// mcpName is what a command line calls the job's MCP server.
const mcpName = "mision"

// A launch is a command line's invocation, as it is put together.
type launch struct {
	Job
	args, env []string
	stdin     string
	// undo, if set, runs when the process has ended.
	undo func()
}

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

// file saves what is too long or too private for an argument.
func (l *launch) file(name, content string) (string, error) {
	path, err := filepath.Abs(filepath.Join(l.Scratch, name))
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// variableNames are those of the job, which its MCP server needs too.
func (l *launch) variableNames() []string {
	names := []string{"XDG_CONFIG_HOME"}
	for _, entry := range l.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// mcpSettings names the job's MCP server, in the form that claude and gemini share.
func (l *launch) mcpSettings() string {
	type server struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	return encode(map[string]map[string]server{"mcpServers": {mcpName: {l.MCP[0], l.MCP[1:]}}})
}

// encode writes JSON. Its strings and lists of strings are TOML as well.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is only given what can be encoded
	return strings.TrimSpace(text.String())
}

// A session is what a command line has told of its run so far.
type session struct {
	job Job
	Result
	// replied is set once the model has said anything, and finished once the run has ended well.
	replied, finished bool
	turns, retries    int
	// busy counts the tools that are running.
	busy int
	// failure is its own last word on an error, and stop a reason not to wait for that.
	failure, stop error
	// status and warning are what it told of an error before its last word.
	status  int
	warning string
}

// heard notes that the model has answered.
func (s *session) heard() { s.replied, s.retries = true, 0 }

func (s *session) say(text string) {
	s.heard()
	s.Text = text
	s.job.note("", text)
}

// use notes a tool's call. Those that overlap are one turn, which is counted here for programs with no limit of their own.
func (s *session) use(tool, input string) {
	s.heard()
	s.job.noteTool(tool, input)
	s.busy++
	if s.busy == 1 {
		s.turn()
	}
}

func (s *session) used() { s.busy = max(0, s.busy-1) }

func (s *session) turn() {
	s.turns++
	if s.job.MaxTurns > 0 && s.turns > s.job.MaxTurns {
		s.stop = fmt.Errorf("%w, %d", ErrTurns, s.job.MaxTurns)
	}
}

func (s *session) fail(status int, said string) {
	s.job.note("! ", said)
	s.failure = fail(s.job.Partner, s.job.Model, causeOf(status, said), document.Shorten(said, maxQuoted))
}

// retry notes a failed request that the program will make again. Left alone it would go on for minutes,
// while another partner could be working. Work that has begun is worth a longer wait.
func (s *session) retry(status int, said string) {
	s.job.note("! ", said)
	patience := 3
	if s.replied {
		patience = 6
	}
	s.retries++
	if s.retries >= patience {
		if cause := causeOf(status, said); cause != Failed {
			s.stop = fail(s.job.Partner, s.job.Model, cause, document.Shorten(said, maxQuoted))
		}
	}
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
	l := &launch{Job: job, env: environment(job, line.variables...), stdin: job.Prompt}
	if strings.HasPrefix(strings.TrimSpace(l.stdin), "/") {
		l.stdin = "> " + l.stdin // or it would be one of the program's own commands
	}
	err = os.MkdirAll(job.Scratch, 0o700)
	if err == nil {
		err = line.prepare(l)
	}
	if l.undo != nil {
		defer l.undo()
	}
	if err != nil {
		return unspent, err
	}
	s := &session{job: job}
	process := job.process(slices.Concat(argv, l.args, job.Partner.Args), l.env, l.stdin)
	process.Log = nil // the log gets what the events mean
	process.Watch = func(text []byte, stderr bool) (bool, error) {
		keep := true
		switch {
		case !stderr && json.Valid(text):
			keep = line.event(s, text)
		case stderr && line.complaint != nil:
			line.complaint(s, string(text))
		default:
			job.note("! ", string(text))
		}
		return keep, s.stop
	}
	out, err := process.Run(ctx)
	if failure := job.unstartable(err); failure != nil {
		return unspent, failure
	}
	return s.end(out, err)
}

// end trusts the events over the exit status: these programs can fail and still exit with 0.
func (s *session) end(out Output, err error) (Result, error) {
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && !exited:
		s.Usage.Known = false // a request may have been under way
	case s.failure != nil:
		err = s.failure
	case exited || !s.finished:
		said := Output{Stderr: out.Stderr}.Tail(maxQuoted)
		cause := Failed
		if !s.replied { // later, stderr may hold anything
			cause = causeOf(0, said)
		}
		err = fail(s.job.Partner, s.job.Model, cause,
			fmt.Sprintf("%v\n%s", cmp.Or(err, errors.New("it ended without a result")), said))
	}
	return settle(s.Result, s.replied, err)
}

// settle finishes the result of a model, whose word counts for the outcome but not for what it spent.
func settle(result Result, replied bool, err error) (Result, error) {
	if result.Usage.TokensIn+result.Usage.TokensOut == 0 {
		failure, _ := errors.AsType[*Failure](err)
		result.Usage.Known = !replied && failure != nil && failure.Cause != Failed
	}
	if err != nil {
		return result, err
	}
	said, err := conclude(result.Text)
	result.Text, result.Outcome = said.Text, said.Outcome
	return result, err
}
