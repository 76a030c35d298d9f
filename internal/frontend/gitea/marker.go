package gitea

import (
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
)

// Our comments start with a marker, since the token may be a person's own and the account tells nothing.

const markerStart, markerEnd = "<!-- mision:", " -->"

func marked(marker, text string) string { return markerStart + marker + markerEnd + "\n" + text }

func markerOf(body string) string {
	if rest, ok := strings.CutPrefix(body, markerStart); ok {
		marker, _, _ := strings.Cut(rest, markerEnd)
		return marker
	}
	return ""
}

// ours finds our comment with a marker, on a thread or on any. A marker that a stranger typed does not count.
func (v *visit) ours(thread int64, marker string) (*sdk.Comment, error) {
	for _, comment := range inOrder(v.comments) {
		if markerOf(comment.Body) == marker && (thread == 0 || threadOf(comment) == thread) {
			if can, err := v.canWrite(comment.Poster); err != nil || can {
				return comment, err
			}
		}
	}
	return nil, nil
}

// say makes the comment with a marker read as given, and writes it if it is not there.
func (v *visit) say(thread int64, marker, text string) error {
	body := marked(marker, text)
	comment, err := v.ours(thread, marker)
	if err != nil || comment != nil && strings.TrimSpace(comment.Body) == strings.TrimSpace(body) {
		return err
	}
	if comment != nil {
		_, response, err := v.EditIssueComment(v.owner, v.name, comment.ID, sdk.EditIssueCommentOption{Body: body})
		if status(response) != http.StatusNotFound {
			if err == nil {
				comment.Body = body
			}
			return v.explain("edit a comment", status(response), err)
		}
		delete(v.comments, comment.ID)
	}
	comment, response, err := v.CreateIssueComment(v.owner, v.name, thread, sdk.CreateIssueCommentOption{Body: body})
	if err == nil {
		v.comments[comment.ID] = comment
	}
	return v.explain("write a comment", status(response), err)
}

// code shows users' text as it is: inside a code span it cannot become a link, a mention or HTML.
func code(text string) string {
	text = document.Shorten(text, 400)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}
