package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

// usage lists the commands, from the table of verbs.
func usage() string {
	return fmt.Sprintf("/mision VERB [ID|TASK] [TEXT]; on a mission: %s; on a subtask: %s",
		strings.Join(control.VerbsOn(false), ", "), strings.Join(control.VerbsOn(true), ", "))
}

// commandOf returns what follows "/mision" at the start of a comment.
func commandOf(body string) (string, bool) {
	word, rest := cutWord(body)
	return rest, document.Fold(word) == "/mision" || document.Fold(word) == "/mission"
}

func isCommand(body string) bool {
	_, ok := commandOf(body)
	return ok
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexAny(text, " \t\r\n"); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// obeyComments answers every command. A refusal makes no commit, so the answer is what keeps it from acting later.
func (v *visit) obeyComments(ctx context.Context) error {
	answered := map[string]bool{}
	for _, comment := range v.comments {
		answered[markerOf(comment.Body)] = true
	}
	for _, comment := range inOrder(v.comments) {
		id := strconv.FormatInt(comment.ID, 10)
		source, marker := v.source("comments", id), "reply "+id
		if !isCommand(comment.Body) || v.acted(source) {
			continue
		}
		if answered[marker] {
			if reply, err := v.ours(threadOf(comment), marker); err != nil {
				return err
			} else if reply != nil {
				continue
			}
		}
		answer, err := v.obey(ctx, comment, source)
		if fault, hint := control.Explain(err); err != nil && fault == control.Refused {
			answer, err = fmt.Sprintf("Not done: %s. Hint: %s", code(err.Error()), code(hint)), nil
		}
		if err == nil && answer != "" {
			err = v.say(threadOf(comment), marker, answer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) obey(ctx context.Context, comment *sdk.Comment, source string) (answer string, err error) {
	if can, err := v.canWrite(comment.Poster); err != nil || !can {
		return "Not done: commands count only from people with write access.", err
	}
	text, _ := commandOf(comment.Body)
	verb, text := cutWord(text)
	target, text := v.target(threadOf(comment), text)
	request, err := requestFor(document.Fold(verb), target, text)
	if err != nil {
		return "", err
	}
	request.Caller = control.As(v.actor(comment.Poster))
	request.Event = &control.ExternalEvent{Source: source, Time: comment.Created}
	result, err := v.control.Do(ctx, request)
	if errors.Is(err, control.ErrNotYet) {
		return "", mission.Refuse("name it after the command: "+usage(), "%s: %v", document.Quote(target.String()), err)
	}
	if err := v.took(ctx, result, err); err != nil {
		return "", err
	}
	if result.Overruled {
		return "Not done: someone has decided otherwise since. If it still holds, write it again.", nil
	}
	for _, commit := range result.Made[:min(len(result.Made), maxListed)] {
		answer += "- " + code(commit.Subject()) + "\n"
	}
	return answer, nil
}

// target is what the first word names or, if it names nothing, what the thread is about.
func (v *visit) target(thread int64, text string) (mission.Ref, string) {
	own := mission.Ref{Mission: v.sources[v.issueSource(thread)]}
	if pull := v.pulls[thread]; pull != nil && len(links(pull)) > 0 {
		own = links(pull)[0]
	}
	word, rest := cutWord(text)
	named := mission.ParseRef(strings.Trim(word, "`"))
	if sub := (mission.Ref{Mission: own.Mission, Subtask: mission.SubtaskID(named.Mission)}); named.Subtask == "" &&
		v.exists(sub) {
		return sub, rest
	}
	if v.survey.Lookup(named.Mission) != nil || own.Mission == "" {
		return named, rest
	}
	return own, text
}

// requestFor finds a comment's verb in the table. On a subtask's thread, a verb that is only for missions is about its mission.
func requestFor(verb string, target mission.Ref, text string) (control.Errand, error) {
	onMission := slices.Contains(control.VerbsOn(false), verb)
	onSubtask := slices.Contains(control.VerbsOn(true), verb)
	switch {
	case !onMission && !onSubtask:
		return control.Errand{}, mission.Refuse(usage(), "there is no command %s", document.Quote(verb))
	case !onMission && target.Subtask == "":
		return control.Errand{}, mission.Refuse(usage(), "name the subtask, as in /mision %s %s/SUB",
			verb, cmp.Or(target.Mission, "ID"))
	case !onSubtask:
		target.Subtask = ""
	}
	return control.Errand{Verb: control.Verb(verb), Target: target.String(), Text: text}, nil
}
