package forge

import (
	"errors"
	"strings"

	"control-mision/internal/base/document"
)

// A marker is an HTML comment at the start of each text that the poller writes. It is how the poller finds its own
// comments again: the account does not tell, since the token may be a person's.
const markerStart, markerEnd = "<!-- mision:", " -->"

func withMarker(marker, text string) string { return markerStart + marker + markerEnd + "\n" + text }

func markerOf(body string) string {
	if rest, ok := strings.CutPrefix(body, markerStart); ok {
		marker, _, _ := strings.Cut(rest, markerEnd)
		return marker
	}
	return ""
}

// findMarked returns a thread's comment with a marker, or nil. One by a user with no write access does not count.
func (r *repoPoll) findMarked(thread int64, marker string) (*Comment, error) {
	for _, comment := range inOrder(r.comments) {
		if comment.Thread != thread || markerOf(comment.Body) != marker {
			continue
		}
		can, err := r.canWrite(comment.Author)
		if err != nil || can {
			return comment, err
		}
	}
	return nil, nil
}

// putComment creates or updates a thread's comment with a marker.
func (r *repoPoll) putComment(thread int64, marker, text string) error {
	body := withMarker(marker, text)
	comment, err := r.findMarked(thread, marker)
	if err != nil {
		return err
	}
	if comment != nil {
		if strings.TrimSpace(comment.Body) == strings.TrimSpace(body) {
			return nil
		}
		err := r.client.EditComment(comment.ID, body)
		if err == nil {
			comment.Body = body
		}
		if !errors.Is(err, ErrNotFound) {
			return err
		}
		delete(r.comments, comment.ID)
	}
	comment, err = r.client.CreateComment(thread, body)
	if err != nil {
		return err
	}
	r.comments[comment.ID] = comment
	return nil
}

// code wraps users' text in a Markdown code span, where it cannot become a link, a mention or HTML.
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
