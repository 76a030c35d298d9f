package command

import (
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// This file has what commands do to a subtask that is running.

// completeSubtask is the rule of "done". Whoever completes a subtask in the place of its run is on record as its doer.
func completeSubtask(c *Call) error {
	sub := c.Mission().Subtask(c.Subtask)
	ref := mission.Ref{Mission: c.Mission().ID, Subtask: sub.ID}
	switch {
	case sub.TakenOver():
		return mission.Refuse(
			i18n.Textf(`run "mision task done %s" on the machine that has its folder; `+
				`to do without that work, first: mision task reopen %[1]s`, ref),
			"%s has taken %s over, and the work in that folder must pass the checks", sub.StartedBy, ref)
	case hasProcess(c.View, sub) && !c.IsAgent(c.Actor):
		c.Run().CreditActor(sub.ID)
	}
	return c.CompleteTask(c.Subtask, c.Request.Text)
}

// hasProcess reports whether mision is running a partner on a subtask, which may be nil.
func hasProcess(s *state.View, sub *mission.Subtask) bool {
	if sub == nil || !sub.Running() || sub.TakenOver() {
		return false
	}
	p := partner.Find(s.Partners, sub.Partner)
	return p == nil || p.Kind != partner.Outbox
}

// stoppedRun says what becomes of the run of a subtask that has been completed or reassigned, if it had one.
func stoppedRun(s *state.View, before, after *mission.Mission, id mission.SubtaskID) document.Diagnostics {
	was, sub := before.Subtask(id), after.Subtask(id)
	if !hasProcess(s, was) || sub == nil || sub.Running() {
		return nil
	}
	ref, kept := mission.Ref{Mission: after.ID, Subtask: id}, coderepo.RunRef(was.Run)+"^"
	text := i18n.Textf("the run of %s is stopped, and its work so far is kept as %s", was.StartedBy, kept)
	var hint i18n.Text
	switch {
	case sub.State == mission.Completed:
		text = i18n.Textf("the run of %s is stopped, and its work is left out of %s", was.StartedBy, after.ID.Branch())
		hint = i18n.Textf("whatever it changed is kept: git switch -c NAME %s", kept)
	case sub.Assignee == was.Assignee:
		return nil
	case s.IsAgent(sub.Assignee):
		hint = i18n.Textf("%s starts from that work", sub.Assignee)
	default:
		hint = i18n.Textf("to go on from that work: mision takeover %s", ref)
	}
	return document.Diagnostics{document.Top.Warning("run-stopped", text, hint)}
}

// guardHandWork refuses steps that complete a subtask while the work of its takeover is in a folder here, since that
// work would be neither checked nor merged.
func guardHandWork(s *state.View, m *mission.Mission, steps []mission.Step) error {
	for _, step := range steps {
		sub := m.Subtask(step.Subtask)
		if step.Event != mission.Complete || sub == nil || sub.Attempt == 0 {
			continue
		}
		ref := mission.Ref{Mission: m.ID, Subtask: sub.ID}
		if folder := lentFolder(s, m, ref); folder != "" {
			return mission.Refuse(
				i18n.Textf(`to have it checked, run "mision takeover %s" and then "mision task done"; `+
					`to do without it, end the takeover and run "mision clean --unsaved"`, ref),
				"%s has work from a takeover that no check has passed, in %s", ref, folder)
		}
	}
	return nil
}

// leftHandWork says where the work of a takeover is, whenever its subtask moves on without it.
func leftHandWork(s *state.View, before, after *mission.Mission, id mission.SubtaskID) document.Diagnostics {
	was, sub := before.Subtask(id), after.Subtask(id)
	if was == nil || sub == nil || was.Attempt == 0 || was.State == sub.State {
		return nil
	}
	ref := mission.Ref{Mission: after.ID, Subtask: id}
	folder := i18n.Raw(lentFolder(s, after, ref))
	if folder == "" && was.TakenOver() {
		folder = "its folder, on the machine where it was taken over"
	}
	if folder == "" {
		return nil
	}
	hint := i18n.Text("no check has run on it; take what you need from there, and then: mision clean --unsaved")
	if sub.State.Open() {
		hint = i18n.Textf("to go on with it and have it checked: mision takeover %s; "+
			"to have an agent go on with it: mision task assign %[1]s AGENT", ref)
	}
	text := i18n.Textf("what was changed in the takeover of %s is not on %s, and is only in %s",
		ref, after.ID.Branch(), folder)
	return document.Diagnostics{document.Top.Warning("takeover-left", text, hint)}
}

// lentFolder is the folder on this machine in which a person has unsaved work on a subtask, or "".
func lentFolder(s *state.View, m *mission.Mission, task mission.Ref) string {
	code, err := coderepo.Open(s, m)
	if err != nil { // a repository that is not here has no folders
		return ""
	}
	defer code.Close()
	dir, _ := code.TakeoverFolder(s, task)
	return dir
}

// steering is the message of a "steer" request, an order to the agent that has the subtask, and that subtask's name.
func (request Request) steering(s *state.View) (about string, m message.Message, err error) {
	ref := mission.ParseRef(request.Target)
	it, err := s.ReadableMission(s.PreferUnfinished(ref.Mission))
	if err != nil {
		return "", m, err
	}
	sub, err := state.FindCurrentSubtask(it.Current, ref.Subtask)
	if err != nil {
		return "", m, err
	}
	about = mission.Ref{Mission: it.ID(), Subtask: sub.ID}.String()
	switch {
	case !sub.State.Open():
		return "", m, mission.Refuse(i18n.Textf(`ask for changes: mision rework %s "…"`, it.ID()),
			"%s is %s, so nobody would read that", about, sub.State)
	case mission.Clean(request.Text) == "":
		return "", m, mission.Refuse("say what should change", "there is nothing to tell the agent")
	}
	return about, message.Message{Kind: message.Order, Context: sub.Name, Expectation: request.Text}, nil
}
