package forge

import (
	"cmp"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// This file finds the mission or the subtask that a command is about.

// threadTarget is what an issue or a pull request is about.
func (r *repoPoll) threadTarget(thread int64) mission.Ref {
	m := r.missionOfIssue(thread)
	if pull := r.pulls[thread]; pull != nil {
		m = r.missionOfPull(pull)
		if tasks := linkedTasks(pull); m == nil && len(tasks) > 0 {
			return tasks[0]
		}
	}
	if m != nil {
		return mission.Ref{Mission: m.ID}
	}
	if issue := r.issues[thread]; issue != nil {
		return taskOfNotice(issue)
	}
	return mission.Ref{}
}

// invalidTarget returns the mission that a command is about, if its file has errors.
func (r *repoPoll) invalidTarget(thread int64, text string) *state.Item {
	word, _ := cutWord(text)
	it := cmp.Or(r.view.ByID[mission.ParseRef(strings.Trim(word, "`")).Mission],
		r.view.ByID[r.applied[r.issueSource(thread)]], r.view.ByID[r.threadTarget(thread).Mission])
	if it == nil || !it.Invalid() {
		return nil
	}
	return it
}

// target is what the first word names or, if it names nothing, what the thread is about.
func (r *repoPoll) target(thread int64, text string) (mission.Ref, string) {
	own := r.threadTarget(thread)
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

// checkSpelling refuses a first word that names nothing and looks like an attempt to. It would be taken for the start
// of the command's text, and the command would act on what the thread is about.
func (r *repoPoll) checkSpelling(thread int64, verb, text string) error {
	own, rest := r.target(thread, text)
	if own.Mission == "" || text == "" || rest != text {
		return nil
	}
	word, more := cutWord(text)
	word = strings.Trim(word, "`")
	near := r.meantBy(word, own.Mission)
	var isMistyped bool
	switch {
	case verb == statusCommand:
		isMistyped = true
	case more == "":
		isMistyped = near != "" && !needsText(verb)
	default:
		isMistyped = near != "" && idLike().MatchString(word)
	}
	switch {
	case !isMistyped:
		return nil
	case near == "":
		return mission.Refuse(seeHelp, "there is no %s", document.Quote(word))
	}
	return mission.Refuse(i18n.Textf("did you mean %s? If that word is part of your text, write %s before it", near, own),
		"there is no %s", document.Quote(word))
}

// idLike matches a word that has something which ids have, and plain words do not.
var idLike = document.Pattern(`^[^#]*[-_/\d]`)

// needsText reports whether a command is refused without a text. A word that comes alone after it is that text.
func needsText(verb string) bool {
	if verb == string(command.DoAdd) || verb == string(command.DoDone) {
		return true
	}
	return textOf(verb).Required
}

// minTypo is the length from which a word may be a mistyped name. Shorter ones, such as "it", start many ids by chance.
const minTypo = 3

// meantBy returns the mission or the subtask that a word is nearly the name of, or "". It is written on a thread about
// the mission own, and may be a reference to another thread.
func (r *repoPoll) meantBy(word string, own mission.ID) string {
	if digits, ok := strings.CutPrefix(word, "#"); ok {
		thread, _ := strconv.ParseInt(digits, 10, 64) // there is no thread 0
		return r.threadTarget(thread).String()
	}
	if len(word) < minTypo {
		return ""
	}
	ref := mission.ParseRef(word)
	if m := r.view.Lookup(own); m != nil && ref.Subtask == "" {
		var ids []string
		for _, sub := range m.Subtasks {
			ids = append(ids, string(sub.ID))
		}
		started, _ := state.FindSubtask(m, mission.SubtaskID(word)) // by the start of its id
		if started != nil {
			return string(started.ID)
		}
		if near := document.Nearest(word, ids); near != "" {
			return near
		}
	}
	return r.nearest(ref)
}

// noTarget refuses a command that names no mission, on a thread that is about none.
func (r *repoPoll) noTarget(thread int64) error {
	if issue := r.issues[thread]; issue != nil && markerOf(issue.Body) == "" {
		return mission.Refuse(
			"someone with write access can make it one by adding the label mision; or name a mission after the command",
			"this issue is not a mission")
	}
	return mission.Refuse(seeHelp, "name the mission after the command")
}

func (r *repoPoll) unknownTarget(target mission.Ref) error {
	hint := seeHelp
	if near := r.nearest(target); near != "" {
		hint = i18n.Textf("did you mean %s?", near)
	}
	return mission.Refuse(hint, "there is no %s", document.Quote(target.String()))
}
