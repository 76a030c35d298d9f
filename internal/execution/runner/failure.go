package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/secret"
)

// Cause sorts failures by what can be done about them.
type Cause string

// The causes.
const (
	Missing  Cause = "missing"  // the program is not there, or cannot start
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
	Cause   Cause
	Message i18n.Text
	Hint    string
	// ResetsAt is when a usage limit ends, if the partner said so.
	ResetsAt time.Time

	err error
}

func (f *Failure) Error() string { return f.Message.String() }

// Text implements i18n.Error.
func (f *Failure) Text() i18n.Text { return f.Message }

// Unwrap tells which limit it was: process.ErrTimeout, process.ErrSilent, process.ErrOutput or ErrTurns.
func (f *Failure) Unwrap() error { return f.err }

// ErrTurns means that the model had not finished when its turns ran out.
var ErrTurns = i18n.Errorf("it ran past its limit of turns")

// maxQuoted bounds what a failure quotes of a partner's own words.
const maxQuoted = 2000

// explain turns any error into the kind that Run promises.
func explain(ctx context.Context, p *partner.Partner, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	for limit, hint := range map[error]string{
		process.ErrTimeout: "split the task, or raise timeouts.attempt in config.yaml",
		process.ErrSilent:  "if the partner is only slow, raise timeouts.silence in config.yaml",
		process.ErrOutput:  "look in the run's log for what it repeats",
		ErrTurns:           "split the task, or raise runtime.max_turns in the agent's SKILL.md",
	} {
		if errors.Is(err, limit) {
			return &Failure{Cause: Limit, Message: i18n.Textf("%s was stopped: %v", p.Name, err), Hint: hint, err: err}
		}
	}
	failure := fail(p, p.Model, Failed, i18n.Of(err))
	failure.err = err
	return failure
}

// fail words a failure, given what the partner said of it.
func fail(p *partner.Partner, model string, cause Cause, said i18n.Text) *Failure {
	file := fileOf(p)
	what := i18n.Text("partner|failed")
	hint := fmt.Sprintf(`read the run's log, then try "mision partner test %s"`, p.Name)
	switch cause {
	case Missing:
		what = "could not start"
		hint = fmt.Sprintf(`correct "command" or "env" in %s; in the sandbox it may need "sandbox_paths" too`, file)
	case Offline:
		what = "is offline"
		hint = cmp.Or(map[partner.Kind]string{
			partner.Ollama: `start it with "ollama serve", or correct "url" in `,
			partner.OpenAI: `start the server, or correct "url" in `,
		}[p.Kind], `check the network; behind a proxy, add its variables to "env" in `) + file
	case Quota:
		what, hint = "is out of quota", "wait for its limit to reset, or enable another partner"
	case Auth:
		what = "is not authorised"
		hint = cmp.Or(commandLineOf(p.Kind).login,
			fmt.Sprintf(`export a valid key, and name its variable as "api_key_env" in %s`, file))
	case Model:
		what = "cannot use the model"
		if model != "" {
			what = i18n.Textf("cannot use the model %s", model)
		}
		hint = fmt.Sprintf(`correct "model" in %s, or in the agent's runtime`, file)
		if p.Kind == partner.Ollama && !strings.Contains(said.String(), "support") {
			hint = fmt.Sprintf(`run "ollama pull %s", or %s`, model, hint)
		}
	case Overflow:
		what = "ran out of context"
		hint = fmt.Sprintf(`split the task, or choose a larger model and raise "context_tokens" in %s`, file)
	}
	said = said.Rewrite(func(text string) string { return document.Printable(strings.TrimSpace(secret.Mask(text))) })
	return &Failure{Cause: cause, Message: i18n.Textf("%s %s: %s", p.Name, what, said), Hint: hint}
}

func overflow(p *partner.Partner, tokens int) *Failure {
	return fail(p, "", Overflow, i18n.Textf("it needs about %d tokens, and has %d", tokens, p.ContextTokens))
}

// signs are the words by which servers and command lines tell a cause, the most telling first.
var signs = []struct {
	cause Cause
	words []string
}{
	{Overflow, []string{
		"context length", "context_length", "context window", "context size", "prompt is too long", "input token count",
	}},
	{Quota, []string{
		"quota", "rate limit", "rate_limit", "too many requests", "usage limit", "credit balance", "resource_exhausted",
		"hit your limit", "billing_error", "out of credits", "spend cap", "exhausted your capacity",
	}},
	{Auth, []string{
		"not logged in", "unauthorized", "authentication", "api key", "api_key", "auth method", "/login", "providerautherror",
		"could not be refreshed", "chatgpt plan, upgrade",
	}},
	{Offline, []string{"at capacity"}}, // of a "selected model"
	{Model, []string{
		"model not found", "model_not_found", "modelnotfound", "unknown model", "selected model", "does not support tools",
		"does not support chat",
	}},
	{Offline, []string{
		"econnrefused", "enotfound", "eai_again", "connection refused", "connection error", "connection failed",
		"unable to connect", "cannot connect",
		"fetch failed", "error sending request", "waiting for network", "overloaded", "high demand",
	}},
}

// causeOf sorts an error by its words and its HTTP status. With no status, it looks for one in the words.
func causeOf(status int, said string) Cause {
	said = strings.ToLower(said)
	if status == 0 {
		// Compiled here, as only a failure needs it.
		if found := regexp.MustCompile(`(?:status|code|error)"?:? ?([45]\d\d)\b`).FindStringSubmatch(said); found != nil {
			status, _ = strconv.Atoi(found[1])
		}
	}
	switch status {
	case http.StatusTooManyRequests, http.StatusPaymentRequired:
		return Quota
	case http.StatusUnauthorized:
		return Auth
	}
	for _, sign := range signs {
		for _, word := range sign.words {
			if strings.Contains(said, word) {
				return sign.cause
			}
		}
	}
	switch {
	case status == http.StatusForbidden:
		return Auth
	case status == http.StatusNotFound && strings.Contains(said, "model"):
		return Model
	case status >= http.StatusInternalServerError:
		return Offline
	}
	return Failed
}
