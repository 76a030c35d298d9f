package control

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/store/workspace"
)

// A Trouble is a kind of failure that lasts until its next success.
type Trouble string

// The troubles. Each is also the kind of its alert.
const (
	TroubleSync  Trouble = "out-of-sync"
	TroubleGitea Trouble = "gitea"
)

func (c *Control) troublePath(t Trouble) string {
	return filepath.Join(c.ws.PrivateDir(), string(t)+".json")
}

// NoteTrouble raises an alert for an error or, with none, clears it. The log has the error too, so a failure to note it is let go.
func (c *Control) NoteTrouble(t Trouble, failure error) {
	if failure == nil {
		_ = os.Remove(c.troublePath(t))
		return
	}
	if fault, hint := Explain(failure); fault != Busy {
		data, _ := json.Marshal(SyncError{failure.Error(), hint})
		_ = os.MkdirAll(c.ws.PrivateDir(), 0o777)
		_ = os.WriteFile(c.troublePath(t), data, 0o666)
	}
}

func (c *Control) hasTrouble(t Trouble) bool {
	_, err := os.Stat(c.troublePath(t))
	return err == nil
}

// machineAlerts are about this clone and this machine, not about a mission.
func (c *Control) machineAlerts(s *Survey) (alerts []Alert) {
	for _, t := range []Trouble{TroubleSync, TroubleGitea} {
		var noted SyncError
		if data, err := os.ReadFile(c.troublePath(t)); err == nil && json.Unmarshal(data, &noted) == nil &&
			(t != TroubleGitea || s.Config.Gitea.URL != "") {
			alerts = append(alerts, Alert{Kind: string(t), Message: noted.Message, Hint: noted.Hint})
		}
	}
	if alert, ok := s.TrustAlert(); ok {
		alerts = append(alerts, alert)
	}
	notes, _ := os.ReadDir(c.ws.Abs(workspace.ConflictsDir)) // there are usually none
	for _, note := range notes {
		file := workspace.ConflictsDir + "/" + note.Name()
		title, rest, _ := strings.Cut(string(c.ws.ReadFile(file).Data), "\n")
		if about, ok := strings.CutPrefix(strings.TrimSpace(title), "# "); ok && workspace.Conflicts.Matches(file) {
			id, _ := workspace.MissionID(about)
			alerts = append(alerts, Alert{
				Kind: "conflict", Mission: id, Message: fmt.Sprintf("there is a conflict in %s. %s",
					about, document.FirstParagraph(rest)),
				Hint: fmt.Sprintf("%s has the other version; delete it when that is settled", file),
			})
		}
	}
	return append(alerts, s.copyAlerts()...)
}

// TrustAlert is raised while a change waits for "mision trust".
func (s *Survey) TrustAlert() (Alert, bool) {
	var names []string
	for _, change := range s.Untrusted() {
		names = append(names, change.Name)
	}
	return Alert{
		Kind: "untrusted", Message: "not in effect on this machine yet: " + document.Shorten(strings.Join(names, "; "), 300),
		Hint: `"mision trust" shows what changed; scripts and runs are paused until then`,
	}, len(names) > 0
}
