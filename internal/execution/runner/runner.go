// Package runner has a partner of any kind do a job, and reads its answer and its usage.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/store/secret"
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
	Model string
	// MaxTurns bounds the rounds of tool calls. Zero is no limit for a command line, and DefaultTurns for a server.
	MaxTurns int
	// Tools are those of an agent's runtime. A list that names no file tool adds to the default ones, which read and
	// edit files. Mision's own are always offered.
	Tools []string
	// ReadOnly forbids edits: for chat, answers, plans and reviews.
	ReadOnly bool
	// Research adds the web to the default tools.
	Research bool
	// Sandbox, if set, confines the job's programs. The default tools then include the shell, and a program's own
	// refusals and sandbox are turned off where they would stop ordinary work.
	Sandbox *sandbox.Sandbox
	// Commands are what an agent program may run even without the shell, such as the setup and the checks. Each is the
	// start of an argv. It may always run mision, and the git commands that only read.
	Commands [][]string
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
	// Question, if set, is what the job answers. The built-in loop adds the files that it names to the prompt, since a
	// small model guesses rather than read them.
	Question string
	// Format, if set, is the JSON that the answer should be. Only a model server can be held to it.
	Format *Format
	// Conversation, if set, is continued and kept. With none, the job starts afresh, and is not kept where that is a choice.
	Conversation *Conversation
}

// A Format describes an answer in JSON.
type Format struct {
	Schema json.RawMessage
	// Check returns what to tell a model whose answer cannot be used, and "" for one that can.
	Check func(answer string) string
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

// Usage is what a run spent. It is stored as JSON.
type Usage struct {
	TokensIn, TokensOut int64
	// TokensCached is the part of TokensIn that was read from the provider's cache.
	TokensCached int64 `json:",omitempty"`
	CostUSD      float64
	// Known is false when the partner did not report all of it. The figures are then a lower bound.
	Known bool
}

// Add counts the figures of one more request. It leaves Known as it is.
func (u *Usage) Add(more Usage) {
	u.TokensIn += more.TokensIn
	u.TokensOut += more.TokensOut
	u.TokensCached += more.TokensCached
	u.CostUSD += more.CostUSD
}

// minus returns what was spent since some earlier totals.
func (u Usage) minus(earlier Usage) Usage {
	u.TokensIn = max(0, u.TokensIn-earlier.TokensIn)
	u.TokensOut = max(0, u.TokensOut-earlier.TokensOut)
	u.TokensCached = max(0, u.TokensCached-earlier.TokensCached)
	u.CostUSD = max(0, u.CostUSD-earlier.CostUSD)
	return u
}

// Outcome is what a partner says of its work.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Blocked  Outcome = "blocked"
	Rejected Outcome = "rejected"
)

// A Result is a partner's answer. Beside an error it has no outcome.
type Result struct {
	Text    string
	Outcome Outcome
	Model   string
	Usage   Usage
	// Sandbox names the job's sandbox, if it had one.
	Sandbox string
	// Continued is set if the job went on from an earlier one's conversation.
	Continued bool

	// replied is set once the model has said anything.
	replied bool
}

// Run has a partner do a job. The error is a *Failure or, once ctx has ended, its cause.
// The result carries whatever usage is known even then.
func Run(ctx context.Context, job Job) (Result, error) {
	p := job.Partner
	job.Model = cmp.Or(job.Model, p.Model)
	if job.MaxOutput <= 0 {
		job.MaxOutput = DefaultMaxOutput
	}
	if job.Log == nil {
		job.Log = io.Discard
	}
	var run func(context.Context, Job) (Result, error)
	switch {
	case p.Kind == partner.Command:
		run = runCommand
	case p.Kind.CommandLine():
		run = runCommandLine
	case p.Kind.Server():
		run = runLoop
	default:
		return unspent, &Failure{
			Cause: Failed, Message: i18n.Textf("%s is of kind %s, which works on its own", p.Name, p.Kind),
			Hint: "choose another partner",
		}
	}
	if tokens := tokensIn(len(job.System) + len(job.Prompt)); p.ContextTokens > 0 && tokens > p.ContextTokens {
		return unspent, overflow(p, tokens)
	}
	start := time.Now()
	result, err := converse(ctx, job, run)
	if job.Sandbox != nil {
		result.Sandbox = sandbox.Name
	}
	// A server is no process, and a command line may give its answer in pieces that are each a part of a secret.
	result.Text, result.Model = secret.Mask(result.Text), cmp.Or(result.Model, job.Model)
	if err == nil {
		return result, nil
	}
	result.Outcome = ""
	if !job.ReadOnly && !p.Kind.Server() {
		Sweep(job.Dir, start)
	}
	return result, explain(ctx, p, err)
}

// unspent is the result of a job that never reached a model.
var unspent = Result{Usage: Usage{Known: true}}

// tokensIn guesses on the high side, as code and Spanish take more tokens than English prose.
func tokensIn(bytes int) int { return bytes / bytesPerToken }

const bytesPerToken = 3

// PromptRoom is how many bytes a job's System and Prompt may hold together and still leave room to work. Zero is no limit.
func PromptRoom(p *partner.Partner) int {
	if p.Kind.Server() {
		return p.ContextTokens * bytesPerToken / 3 // the rest is for the tools, their results and the reply
	}
	return p.ContextTokens * bytesPerToken
}

// Probe reports whether a partner could work now. It is quick, and spends nothing: a login is not tried.
func Probe(ctx context.Context, p *partner.Partner, root string) error {
	if !p.Kind.Server() {
		return Installed(p, root)
	}
	s, err := newServer(p, p.Model)
	if err == nil {
		err = s.probe(ctx)
	}
	if err != nil {
		return explain(ctx, p, err)
	}
	return nil
}

// note adds a line to a run's log. Models' and tools' words are made safe for a terminal.
func (job Job) note(mark, text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		_, _ = fmt.Fprintln(job.Log, mark+document.Printable(secret.Mask(text)))
	}
}

// noteTool logs a tool's call.
func (job Job) noteTool(name, input string) {
	job.note(runlog.ToolMark, document.Shorten(name+" "+secret.Mask(input), 200))
}
