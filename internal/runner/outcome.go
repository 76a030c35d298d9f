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
		if strings.Contains(object, `"outcome"`) {
			return result, fmt.Errorf("its last line is not valid JSON: %s", document.Shorten(object, 200))
		}
		return result, nil
	}
	var line lastLine
	err := json.Unmarshal([]byte(object), &line)
	if line == (lastLine{}) && err == nil {
		return result, nil // the result itself is JSON
	}
	result.Text = before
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

// cutObject splits a text before the braces that end it. Models also put them in a fence, on several lines, or after a sentence.
func cutObject(text string) (before, object string) {
	body := strings.TrimRight(text, "`*_. \t\n")
	start := strings.LastIndex(body, "{")
	if start < 0 || !strings.HasSuffix(body, "}") {
		return text, ""
	}
	// An object that starts its line may hold braces of its own.
	if line := strings.LastIndex("\n"+body, "\n{"); line >= 0 && json.Valid([]byte(body[line:])) {
		start = line
	} else if strings.Count(body[start:], "}") > 1 {
		return text, ""
	}
	before = strings.TrimSpace(body[:start])
	if closing := text[len(body):]; strings.Contains(closing, "```") {
		if fence := strings.LastIndex(before, "```"); fence >= 0 && len(before)-fence <= len("```jsonc") {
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
