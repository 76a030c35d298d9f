package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// The commands that are the forge's own, beside the core's verbs.
const (
	helpCommand   = "help"
	statusCommand = "status"
	updateCommand = "update"
	mergeCommand  = "merge"
)

const seeHelp i18n.Text = "/mision help lists the commands"

// runCommand carries out an order that starts with "/mision", and returns its answer.
func (r *repoPoll) runCommand(ctx context.Context, o order) (answer string, err error) {
	text, _ := commandOf(o.Body)
	verb, text := cutWord(text)
	verb = cmp.Or(document.Fold(verb), helpCommand)
	pull := r.pulls[o.Thread]
	onWorkspacePull := pull != nil && r.isWorkspace() && r.targetsWorkspace(pull) && r.missionOfPull(pull) == nil
	can, err := r.canWrite(o.Author)
	if err != nil {
		return "", err
	}
	// Whoever can comment in the workspace's repository can read it, and anyone may update their own pull request.
	isHarmless := verb == helpCommand || verb == statusCommand && r.isWorkspace() ||
		verb == updateCommand && onWorkspacePull && o.Author == pull.Author && pull.FromFork
	if !can && !isHarmless {
		return r.view.Localize("Not done: commands count only from people with write access."), nil
	}
	if verb == helpCommand {
		return r.help(), nil
	}
	if it := r.invalidTarget(o.Thread, text); it != nil && !onWorkspacePull {
		waits := r.view.Localize("This waits until [the mission's file](%s) is mended, as it has errors.",
			r.fileURL("_edit", it.Path))
		return "", cmp.Or(r.commentOnce(o.Thread, "waits "+o.marker, waits), errLater)
	}
	if err := r.checkSpelling(o.Thread, verb, text); err != nil {
		return "", err
	}
	target, rest := r.target(o.Thread, text)
	switch {
	case verb == statusCommand:
		return r.statusOf(ctx, target)
	case verb == updateCommand && onWorkspacePull && text == "":
		return r.updatePull(ctx, o, pull)
	case verb == mergeCommand && onWorkspacePull && text == "":
		return r.mergePull(ctx, o, pull)
	case verb == updateCommand || verb == mergeCommand:
		return r.runOnBranch(ctx, o, verb, target.Mission)
	}
	request, err := r.requestFor(o, verb, target, rest)
	if err != nil {
		return "", err
	}
	if target.Mission == "" {
		return "", r.noTarget(o.Thread)
	}
	answer, err = r.execute(ctx, o, request)
	if errors.Is(err, command.ErrNotYet) {
		return "", r.unknownTarget(target)
	}
	return answer, err
}

func (r *repoPoll) help() string {
	text := r.newPage()
	text.paragraph("Start a comment with one of these. On the issue or the pull request of a mission, " +
		"you can leave out its id.")
	text.table("column|Comment", "column|What it does")
	for _, row := range []struct{ usage, effect i18n.Text }{
		{"status [ID]", "Shows the open missions, or one with its subtasks"},
		{"approve [ID]", "Approves a mission"},
		{"add [ID] NAME", "Adds a subtask; further lines are its description"},
		{"start [ID/SUB]", "Takes a subtask that is ready"},
		{"done [ID/SUB] RESULT", "Completes a subtask"},
		{"assign [ID/SUB] NAME", "Gives a subtask to an agent or a person"},
		{"block [ID|ID/SUB] REASON", "Pauses a mission or a subtask"},
		{"unblock [ID|ID/SUB] [NOTE]", "Lets it go on"},
		{"cancel [ID|ID/SUB] [REASON]", "Drops it"},
		{"reopen [ID|ID/SUB] [NOTE]", "Takes it up again"},
		{"rework [ID] TEXT", "Asks an agent for changes to its work"},
		{"command|update", "Brings the base into a pull request"},
		{"command|merge", "Brings the base into a pull request, checks the result, and merges it"},
	} {
		text.row(code("/mision "+row.usage.In(text.language)), row.effect.In(text.language))
	}
	text.endList(0)
	text.line("On a subtask, these exist: %s. All but `help` and `status` need write access.",
		strings.Join(command.VerbsOn(true), ", "))
	return text.String()
}

func (r *repoPoll) statusOf(ctx context.Context, target mission.Ref) (string, error) {
	if target.Mission == "" {
		return r.describeWorkspace(ctx)
	}
	m := r.view.Lookup(target.Mission)
	if m == nil {
		return "", r.unknownTarget(target)
	}
	text := r.newPage()
	r.describeMission(text, m)
	if pushed, err := r.isPushed(); err != nil || !pushed {
		text.line("Some of this is not pushed yet.")
	}
	return text.String(), nil
}

// requestFor finds a comment's verb in the table. On a subtask's thread, a verb that is only for missions
// is about its mission.
func (r *repoPoll) requestFor(o order, verb string, target mission.Ref, text string) (command.Request, error) {
	if verb == string(command.DoAdd) {
		return r.addRequest(o, target.Mission, text), nil
	}
	onMission := slices.Contains(command.VerbsOn(false), verb)
	onSubtask := slices.Contains(command.VerbsOn(true), verb)
	switch {
	case !onMission && !onSubtask:
		return command.Request{}, mission.Refuse(seeHelp, "there is no command %s", document.Quote(verb))
	case !onMission && target.Subtask == "":
		hint := seeHelp
		if m := r.view.Lookup(target.Mission); m != nil {
			_, unnamed := state.FindSubtask(m, "")
			_, hint = fault.Explain(unnamed) // it lists them
		}
		return command.Request{}, mission.Refuse(hint, "name the subtask, as in /mision %s %s/SUB",
			verb, cmp.Or(target.Mission, "ID"))
	case !onSubtask:
		target.Subtask = ""
	}
	if pull := r.pulls[o.Thread]; verb == string(command.DoRework) && text == "" && pull != nil {
		return r.reworkLastReview(pull, target.Mission)
	}
	text = withoutFlag(text, textOf(verb).Name)
	if verb == string(command.DoAssign) {
		text = r.memberNamed(text)
	}
	if verb == string(command.DoUnblock) && target.Subtask == "" && text != "" {
		return command.Request{Target: target.String(), Text: text, Rule: unblockWithNote}, nil
	}
	return command.Request{Verb: command.Verb(verb), Target: target.String(), Text: text}, nil
}

// unblockWithNote clears every block of a mission. A mission has no note, and the text may be the answer that an agent
// waits for, so each subtask that was blocked gets it.
func unblockWithNote(c *command.Call) error {
	wasPaused, blocked := c.Mission().Block != "", c.Mission().Count(mission.Blocked)
	for _, sub := range slices.Clone(c.Mission().Subtasks) {
		if sub.State != mission.Blocked {
			continue
		}
		if err := c.UnblockTask(sub.ID, c.Request.Text); err != nil {
			return err
		}
	}
	if blocked > 0 && !wasPaused {
		return nil
	}
	return c.Unblock()
}

// textOf describes the text that a verb takes, on a subtask if it can act on one.
func textOf(verb string) (text command.TextSpec) {
	for _, spec := range command.Specs() {
		if string(spec.Verb) == verb && (spec.OnSubtask || text.Name == "") {
			text = spec.Text
		}
	}
	return text
}

// withoutFlag takes a text out of the flag and the quotes in which the command line has it.
func withoutFlag(text, flag string) string {
	match := flagWithValue().FindStringSubmatch(text)
	if match == nil || match[1] != flag {
		return text
	}
	return match[2] + match[3]
}

var flagWithValue = document.Pattern(`(?s)^--([a-z]+)[=\s]\s*(?:"(.*)"|(.*))$`)

// addRequest takes the first line for the name, even if that starts with the id of a subtask.
func (r *repoPoll) addRequest(o order, id mission.ID, text string) command.Request {
	if whole, _ := commandOf(o.Body); id != "" {
		_, whole = cutWord(whole)
		if word, _ := cutWord(whole); strings.Trim(word, "`") != string(id) {
			text = whole
		}
	}
	name, description, _ := strings.Cut(text, "\n")
	return command.Request{
		Verb: command.DoAdd, Target: string(id), Subtasks: []mission.Subtask{{Name: name, Description: description}},
	}
}
