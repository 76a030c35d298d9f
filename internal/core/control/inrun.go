package control

import (
	"os"

	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// The variables by which a running agent's own mision calls reach the real workspace, under its own name.
const (
	RunVariable       = "MISION_RUN"
	WorkspaceVariable = "MISION_WORKSPACE"
	ActorVariable     = "MISION_AS"
)

// These guards stop mistakes. An agent that unsets the variables is only stopped by an operating-system sandbox.

// InRun reports whether this process was started by a running agent.
func InRun() bool { return inRun() }

func inRun() bool { return os.Getenv(RunVariable) != "" }

// notInRun refuses to a running agent what only a person may do.
func notInRun(what string) error {
	if inRun() {
		return mission.Refuse("ask a person: mision task block TASK --reason \"…\"", "a running agent cannot %s", what)
	}
	return nil
}

// caller is who gives a command. In a run, that is its agent and nobody else.
func (c *Control) caller(s *Survey, as string) (actor, error) {
	if !inRun() {
		return c.actor(&s.Rules, as), nil
	}
	by := c.actor(&s.Rules, os.Getenv(ActorVariable))
	if !s.IsAgent(by.name) || as != "" && c.actor(&s.Rules, as).name != by.name {
		return by, notInRun("act in another's name")
	}
	return by, nil
}

// guard judges an order's steps, and all that follows from them. The first own of them are the order's.
func (s *Survey) guard(o order, before *mission.Mission, steps []mission.Step, own int) error {
	for i, step := range steps {
		sub := before.Subtask(step.Subtask)
		if step.Event == mission.Complete && i < own && !o.proved && sub != nil && sub.Running() && s.IsAgent(o.by.name) {
			if p := partner.Find(s.Partners, sub.Partner); p == nil || p.Kind != partner.Outbox {
				return mission.Refuse("end your run with the result as its last words",
					"%s/%s is completed by the daemon, once its checks pass", before.ID, sub.ID)
			}
		}
		adds := step.Event == mission.Edit && step.Subtask != "" && sub == nil
		blocksOwn := step.Event == mission.Block && sub != nil && sub.Run == os.Getenv(RunVariable)
		switch {
		case step.Event == mission.Approve:
			if err := notInRun("approve a mission"); err != nil {
				return err
			}
		case i < own && !adds && !blocksOwn && step.Event != mission.Create:
			if err := notInRun(
				"do that: it may read, send messages, add subtasks, propose missions and block its own subtask"); err != nil {
				return err
			}
		}
	}
	return nil
}
