package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/outcome"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/runlog"
)

// DefaultTurns bounds the built-in loop for a job that sets no limit.
const DefaultTurns = 50

// maxRepeats is how many turns in a row may only repeat earlier ones.
const maxRepeats = 4

// A loop gives a model server tools, and runs those that it calls until it answers.
type loop struct {
	job      Job
	server   server
	watchdog *process.Watchdog
	tools    toolset
	transcript
	Result
	// output is how much the model has written.
	output int
	// seen has a hash of each turn's calls and results, and repeats counts the latest turns that were in it already.
	seen    map[[sha256.Size]byte]bool
	repeats int
}

func runLoop(ctx context.Context, job Job) (Result, error) {
	s, err := newServer(job.Partner, job.Model)
	if err != nil {
		return unspent, err
	}
	root, err := os.OpenRoot(job.Dir)
	if err != nil {
		return unspent, err
	}
	defer root.Close() //nolint:errcheck // it holds no data
	ctx, watchdog := process.StartWatchdog(ctx, job.Timeout, job.Silence)
	defer watchdog.Close()
	l := &loop{
		job: job, server: s, watchdog: watchdog, tools: newToolset(job, root), Result: unspent,
		seen: map[[sha256.Size]byte]bool{},
	}
	l.Tools = l.tools.specs()
	if job.System != "" {
		l.Messages = append(l.Messages, message{Role: "system", Content: job.System})
	}
	if err := l.loadMessages(); err != nil {
		return unspent, err
	}
	task := job.Prompt
	if job.grant().has(canRead) {
		task += l.tools.files.Named(job.Question)
	}
	l.Messages = append(l.Messages, message{Role: "user", Content: task})
	err = l.run(ctx)
	if err != nil && ctx.Err() != nil {
		err, l.Usage.Known = context.Cause(ctx), false
	}
	return settle(l.Result, err)
}

func (l *loop) run(ctx context.Context) error {
	limit := cmp.Or(l.job.MaxTurns, DefaultTurns)
	for turn := 0; ; turn++ {
		r, err := l.nextReply(ctx)
		switch {
		case err != nil:
			return err
		case len(r.calls) == 0 && l.Text == "" && turn == 0 && l.job.Format == nil:
			return i18n.Errorf("its reply was empty")
		case len(r.calls) == 0:
			l.addReply(r)
			l.saveMessages()
			return l.enforceFormat(ctx)
		case turn == limit:
			return fmt.Errorf("%w, %d", ErrTurns, limit)
		}
		if err := l.act(ctx, r); err != nil {
			return err
		}
	}
}

// nextReply gets a reply, and records its text and its usage. It fails for one that is not whole.
func (l *loop) nextReply(ctx context.Context) (*reply, error) {
	if err := l.fit(); err != nil {
		return nil, err
	}
	r, err := l.askWithRetries(ctx)
	if r != nil {
		l.replied = true
		l.output += r.size
		l.Model, l.Text = cmp.Or(r.model, l.Model), r.answer()
		l.Usage.Add(r.usage)
		l.Usage.Known = l.Usage.Known && r.usage.Known
		l.job.note("", l.Text)
	}
	switch {
	case err != nil:
		return nil, err
	case r.refusal.Len() > 0:
		return nil, fmt.Errorf("the model refused: %s", document.Shorten(r.refusal.String(), maxQuoted))
	case r.finishReason == "length":
		return nil, l.server.fail(Overflow, "its reply was cut short")
	case r.finishReason == "content_filter":
		return nil, i18n.Errorf("the server's content filter stopped the reply")
	case !outcome.Finished(r.finishReason):
		return nil, fmt.Errorf("its reply ended with %s, which does not say that it was whole",
			document.Quote(r.finishReason))
	}
	return r, nil
}

// maxWait is the longest that a busy server is waited for. Past it, another partner may as well work.
const maxWait = 20 * time.Second

// askWithRetries gets one reply, and gives a busy server two more chances.
func (l *loop) askWithRetries(ctx context.Context) (*reply, error) {
	for try := 1; ; try++ {
		r, err := l.ask(ctx)
		refused, ok := errors.AsType[refusal](err)
		busy := ok && (refused.status == http.StatusTooManyRequests || refused.status >= http.StatusInternalServerError)
		if !busy || try == 3 || refused.wait > maxWait {
			return r, err
		}
		l.job.note(runlog.WarningMark, refused.Error())
		l.watchdog.Pause()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(max(refused.wait, time.Duration(try)*250*time.Millisecond)):
		}
	}
}

// ask makes one request, within the limits on silence and output.
func (l *loop) ask(ctx context.Context) (*reply, error) {
	l.watchdog.Heard()
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	if l.server.Kind == partner.Ollama && l.job.Silence > 0 {
		watcher.Go(func() { l.watchOllama(ctx) })
	}
	return l.server.chat(ctx, l.transcript, func(size int) error {
		l.watchdog.Heard()
		if l.output+size > l.job.MaxOutput {
			return process.ErrOutput
		}
		return nil
	})
}

// watchOllama counts a running model as a sign of life, until ctx ends. Ollama sends nothing while it reads the prompt
// or while the model writes a tool call, and on a processor either can take many minutes.
func (l *loop) watchOllama(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.job.Silence / 4):
		}
		if l.server.runsModel(ctx) {
			l.watchdog.Heard()
		}
	}
}

// act runs a reply's calls, and adds them and their results to the conversation.
func (l *loop) act(ctx context.Context, r *reply) error {
	// A command has its own limits, and is not the model's silence.
	l.watchdog.Pause()
	var results []message
	var turn []string
	for i := range r.calls {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		c, args := &r.calls[i], cmp.Or(strings.TrimSpace(string(r.arguments[i])), "{}")
		l.job.noteTool(c.Function.Name, args)
		text, err := l.tools.call(ctx, c.Function.Name, args)
		if err != nil {
			text = "error: " + err.Error()
			l.job.note(runlog.WarningMark, err.Error())
		}
		turn = append(turn, c.Function.Name, args, text)
		if !json.Valid([]byte(args)) || args[0] != '{' {
			args = "{}" // servers refuse a history that they cannot parse
		}
		result := message{Role: "tool", Content: cmp.Or(text, "(empty)")}
		if l.server.Kind == partner.Ollama {
			c.Function.Arguments = json.RawMessage(args)
			result.Tool = c.Function.Name
		} else {
			c.ID = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", len(l.Messages), i))
			c.Type = "function"
			c.Function.Arguments = json.RawMessage(encode(args))
		}
		result.CallID = c.ID
		results = append(results, result)
	}
	l.addReply(r)
	l.Messages = append(l.Messages, results...)
	l.saveMessages()
	return l.checkProgress(turn)
}

func (l *loop) addReply(r *reply) {
	l.Messages = append(l.Messages, message{Role: "assistant", Content: l.Text, reasoning: r.reasoning, Calls: r.calls})
}

const repeated = "\n(You made this call before, with the same result. Do something else, or give your answer.)"

// checkProgress tells a model that repeats an earlier turn, with the same results, and stops one that goes on doing so.
func (l *loop) checkProgress(turn []string) error {
	hash := sha256.Sum256([]byte(encode(turn)))
	if !l.seen[hash] {
		l.seen[hash] = true
		l.repeats = 0
		return nil
	}
	l.repeats++
	if l.repeats > maxRepeats {
		return fmt.Errorf("it is in a loop: its last %d turns repeated earlier calls, with the same results", l.repeats)
	}
	l.Messages[len(l.Messages)-1].Content += repeated
	return nil
}

// enforceFormat asks once more for an answer that is not in the job's format, and has the server constrain the reply.
// That cannot be done from the start, since a constrained model can neither call a tool nor ask a question.
func (l *loop) enforceFormat(ctx context.Context) error {
	format := l.job.Format
	if format == nil {
		return nil
	}
	if said, err := conclude(l.Text); err == nil && said.Outcome == Blocked {
		return nil
	}
	problem := format.Check(l.Text)
	if problem == "" {
		return nil
	}
	l.job.note(runlog.WarningMark, problem)
	l.Messages = append(l.Messages, message{Role: "user", Content: problem})
	l.Tools, l.schema = nil, format.Schema
	_, err := l.nextReply(ctx)
	if refused, ok := errors.AsType[refusal](err); ok && refused.Cause == Failed {
		// The server takes no schema. The caller will find what is wrong with the first answer.
		l.job.note(runlog.WarningMark, refused.Error())
		return nil
	}
	return err
}

const dropped = "(This result was dropped to fit the context. Call the tool again if you need it.)"

// fit keeps an eighth of the context for the reply. It drops old results of tools, saying so, and never the task.
func (l *loop) fit() error {
	limit := l.server.ContextTokens
	if limit == 0 {
		return nil
	}
	size := len(encode(l.transcript))
	need := func() int { return tokensIn(size) + limit/8 }
	for i := 0; i < len(l.Messages)-1 && need() > limit; i++ {
		if m := &l.Messages[i]; m.Role == "tool" && len(m.Content) > len(dropped) {
			size -= len(encode(m.Content)) - len(encode(dropped))
			m.Content = dropped
			l.job.note(runlog.WarningMark, "an old result of a tool was dropped to fit the context")
		}
	}
	if need() > limit {
		return overflow(l.server.Partner, need())
	}
	return nil
}
