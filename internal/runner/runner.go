package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"control-mision/internal/partner"
)

// A Job is one piece of work for a partner.
type Job struct {
	Partner *partner.Partner
	// Root is the workspace's top, from which a relative program path starts.
	Root string
	// Dir is the attempt's folder.
	Dir string
	// Scratch is a private folder outside Dir, for prompt and config files.
	Scratch        string
	System, Prompt string
	// Model, if set, overrides the partner's.
	Model    string
	MaxTurns int
	// Tools are the only ones to offer, by their names in an agent's runtime. Empty is the kind's usual set.
	Tools []string
	// ReadOnly forbids edits: for chat, answers, plans and reviews.
	ReadOnly bool
	// Env holds more variables, as NAME=value.
	Env []string
	// MCP is the argv of an MCP server to hand to a command line. It may be nil.
	MCP []string
	// Timeout bounds the whole run, and Silence the time with no output. Zero is no limit.
	Timeout, Silence time.Duration
	// MaxOutput bounds the bytes that the partner writes. Zero is DefaultMaxOutput.
	MaxOutput int
	// Log, if set, is told of the work as it goes.
	Log io.Writer
	// Started, if set, is given the id of the partner's process. A model server has none.
	Started func(pid int)
	Toolbox Toolbox
}

// DefaultMaxOutput is the limit on output of a job that sets none.
const DefaultMaxOutput = 32 << 20

// A Toolbox is what the built-in loop offers beside files. A nil member is not offered.
type Toolbox struct {
	// Checks are the names that Check takes.
	Checks  []string
	Check   func(ctx context.Context, name string) (output string, passed bool, err error)
	ReadDoc func(name, section string) (string, error)
	Send    func(to, text string) error
}

// Usage is what a run spent. Input counts cached tokens too.
type Usage struct {
	TokensIn, TokensOut int64
	CostUSD             float64
	// Known is false when the partner did not report all of it. The figures are then a lower bound.
	Known bool
}

// Outcome is what a partner says of its work.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Blocked  Outcome = "blocked"
	Rejected Outcome = "rejected"
)

// A Result is a partner's answer.
type Result struct {
	Text    string
	Outcome Outcome
	Model   string
	Usage   Usage
}

// Cause sorts failures by what can be done about them.
type Cause string

// The causes.
const (
	Missing  Cause = "missing"  // the program is not there
	Offline  Cause = "offline"  // the server does not answer, or fails
	Quota    Cause = "quota"    // rate limit, or no credit
	Auth     Cause = "auth"     // no login, or a refused key
	Model    Cause = "model"    // the server has no such model, or it takes no tools
	Overflow Cause = "overflow" // the prompt does not fit the context
	Limit    Cause = "limit"    // time, silence, output or turns
	Failed   Cause = "failed"
)

// A Failure is why a partner gave no result, with the remedy.
type Failure struct {
	Cause         Cause
	Message, Hint string

	err error
}

func (f *Failure) Error() string { return f.Message }

// Unwrap tells which limit it was: ErrTimeout, ErrSilent, ErrOutput or ErrTurns.
func (f *Failure) Unwrap() error { return f.err }

// ErrTurns means that the model had not finished when its turns ran out.
var ErrTurns = errors.New("it ran past its limit of turns")

// Run has a partner do a job. The error is a *Failure or, once ctx has ended, its cause.
// The result carries whatever usage is known even then.
func Run(ctx context.Context, job Job) (Result, error) {
	p := job.Partner
	if job.Model == "" {
		job.Model = p.Model
	}
	if job.MaxOutput <= 0 {
		job.MaxOutput = DefaultMaxOutput
	}
	if job.Log == nil {
		job.Log = io.Discard
	}
	var result Result
	var err error
	switch {
	case p.Kind == partner.Command:
		result, err = runCommand(ctx, job)
	default:
		return Result{}, &Failure{Cause: Failed, Message: fmt.Sprintf("a partner of kind %s is not run", p.Kind), Hint: "choose another partner"}
	}
	if result.Model == "" {
		result.Model = job.Model
	}
	if err != nil {
		return result, explain(ctx, p, err)
	}
	return result, nil
}

// explain turns any error into the kind that Run promises.
func explain(ctx context.Context, p *partner.Partner, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	for limit, hint := range map[error]string{
		ErrTimeout: "split the task, or raise timeouts.attempt in config.yaml",
		ErrSilent:  "if the partner is only slow, raise timeouts.silence in config.yaml",
		ErrOutput:  "look in the run's log for what it repeats",
		ErrTurns:   "split the task, or raise runtime.max_turns in the agent's SKILL.md",
	} {
		if errors.Is(err, limit) {
			return &Failure{Limit, fmt.Sprintf("%s was stopped: %v", p.Name, err), hint, err}
		}
	}
	return &Failure{Failed, fmt.Sprintf("%s failed: %v", p.Name, err), remedy(p, Failed), err}
}

// Probe reports whether a partner could work now. It is quick, and spends nothing.
func Probe(_ context.Context, p *partner.Partner, root string) error {
	return Installed(p, root)
}

func remedy(p *partner.Partner, _ Cause) string {
	return fmt.Sprintf(`read the run's log, then try "mision partner test %s"`, p.Name)
}
