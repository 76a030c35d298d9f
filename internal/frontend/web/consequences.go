package web

import (
	"slices"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/rules/mission"
)

// This file says, before a button acts, what it will do that its label does not tell.

// subtaskConsequence is empty if the label says it all.
func (f *frame) subtaskConsequence(verb command.Verb, sub *mission.Subtask) string {
	if verb == command.DoConfirm {
		return f.t("It is destructive. Once it is confirmed, an agent may start it.")
	}
	if !sub.Running() {
		if verb == command.DoDone && sub.State == mission.InProgress && sub.StartedBy != "" && sub.StartedBy != f.User {
			return f.t("%s is working on it. This ends their attempt.", sub.StartedBy)
		}
		return ""
	}
	switch verb {
	case command.DoDone:
		return f.t("%s is running on it now. This stops the run, and its work is left out of the mission’s branch.",
			sub.StartedBy)
	case command.DoAssign:
		return f.t("%s is running on it now. Giving it to someone else stops the run; its work so far is kept.",
			sub.StartedBy)
	case command.DoBlock, command.DoCancel, command.DoReopen:
		return f.t("%s is running on it now. This stops the run.", sub.StartedBy)
	}
	return ""
}

// missionConsequence is empty if the label says it all.
func (f *frame) missionConsequence(verb command.Verb, m *mission.Mission) string {
	workflow := f.Workflow(m.Workflow)
	blocked := subtaskNames(m, func(s mission.Subtask) bool { return s.State == mission.Blocked })
	running := subtaskNames(m, func(s mission.Subtask) bool { return s.Running() })
	raises := workflow != nil && m.Priority == mission.Medium &&
		!slices.Contains([]mission.Priority{"", mission.Medium}, workflow.Priority)
	switch {
	case verb == command.DoApprove && raises:
		return f.t("Its workflow changes its priority to %s.", f.label(string(workflow.Priority)))
	case verb == command.DoUnblock && blocked != "":
		return f.t("This clears the block of each of these subtasks: %s.", blocked)
	case verb == command.DoBlock && running != "":
		return f.t("Nothing new starts, but these runs go on to their end unless you stop them: %s.", running)
	case verb == command.DoCancel && running != "":
		return f.t("This stops the runs of these subtasks: %s.", running)
	case verb != command.DoReopen:
		return ""
	case !m.StartedAt.IsZero() || m.Count(mission.InProgress, mission.Completed) > 0:
		return f.t("It was approved before, so agents may start on it at once.")
	case f.Config.AutoApproval || workflow != nil && workflow.AutoApproval:
		return f.t("It needs no approval, so agents may start on it at once.")
	}
	return f.t("It was never approved, so it will wait for approval again.")
}

func subtaskNames(m *mission.Mission, keep func(mission.Subtask) bool) string {
	var names []string
	for _, sub := range m.Subtasks {
		if keep(sub) {
			names = append(names, sub.Name)
		}
	}
	return strings.Join(names, ", ")
}

// WorkflowLabel is a workflow's name, with what choosing it does to a new mission.
func (f *frame) WorkflowLabel(w *mission.Workflow) string {
	var effects []string
	if w.AutoApproval {
		effects = append(effects, f.t("starts at once, with no approval"))
	}
	if w.Priority != "" {
		effects = append(effects, f.t("priority %s unless you choose one", f.label(string(w.Priority))))
	}
	if effects == nil {
		return w.Name
	}
	return w.Name + ": " + strings.Join(effects, "; ")
}
