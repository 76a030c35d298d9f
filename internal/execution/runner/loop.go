package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/rules/outcome"
	"control-mision/internal/rules/partner"
)

// DefaultTurns bounds the built-in loop for a job that sets no limit.
const DefaultTurns = 50

// A loop gives a model server tools, and runs those that it calls until it answers.
type loop struct {
	job      Job
	server   server
	clock    *clock
	tools    toolset
	messages []message
	Result
	replied bool
	// output is how much the model has written.
	output int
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
	ctx, clock := startClock(ctx, job.Timeout, job.Silence)
	defer clock.close()
	l := &loop{job: job, server: s, clock: clock, tools: newToolset(job, root), Result: unspent}
	if job.System != "" {
		l.messages = append(l.messages, message{Role: "system", Content: job.System})
	}
	l.messages = append(l.messages, message{Role: "user", Content: job.Prompt})
	err = l.run(ctx)
	if err != nil && ctx.Err() != nil {
		err, l.Usage.Known = context.Cause(ctx), false
	}
	return settle(l.Result, l.replied, err)
}

func (l *loop) run(ctx context.Context) error {
	limit := cmp.Or(l.job.MaxTurns, DefaultTurns)
	for turn := 0; ; turn++ {
		if err := l.fit(); err != nil {
			return err
		}
		r, err := l.ask(ctx)
		if r != nil {
			l.replied, l.Model, l.Text = true, cmp.Or(r.model, l.Model), withoutThinking(r.text.String())
			l.Usage.add(r.usage)
			l.Usage.Known = l.Usage.Known && r.usage.Known
			l.job.note("", l.Text)
		}
		switch {
		case err != nil:
			return err
		case r.ending == "length":
			return l.server.fail(Overflow, "its reply was cut short")
		case r.ending == "content_filter":
			return errors.New("the server's content filter stopped the reply")
		case len(r.calls) == 0 && !outcome.Finished(r.ending):
			return fmt.Errorf("its reply ended with %s, which does not say that it was whole", document.Quote(r.ending))
		case len(r.calls) == 0 && l.Text == "" && turn == 0:
			return errors.New("its reply was empty")
		case len(r.calls) == 0:
			return nil
		case turn == limit:
			return fmt.Errorf("%w, %d", ErrTurns, limit)
		}
		if err := l.act(ctx, r); err != nil {
			return err
		}
	}
}

// maxWait is the longest that a busy server is waited for. Past it, another partner may as well work.
const maxWait = 20 * time.Second

// ask gets one reply, and gives a busy server two more chances.
func (l *loop) ask(ctx context.Context) (*reply, error) {
	retry := backoff.New(250*time.Millisecond, maxWait)
	for try := 1; ; try++ {
		r, err := l.server.chat(ctx, l.messages, l.tools.specs(), func(size int) error {
			l.clock.heard()
			l.output += size
			if l.output > l.job.MaxOutput {
				return ErrOutput
			}
			return nil
		})
		refused, ok := errors.AsType[refusal](err)
		if !ok || try == 3 || refused.wait > maxWait || refused.status != http.StatusTooManyRequests &&
			refused.status < http.StatusInternalServerError {
			return r, err
		}
		l.job.note("! ", refused.Message)
		l.clock.heard()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(max(refused.wait, retry.Next())):
		}
	}
}

// act runs a reply's calls, and adds them and their results to the conversation.
func (l *loop) act(ctx context.Context, r *reply) error {
	// A check has its own limits, and is not the model's silence.
	l.clock.pause()
	defer l.clock.heard()
	var results []message
	for i := range r.calls {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		c, args := &r.calls[i], cmp.Or(strings.TrimSpace(string(r.pieces[i])), "{}")
		l.job.noteTool(c.Function.Name, args)
		text, err := l.tools.call(ctx, c.Function.Name, args)
		if err != nil {
			text = "error: " + err.Error()
			l.job.note("! ", err.Error())
		}
		if !json.Valid([]byte(args)) || args[0] != '{' {
			args = "{}" // servers refuse a history that they cannot parse
		}
		result := message{Role: "tool", Content: cmp.Or(text, "(empty)")}
		if l.server.Kind == partner.Ollama {
			c.Function.Arguments, result.Tool = json.RawMessage(args), c.Function.Name
		} else {
			c.ID, c.Type, c.Function.Arguments = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", len(l.messages), i)), "function",
				json.RawMessage(encode(args))
		}
		result.CallID = c.ID
		results = append(results, result)
	}
	l.messages = append(append(l.messages, message{Role: "assistant", Content: l.Text, Calls: r.calls}), results...)
	return nil
}

const dropped = "(This result was dropped to fit the context. Call the tool again if you need it.)"

// fit keeps an eighth of the context for the reply. It drops old results of tools, saying so, and never the task.
func (l *loop) fit() error {
	limit := l.server.ContextTokens
	if limit == 0 {
		return nil
	}
	size := len(encode(l.messages)) + len(encode(l.tools.specs()))
	need := func() int { return tokensIn(size) + limit/8 }
	for i := 0; i < len(l.messages)-1 && need() > limit; i++ {
		if m := &l.messages[i]; m.Role == "tool" && len(m.Content) > len(dropped) {
			size -= len(encode(m.Content)) - len(encode(dropped))
			m.Content = dropped
			l.job.note("! ", "an old result of a tool was dropped to fit the context")
		}
	}
	if need() > limit {
		return overflow(l.server.Partner, need())
	}
	return nil
}

// withoutThinking drops the reasoning that some servers leave at the start of a reply.
func withoutThinking(text string) string {
	if _, answer, closed := strings.Cut(text, "</think>"); closed &&
		strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		text = answer
	}
	return strings.TrimSpace(text)
}
