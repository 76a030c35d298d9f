package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/secret"
)

// A server is an Ollama or an OpenAI-compatible one.
type server struct {
	*partner.Partner
	model, key string
}

func newServer(p *partner.Partner, model string) (server, error) {
	s := server{p, model, strings.TrimSpace(os.Getenv(p.APIKeyEnv))}
	if p.APIKeyEnv != "" && s.key == "" {
		// The name is not quoted back, as it may be the key itself.
		return s, s.fail(Auth, `the variable that "api_key_env" names is not set`)
	}
	secret.AddVariables([]string{"API_KEY=" + s.key})
	return s, nil
}

// fail masks what the server said, as some repeat the key.
func (s server) fail(cause Cause, said i18n.Text) *Failure {
	shorten := func(text string) string { return document.Shorten(secret.Mask(text), maxQuoted) }
	return fail(s.Partner, s.model, cause, said.Rewrite(shorten))
}

// A refusal is an answer that is not a 200.
type refusal struct {
	*Failure
	status int
	// wait is how long the server asks to be left alone.
	wait time.Duration
}

func (r refusal) Unwrap() error { return r.Failure }

// request gets, or posts a body.
func (s server) request(ctx context.Context, path, body string) (io.ReadCloser, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.key != "" {
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	response, err := http.DefaultClient.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return nil, s.fail(Offline, i18n.Textf("%s does not answer: %v", s.URL, err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var answer struct{ Error complaint }
	_ = json.Unmarshal(data, &answer) // a proxy's page is quoted as it is
	said := fmt.Sprintf("%s (%s)",
		cmp.Or(string(answer.Error), document.Shorten(secret.Mask(string(data)), 200)), response.Status)
	failure := s.fail(causeOf(response.StatusCode, string(data)), i18n.Raw(said))
	if failure.Cause == Failed && response.StatusCode == http.StatusNotFound {
		failure = s.misplaced(said)
	} else if failure.Cause == Offline {
		failure.Hint = "the server answers but fails: read its log, or try again later"
	}
	now := time.Now()
	wait := retryAfter(response.Header, now)
	if failure.Cause == Quota && wait > 0 {
		failure.ResetsAt = now.Add(wait)
	} else if failure.Cause == Quota {
		failure.ResetsAt = statedReset(said, now)
	}
	return nil, refusal{failure, response.StatusCode, wait}
}

// retryAfter is how long a server asks to be left alone: in milliseconds, in seconds or until a date. It is zero if
// the server does not say.
func retryAfter(header http.Header, now time.Time) time.Duration {
	for _, text := range []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"} {
		if wait, err := time.ParseDuration(text); err == nil && wait > 0 {
			return wait
		}
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

// runsModel reports whether Ollama lists the model among those that are running.
func (s server) runsModel(ctx context.Context) bool {
	body, err := s.request(ctx, "/api/ps", "")
	if err != nil {
		return false
	}
	defer body.Close()
	var running struct{ Models []struct{ Name string } }
	_ = json.NewDecoder(io.LimitReader(body, DefaultMaxOutput)).Decode(&running) // what cannot be read lists none
	for _, m := range running.Models {
		if strings.EqualFold(m.Name, s.model) || strings.EqualFold(m.Name, s.model+":latest") {
			return true
		}
	}
	return false
}

// misplaced is the failure of an address at which something else answers.
func (s server) misplaced(said string) *Failure {
	failure := s.fail(Offline, i18n.Textf("%s is not an %s API: %s", s.URL, s.Kind, said))
	failure.Hint = fmt.Sprintf(`correct "url" in %s`, fileOf(s.Partner))
	if s.Kind == partner.OpenAI {
		failure.Hint += "; it usually ends in /v1"
	}
	return failure
}

// A complaint is a server's error, which comes as a text or as an object with a message.
type complaint string

func (c *complaint) UnmarshalJSON(data []byte) error {
	var object struct{ Message string }
	if json.Unmarshal(data, (*string)(c)) != nil {
		_ = json.Unmarshal(data, &object)
		*c = complaint(cmp.Or(object.Message, string(data)))
	}
	return nil
}

// probeTimeout is how long a healthy server takes, at most, to describe a model.
const probeTimeout = 5 * time.Second

func (s server) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	path, query := "/models", ""
	if s.Kind == partner.Ollama {
		path, query = "/api/show", encode(map[string]string{"model": s.model})
	}
	body, err := s.request(ctx, path, query)
	if r, ok := errors.AsType[refusal](err); ok && s.Kind == partner.OpenAI &&
		(r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed) {
		// Not every server lists its models. One that is there refuses an empty request for another reason.
		body, err = s.request(ctx, "/chat/completions", "{}")
		if r, ok := errors.AsType[refusal](err); ok && (r.Cause == Failed || r.Cause == Model) {
			return nil
		}
	}
	if err != nil {
		return err
	}
	defer body.Close()
	var answer struct {
		Capabilities []string
		Data         []struct{ ID string }
	}
	if err := json.NewDecoder(io.LimitReader(body, DefaultMaxOutput)).Decode(&answer); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok {
			return s.misplaced("it does not answer in JSON")
		}
	}
	if len(answer.Capabilities) > 0 && !slices.Contains(answer.Capabilities, "tools") {
		return s.fail(Model, "it does not support tools")
	}
	var names []string
	for _, m := range answer.Data {
		if strings.TrimSuffix(strings.TrimPrefix(m.ID, "models/"), ":latest") == s.model || m.ID == s.model {
			return nil
		}
		names = append(names, m.ID)
	}
	// A server of one model, such as llama.cpp's, answers to any name.
	if len(names) > 1 {
		return s.fail(Model, i18n.Textf("the server has %s", document.Shorten(strings.Join(names, ", "), 300)))
	}
	return nil
}
