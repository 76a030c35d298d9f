package mission

import (
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/intent"
)

// markDestructive flags an open subtask whose texts ask for something destructive.
func (s *Subtask) markDestructive() {
	s.Destructive = s.Destructive || s.State.Open() && intent.IsDestructive(s.Name, s.Description, s.Action)
}

// guardConfirmation stops an agent's edit from bypassing a person's confirmation. An agent may not clear the flag, and
// changing what the subtask asks for clears the confirmation.
func (mc *Machine) guardConfirmation(before, s *Subtask) error {
	switch {
	case !mc.IsAgent(mc.Actor):
	case before.Destructive && !s.Destructive:
		return Refuse(i18n.Textf("ask %s", mc.m.Responsible()),
			"only a person can say that a subtask is not destructive, and %s is an agent", mc.Actor)
	case before.Name != s.Name || before.Description != s.Description || before.Action != s.Action:
		s.ConfirmedBy = ""
		s.markDestructive()
	}
	return nil
}
