package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
)

const example = `{"steps": [{"id": "api", "description": "…", "agent_action": "…", "files_touched": [], "tables_touched": [], "depends_on": [], ` +
	`"agent": "…", "type": "…", "estimate": "1h", "destructive": false}], "risks": ["…"]}`

// Instructions tell a model how to answer with a plan.
func Instructions(rules *mission.Rules, m *mission.Mission, what mission.Planning) string {
	lines := []string{
		"## " + rules.Localize("How to answer") + "\n",
		rules.Localize("Change no file. Answer with the plan alone, in a JSON object like this:"),
		example,
		rules.Localize(
			`Use as few steps as it takes, %d at most, each with a result that can be checked, and none with the id "plan". Those that do not depend on each other run in parallel.`,
			MaxSteps,
		),
		rules.Localize(
			`Set "destructive" on one that erases or overwrites data. The only values of "agent", with their "type":`),
	}
	for _, a := range rules.Agents.Roster {
		works := agent.Roster{a}.WorksIn(rules.Config.Language)
		lines = append(lines, fmt.Sprintf("- %s %v: %s", a.Name, works, document.Shorten(a.Description, 100)))
	}
	if protected := rules.Config.Protected; len(protected) > 0 {
		lines = append(lines, rules.Localize("No step may touch: %s", strings.Join(protected, ", ")))
	}
	if len(m.Steps()) > 0 {
		current := Active(m).Steps
		for i, step := range current {
			current[i].Type = rules.Spell(i18n.Terms(step.Type))
			current[i].State = mission.State(rules.Spell(step.State.Terms()))
		}
		steps, _ := json.Marshal(current) // it holds only texts and flags
		lines = append(lines,
			rules.Localize("The steps now. Finished ones are never rewritten, and you may depend on them:"), string(steps))
		if what == mission.PlanAdjustment {
			lines = append(lines,
				rules.Localize(
					`Put in "steps" only the new steps and those that change, whole, and in "remove" the ids of those to drop.`))
		} else {
			lines = append(lines, rules.Localize("Give all the steps that are left: they replace the open ones."))
		}
	}
	return strings.Join(lines, "\n")
}

// StepInstructions tell the agent of an ordinary step how to end it, and how to ask for a change of plan or for an expert.
func StepInstructions(rules *mission.Rules, m *mission.Mission, s *mission.Subtask) []string {
	lines := []string{rules.Localize("Begin your last message with a recap of one or two lines.")}
	if rules.HasPlanner {
		lines = append(lines,
			rules.Localize(
				`If the step cannot be done as written, write the line "INFEASIBLE: the reason" and end with {"outcome":"blocked"}.`,
			))
	}
	if rules.MayHandBack(m, s) {
		lines = append(lines,
			rules.Localize(
				`If this is too much work for one step, do not start it: write the line "NEEDS PLAN: the reason" and end with {"outcome":"blocked"}.`,
			))
	}
	if len(m.Children(s.ID)) > 0 {
		lines = append(lines, rules.Localize("Your experts have finished: sum up their results in yours."))
	}
	if boss := rules.Agents.Named(s.Assignee); boss != nil && m.MayHandOver(s) {
		if experts := rules.Agents.Experts(boss); len(experts) > 0 {
			lines = append(lines,
				rules.Localize(
					`To hand a topic to one of your experts (%s), write the line "EXPERT name: the task" and end with {"outcome":"blocked"}. You will go on with its result.`,
					strings.Join(experts.Names(), ", "),
				))
		}
	}
	return lines
}

// A HandOver is a boss's request for an expert.
type HandOver struct{ Expert, Topic string }

var (
	handOverLine   = regexp.MustCompile(`(?m)^[-*"\s]*EXPERTO? +@?([^:\n*]+)[*]*:[* ]*(.*)$`)
	infeasibleLine = regexp.MustCompile(`(?ms)^[-*"\s]*(?:INFEASIBLE|INVIABLE)[*]*:[* ]*(.*)`)
	needsPlanLine  = document.Pattern(`(?ms)^[-*"\s]*(?:NEEDS|NECESITA)(?: A| UN)? PLAN[*]*:[* ]*(.*)`)
)

// HandOvers finds them in the last words of a run that has stopped.
func HandOvers(text string) (found []HandOver) {
	for _, match := range handOverLine.FindAllStringSubmatch(text, MaxSteps) {
		found = append(found, HandOver{strings.TrimSpace(match[1]), match[2]})
	}
	return found
}

// Infeasible finds, in the last words of a run that has stopped, why its step cannot be done.
func Infeasible(text string) (why string, found bool) {
	if match := infeasibleLine.FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}

// NeedsPlan finds, in the last words of a run that has stopped, why a direct request is too large for one step.
func NeedsPlan(text string) (why string, found bool) {
	if match := needsPlanLine().FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}
