package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// usage lists the commands, from the table of verbs.
func usage() i18n.Text {
	return i18n.Textf("/mision VERB [ID|TASK] [TEXT]; on a mission: %s; on a subtask: %s",
		strings.Join(command.VerbsOn(false), ", "), strings.Join(command.VerbsOn(true), ", "))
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

// runCommands runs and answers each new command. A refusal makes no commit, so its answer is what keeps the command
// from running again.
func (r *repoPoll) runCommands(ctx context.Context) error {
	answered := map[string]bool{}
	for _, comment := range r.comments {
		answered[markerOf(comment.Body)] = true
	}
	for _, comment := range inOrder(r.comments) {
		id := strconv.FormatInt(comment.ID, 10)
		source, marker := r.source("comments", id), "reply "+id
		if !isCommand(comment.Body) || r.isApplied(source) {
			continue
		}
		if answered[marker] {
			reply, err := r.findMarked(comment.Thread, marker)
			if err != nil {
				return err
			}
			if reply != nil {
				continue
			}
		}
		answer, err := r.runCommand(ctx, comment, source)
		if class, hint := fault.Explain(err); err != nil && class == fault.Refused {
			answer = r.view.Localize("Not done: %s. Hint: %s", r.quote(i18n.Of(err)), r.quote(hint))
			err = nil
		}
		if err == nil && answer != "" {
			err = r.putComment(comment.Thread, marker, answer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *repoPoll) runCommand(ctx context.Context, comment *Comment, source string) (answer string, err error) {
	can, err := r.canWrite(comment.Author)
	if err != nil || !can {
		return r.view.Localize("Not done: commands count only from people with write access."), err
	}
	text, _ := commandOf(comment.Body)
	verb, text := cutWord(text)
	target, text := r.target(comment.Thread, text)
	request, err := requestFor(document.Fold(verb), target, text)
	if err != nil {
		return "", err
	}
	request.Caller = state.As(r.actor(comment.Author))
	request.Event = &command.ExternalEvent{Source: source, Time: comment.CreatedAt}
	result, err := command.Do(ctx, r.core, request)
	if errors.Is(err, command.ErrNotYet) {
		return "", mission.Refuse(
			i18n.Textf("name it after the command: %s", usage()),
			"%s: %v",
			document.Quote(target.String()),
			err,
		)
	}
	if err != nil {
		return "", err
	}
	if err := r.reload(ctx, result.Commits); err != nil {
		return "", err
	}
	if result.Overruled {
		return r.view.Localize("Not done: someone has decided otherwise since. If it still holds, write it again."), nil
	}
	for _, commit := range first(result.Commits, maxListed) {
		answer += "- " + code(commit.Subject()) + "\n"
	}
	return answer, nil
}

// target is what the first word names or, if it names nothing, what the thread is about.
func (r *repoPoll) target(thread int64, text string) (mission.Ref, string) {
	own := mission.Ref{Mission: r.missionOfIssue(thread)}
	if pull := r.pulls[thread]; pull != nil && len(linkedTasks(pull)) > 0 {
		own = linkedTasks(pull)[0]
	}
	word, rest := cutWord(text)
	named := mission.ParseRef(strings.Trim(word, "`"))
	if sub := (mission.Ref{Mission: own.Mission, Subtask: mission.SubtaskID(named.Mission)}); named.Subtask == "" &&
		r.taskExists(sub) {
		return sub, rest
	}
	if r.view.Lookup(named.Mission) != nil || own.Mission == "" {
		return named, rest
	}
	return own, text
}

// requestFor finds a comment's verb in the table. On a subtask's thread, a verb that is only for missions
// is about its mission.
func requestFor(verb string, target mission.Ref, text string) (command.Request, error) {
	onMission := slices.Contains(command.VerbsOn(false), verb)
	onSubtask := slices.Contains(command.VerbsOn(true), verb)
	switch {
	case !onMission && !onSubtask:
		return command.Request{}, mission.Refuse(usage(), "there is no command %s", document.Quote(verb))
	case !onMission && target.Subtask == "":
		return command.Request{}, mission.Refuse(usage(), "name the subtask, as in /mision %s %s/SUB",
			verb, cmp.Or(target.Mission, "ID"))
	case !onSubtask:
		target.Subtask = ""
	}
	return command.Request{Verb: command.Verb(verb), Target: target.String(), Text: text}, nil
}
