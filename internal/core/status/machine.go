package status

import (
	"os"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/store/workspace"
)

// machineAlerts are about this clone and this machine, not about a mission.
func machineAlerts(s *state.View) (alerts []state.Alert) {
	for _, t := range []localdata.Trouble{localdata.TroubleSync, localdata.TroubleGitea} {
		noted, ok := s.Store.Local.Trouble(t).Read()
		if ok && (t != localdata.TroubleGitea || s.Config.Gitea.URL != "") {
			alerts = append(alerts, state.Alert{Kind: string(t), Message: noted.Message, Hint: noted.Hint})
		}
	}
	if alert, ok := s.TrustAlert(); ok {
		alerts = append(alerts, alert)
	}
	notes, _ := os.ReadDir(s.Workspace.Abs(workspace.ConflictsDir)) // there are usually none
	for _, note := range notes {
		file := workspace.ConflictsDir + "/" + note.Name()
		title, rest, _ := strings.Cut(string(s.Workspace.ReadFile(file).Data), "\n")
		if about, ok := strings.CutPrefix(strings.TrimSpace(title), "# "); ok && workspace.Conflicts.Matches(file) {
			id, _ := workspace.MissionID(about)
			alerts = append(alerts, state.Alert{
				Kind: "conflict", Mission: id, Message: i18n.Textf("there is a conflict in %s. %s",
					about, document.FirstParagraph(rest)),
				Hint: i18n.Textf("%s has the other version; delete it when that is settled", file),
			})
		}
	}
	return append(alerts, copyAlerts(s)...)
}
