package merger

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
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
		if leftWork(&sub) && sub.FollowUp != mission.FollowUpBase {
			add(sub.Result)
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

func leftWork(sub *mission.Subtask) bool {
	return sub.State == mission.Completed && sub.Work != "" && !sub.ReadOnly()
}

// coAuthors adds to the authors of a mission's commits whoever did its subtasks, since the work of one that resolved a
// conflict is in a merge, whose author is not among them. A person is named by their real address, or not at all.
func coAuthors(s *state.View, m *mission.Mission, authors []gitrepo.Identity) []gitrepo.Identity {
	for _, sub := range m.Subtasks {
		if !leftWork(&sub) || sub.Run == "" {
			continue
		}
		doer := localrun.AgentIdentity(sub.StartedBy)
		if sub.ByHand() {
			doer = s.ActorNamed(sub.StartedBy).Author
		}
		isDoer := func(author gitrepo.Identity) bool { return author.Email == doer.Email }
		if sub.ByHand() && strings.HasSuffix(doer.Email, localrun.ReservedDomain) {
			authors = slices.DeleteFunc(authors, isDoer)
		} else if !slices.ContainsFunc(authors, isDoer) {
			authors = append(authors, doer)
		}
	}
	return authors
}
