package runs

import (
	"os"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// LastRun returns the id of a subtask's last run, whose log is on this machine.
func LastRun(s *state.View, task string) (string, error) {
	ref := mission.ParseRef(task)
	it, err := s.ReadableMission(s.PreferUnfinished(ref.Mission))
	if err != nil {
		return "", err
	}
	sub, err := state.FindCurrentSubtask(it.Current, ref.Subtask)
	if err != nil {
		return "", err
	}
	if !mission.ID(sub.Run).Valid() {
		return "", mission.Refuse(i18n.Textf(`"mision why %s" says what it waits for`, task), "%s has had no run", task)
	}
	if _, err := os.Stat(s.Store.Local.RunLogPath(sub.Run)); err != nil {
		return "", mission.Refuse("look on the machine that ran it; logs are kept for 30 days at most",
			"the log of the run %s is not here", sub.Run)
	}
	return sub.Run, nil
}
