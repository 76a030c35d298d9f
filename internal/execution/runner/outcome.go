package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/outcome"
)

// lastLine is the usage with which a partner may end its text.
type lastLine struct {
	TokensIn     *int64   `json:"tokens_in"`
	TokensOut    *int64   `json:"tokens_out"`
	TokensCached int64    `json:"tokens_cached"`
	CostUSD      *float64 `json:"cost_usd"`
}

// maxTokens is past any real run, and keeps sums from overflowing.
const maxTokens = metrics.MaxTokens

// conclude reads how a partner's text ends, and takes off the closing JSON object that has its outcome or its usage.
// An ending that cannot be understood is an error, since it must not pass for "done".
func conclude(text string) (Result, error) {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	result, err := takeClosing(text)
	if err != nil {
		return result, err
	}
	said := outcome.Decisive(append(ClosingStatements(text), lineStatements(result.Text)...))
	switch said.Outcome {
	case outcome.Done:
	case outcome.Blocked:
		result.Outcome = Blocked
	case outcome.Rejected:
		result.Outcome = Rejected
	case outcome.Failed:
		return result, fmt.Errorf("it says that it failed (%s: %s)\n%s", said.Key, document.Quote(said.Value),
			document.Shorten(result.Text, maxQuoted))
	default:
		return result, fmt.Errorf("its %s, %s, is not done, blocked or rejected", said.Key, document.Quote(said.Value))
	}
	return result, nil
}

// takeClosing parts a text from the object that ends it, unless that object is itself the result.
func takeClosing(text string) (Result, error) {
	result := Result{Text: text, Outcome: Done}
	before, object := cutObject(text)
	keys := keysOf(object)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(keys)), isOwnKey) {
		return result, nil
	}
	result.Text = strings.TrimSpace(before + "\n" + remainder(keys))
	var line lastLine
	err := json.Unmarshal([]byte(object), &line)
	usage := Usage{
		TokensIn: orZero(line.TokensIn), TokensOut: orZero(line.TokensOut), CostUSD: orZero(line.CostUSD),
		TokensCached: line.TokensCached, Known: line.TokensIn != nil || line.TokensOut != nil,
	}
	if err != nil || min(usage.TokensIn, usage.TokensOut) < 0 || max(usage.TokensIn, usage.TokensOut) > maxTokens ||
		usage.CostUSD < 0 || usage.TokensCached < 0 || usage.TokensCached > usage.TokensIn {
		return result, fmt.Errorf(`its last line, %s, is not like {"outcome":"done","tokens_in":1200,"tokens_out":300}`,
			document.Shorten(object, 200))
	}
	result.Usage = usage
	return result, nil
}

// keysOf is nil for what is not a JSON object.
func keysOf(object string) map[string]json.RawMessage {
	var keys map[string]json.RawMessage
	if json.Unmarshal([]byte(object), &keys) != nil {
		return nil
	}
	return keys
}

func isOwnKey(key string) bool {
	return slices.Contains(
		[]string{"outcome", "tokens_in", "tokens_out", "tokens_cached", "cost_usd"},
		strings.ToLower(key),
	)
}

// brokenStatement finds the key of an outcome in what is not valid JSON.
var brokenStatement = document.Pattern(
	`(?i)[{,]\s*["'“]?(outcome|verdict)["'”]?\s*(:[^=]|:?$)|^\{\s*["'“](status|estado)\b`)

// ClosingStatements lists what the JSON at the end of a text says of the outcome.
// A program that wraps a model may add a line of usage after the model's own object, so both are read.
func ClosingStatements(text string) []outcome.Statement {
	before, object := cutObject(text)
	keys := keysOf(object)
	if keys == nil {
		// With no closing brace, the reply was cut.
		if start := strings.LastIndex(text, "{"); object == "" && start >= 0 && !strings.Contains(text[start:], "}") {
			object = text[start:]
		}
		if brokenStatement().MatchString(object) {
			return []outcome.Statement{{Key: "last line", Value: object, Outcome: outcome.Unknown}}
		}
		return nil
	}
	var statements []outcome.Statement
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value, isText := jsonText(keys[key])
		// A "status" that is a number or an object is data.
		if s, stated := outcome.Read(key, value); stated && (isText || s.Verdict() || s.Outcome.Bad()) {
			statements = append(statements, s)
		}
	}
	if keys["tokens_in"] != nil || keys["tokens_out"] != nil || keys["cost_usd"] != nil {
		if _, earlier := cutObject(before); !strings.Contains(earlier, `"tokens_`) &&
			!strings.Contains(earlier, `"cost_usd"`) {
			statements = append(statements, ClosingStatements(before)...)
		}
	}
	return statements
}

// jsonText is a string's text, and any other value as it was written.
func jsonText(value json.RawMessage) (text string, isText bool) {
	if strings.HasPrefix(string(value), `"`) && json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return string(value), false
}

// lineStatements reads a first or a last line such as "Verdict: rejected". Models open and
// close with "Status:" about all sorts of things, so under that key only a bad outcome counts.
func lineStatements(text string) (statements []outcome.Statement) {
	first, _, _ := strings.Cut(text, "\n")
	last := text[strings.LastIndex(text, "\n")+1:]
	for _, line := range []string{first, last} {
		s, stated := outcome.ReadLine(line)
		if stated && !strings.Contains(line, "{") && (s.Outcome.Bad() || s.Verdict()) {
			statements = append(statements, s)
		}
	}
	return statements
}

// remainder is what else the object holds, often the reason for the outcome.
func remainder(keys map[string]json.RawMessage) string {
	maps.DeleteFunc(keys, func(key string, _ json.RawMessage) bool { return isOwnKey(key) })
	for _, value := range keys {
		var text string
		if len(keys) == 1 && json.Unmarshal(value, &text) == nil {
			return text
		}
		return encode(keys)
	}
	return ""
}

// cutObject splits a text before the braces that end it. Models also put them in a fence, on several lines, or after a sentence.
func cutObject(text string) (before, object string) {
	body := strings.TrimRight(text, "`*_. \t\n")
	last := strings.LastIndex(body, "{")
	if last < 0 || !strings.HasSuffix(body, "}") {
		return text, ""
	}
	// It may hold braces of its own. The search is bounded, as the text may be all braces.
	start := last
	for tries := 0; !json.Valid([]byte(body[start:])); tries++ {
		start = strings.LastIndex(body[:start], "{")
		if start < 0 || tries == 100 {
			start = last
			if strings.Count(body[last:], "}") > 1 {
				return text, ""
			}
			break
		}
	}
	before = strings.TrimSpace(body[:start])
	if closing := text[len(body):]; strings.Contains(closing, "```") {
		if fence := strings.LastIndex(before, "```"); fence >= 0 && !strings.Contains(before[fence:], "\n") {
			before = before[:fence]
		} else {
			before += "\n```" // the fence holds more than the object
		}
	} else if strings.ContainsAny(closing, "`*_") {
		before = strings.TrimRight(before, "`*_")
	}
	return strings.TrimSpace(before), body[start:]
}

func orZero[T int64 | float64](n *T) T {
	if n == nil {
		return 0
	}
	return *n
}
