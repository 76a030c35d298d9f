package merger

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

const (
	lineWidth = 72
	// maxAccount is how much of the mission's description, or of one result, a message has.
	maxAccount = 600
)

// message is that of the commit which puts a mission on its base: what was asked, what was done, and who did it.
func message(m *mission.Mission, merger gitrepo.Identity, authors []gitrepo.Identity) string {
	subject := document.Shorten(m.Name, lineWidth)
	var paragraphs []string
	add := func(text string) {
		text = document.Wrap(document.Shorten(document.FirstParagraph(text), maxAccount), lineWidth)
		if text != "" && text != subject && !slices.Contains(paragraphs, text) {
			paragraphs = append(paragraphs, text)
		}
	}
	add(m.Description)
	for _, sub := range m.Subtasks {
		if sub.State != mission.Completed || sub.Work == "" || sub.ReadOnly() {
			continue
		}
		if sub.FollowUp != mission.FollowUpBase {
			add(sub.Result)
		}
		// The work of a subtask that resolved a conflict is in a merge, whose author is not among the others.
		if agent := localrun.AgentIdentity(sub.StartedBy); sub.Run != "" && !slices.Contains(authors, agent) {
			authors = append(authors, agent)
		}
	}
	text := subject + "\n\n" + history.Body(strings.Join(paragraphs, "\n\n"))
	text += fmt.Sprintf("%s: %s\n", history.Mission, m.ID)
	for _, author := range authors {
		if author.Email != merger.Email {
			text += fmt.Sprintf("Co-authored-by: %s <%s>\n", author.Name, author.Email)
		}
	}
	return text
}
