package runner

import (
	"encoding/json"
	"fmt"
	"strings"

	"control-mision/internal/document"
)

// lastLine is what a partner may end its text with.
type lastLine struct {
	Outcome   *string  `json:"outcome"`
	TokensIn  *int64   `json:"tokens_in"`
	TokensOut *int64   `json:"tokens_out"`
	CostUSD   *float64 `json:"cost_usd"`
}

// maxTokens is past any real run, and keeps sums from overflowing.
const maxTokens = 1 << 40

var outcomes = document.NewVocabulary(
	document.Term{Name: string(Done), Aliases: []string{"approved", "accepted", "completed", "success", "ok", "hecho", "aprobado", "aprobada", "completada"}},
	document.Term{Name: string(Blocked), Aliases: []string{"bloqueado", "bloqueada"}},
	document.Term{Name: string(Rejected), Aliases: []string{"rechazado", "rechazada"}})

// conclude takes the closing JSON object, if there is one, off a partner's text.
// One that cannot be understood is an error, since it must not pass for "done".
func conclude(text string) (Result, error) {
	text = strings.TrimSpace(strings.TrimPrefix(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n"), "\uFEFF"))
	result := Result{Text: text, Outcome: Done}
	before, object := cutObject(text)
	var keys map[string]json.RawMessage
	if json.Unmarshal([]byte(object), &keys) != nil {
		if strings.HasPrefix(strings.TrimLeft(object, "{ \n\"'"), "outcome") {
			return result, fmt.Errorf("its last line is not valid JSON: %s", document.Shorten(object, 200))
		}
		return result, nil
	}
	var line lastLine
	err := json.Unmarshal([]byte(object), &line)
	if line == (lastLine{}) && err == nil {
		return result, nil // the result itself is JSON
	}
	result.Text = strings.TrimSpace(before + "\n" + remainder(keys))
	usage := Usage{orZero(line.TokensIn), orZero(line.TokensOut), orZero(line.CostUSD), line.TokensIn != nil || line.TokensOut != nil}
	if err != nil || min(usage.TokensIn, usage.TokensOut) < 0 || max(usage.TokensIn, usage.TokensOut) > maxTokens || usage.CostUSD < 0 {
		return result, fmt.Errorf(`its last line, %s, is not like {"outcome":"done","tokens_in":1200,"tokens_out":300}`, document.Shorten(object, 200))
	}
	result.Usage = usage
	if line.Outcome != nil {
		outcome := Outcome(outcomes.Lookup(*line.Outcome))
		if outcome == "" {
			return result, fmt.Errorf("its outcome, %s, is not done, blocked or rejected", document.Quote(*line.Outcome))
		}
		result.Outcome = outcome
	}
	return result, nil
}

// remainder is what else the object holds, often the reason for the outcome.
func remainder(keys map[string]json.RawMessage) string {
	for _, key := range []string{"outcome", "tokens_in", "tokens_out", "cost_usd"} {
		delete(keys, key)
	}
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
		if start = strings.LastIndex(body[:start], "{"); start < 0 || tries == 100 {
			if start = last; strings.Count(body[last:], "}") > 1 {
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
