package forge

import (
	"maps"
	"slices"
	"time"
)

// A cache is what earlier polls have read of one repository. It only saves calls: a poll with an empty cache reads
// everything, and comes to the same conclusions.
type cache struct {
	pulls  map[int64]*Pull
	issues map[int64]*Issue
	// comments has only the commands, and the comments with a marker.
	comments map[int64]*Comment
	// asOf is the server's time at the start of the last successful refresh.
	asOf time.Time

	// validated has, by pull request, the commits that were last validated.
	validated map[int64]string
	// tips and readCommits are the branches and the commits whose messages have been read.
	tips        map[string]string
	readCommits map[string]bool
	// completions are the "Completes" lines of those commits that have not been applied yet.
	completions []completion
	// unvouched has the issues that nobody with write access had labelled, with the time of their last update then.
	unvouched map[int64]time.Time
}

func newCache() *cache {
	return &cache{
		pulls:       map[int64]*Pull{},
		issues:      map[int64]*Issue{},
		comments:    map[int64]*Comment{},
		validated:   map[int64]string{},
		tips:        map[string]string{},
		readCommits: map[string]bool{},
		unvouched:   map[int64]time.Time{},
	}
}

// overlap covers what was written just before the last refresh and became visible after it.
const overlap = time.Minute

func (c *cache) refresh(client Client) error {
	var since time.Time
	if !c.asOf.IsZero() {
		since = c.asOf.Add(-overlap)
	}
	changes, err := client.Changes(since)
	if err != nil {
		return err
	}
	for _, pull := range changes.Pulls {
		c.pulls[pull.Number] = pull
	}
	for _, issue := range changes.Issues {
		c.issues[issue.Number] = issue
	}
	for _, comment := range changes.Comments {
		if isCommand(comment.Body) || markerOf(comment.Body) != "" {
			c.comments[comment.ID] = comment
		} else {
			delete(c.comments, comment.ID)
		}
	}
	c.asOf = changes.AsOf
	return nil
}

// inOrder returns a map's values, sorted by their keys.
func inOrder[T any](byNumber map[int64]T) (items []T) {
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		items = append(items, byNumber[number])
	}
	return items
}
