package forge

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// A marker is an HTML comment at the start of each text that the poller writes. It is how the poller finds its own
// comments again: the account does not tell, since the token may be a person's. And as a command must come first in a
// comment, nothing that the poller writes can be one.
const markerStart, markerEnd = "<!-- mision:", " -->"

func withMarker(marker, text string) string {
	return markerStart + marker + markerEnd + "\n" + strings.TrimSpace(text)
}

func markerOf(body string) string {
	marker, _ := cutMarker(body)
	return marker
}

// cutMarker splits a text after its marker. What follows may start with another.
func cutMarker(body string) (marker, rest string) {
	rest, ok := strings.CutPrefix(body, markerStart)
	if !ok {
		return "", body
	}
	marker, rest, _ = strings.Cut(rest, markerEnd)
	return marker, strings.TrimSpace(rest)
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// findMarked returns a thread's comment with a marker, or nil. One by a user with no write access does not count.
func (r *repoPoll) findMarked(thread int64, marker string) (*Comment, error) {
	for _, comment := range inOrder(r.threads[thread]) {
		if markerOf(comment.Body) != marker {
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
		if err := r.editComment(comment, body); !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	comment, err = r.client.CreateComment(thread, body)
	if errors.Is(err, ErrNotFound) {
		r.forget(thread)
		return nil
	}
	if err == nil {
		r.addComment(comment)
	}
	return err
}

// commentOnce creates a thread's comment with a marker, unless it is there.
func (r *repoPoll) commentOnce(thread int64, marker, text string) error {
	comment, err := r.findMarked(thread, marker)
	if err != nil || comment != nil {
		return err
	}
	return r.putComment(thread, marker, text)
}

func (r *repoPoll) editComment(comment *Comment, body string) error {
	if isSameText(comment.Body, body) {
		return nil
	}
	err := r.client.EditComment(comment.ID, body)
	if err == nil {
		comment.Body = body
	} else if errors.Is(err, ErrNotFound) {
		delete(r.threads[comment.Thread], comment.ID)
	}
	return err
}

// editIssue leaves an issue alone if it is as it should be.
func (r *repoPoll) editIssue(issue *Issue, body string, open bool) error {
	var edit IssueEdit
	if !isSameText(issue.Body, body) {
		edit.Body = &body
	}
	if issue.Open != open {
		edit.Open = &open
	}
	if edit == (IssueEdit{}) {
		return nil
	}
	err := r.client.EditIssue(issue.Number, edit)
	if errors.Is(err, ErrNotFound) {
		r.forget(issue.Number)
		return nil
	}
	if err == nil {
		issue.Body, issue.Open = body, open
	}
	return err
}

func isSameText(a, b string) bool {
	return strings.TrimSpace(strings.ReplaceAll(a, "\r\n", "\n")) == strings.TrimSpace(strings.ReplaceAll(b, "\r\n", "\n"))
}
