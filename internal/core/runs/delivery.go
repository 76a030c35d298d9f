package runs

import (
	"fmt"
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/prompt"
	"control-mision/internal/store/workspace"
)

// A delivery is a file beside a mission that holds the whole of a run's long text. The mission's file has its start.

// maxResult is the longest result that stays in the mission's file.
const maxResult = 1000

// abridge is what a mission's file holds in place of a delivery's text.
func abridge(text, delivery string) string {
	return fmt.Sprintf("%s (%s)", document.Shorten(text, maxResult/2), delivery)
}

var deliveryMention = document.Pattern(`\((` + workspace.DeliveriesDirName + `/[^/()\s]+\.md)\)`)

// Deliveries names, from the mission's folder, the files that hold the whole of a text of its file.
func Deliveries(text string) (names []string) {
	for _, match := range deliveryMention().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// unabridge puts back the deliveries that a text of a mission's file mentions. It returns the text with the path of the
// last of them, or else of the mission's file. A delivery that cannot be read leaves its start, and gives a warning.
func unabridge(ws *workspace.Workspace, missionPath, text string) (whole prompt.File, warnings document.Diagnostics) {
	whole = prompt.File{Path: missionPath, Text: text}
	for _, match := range deliveryMention().FindAllStringSubmatch(text, -1) {
		file := path.Join(path.Dir(missionPath), match[1])
		if !ws.IsDoc(file) {
			missing := document.Top.Warning("missing-delivery", "a result names this file, which is missing or is a link",
				"restore it from the git history")
			warnings = append(warnings, document.Diagnostics{missing}.In(file)...)
			continue
		}
		content, problems := ws.ReadFile(file).Text()
		if problems != nil {
			warnings = append(warnings, problems.In(file)...)
			continue
		}
		whole.Path = file
		if start := abridge(content, match[1]); strings.Contains(whole.Text, start) {
			whole.Text = strings.Replace(whole.Text, start, strings.TrimSpace(content), 1)
		} else { // a person has edited one of the two, so both are given
			whole.Text += "\n\n" + content
		}
	}
	return whole, warnings
}
