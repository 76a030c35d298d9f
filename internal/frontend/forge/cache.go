package forge

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/store/gitrepo"
)

// A cache is what earlier polls have read of one repository. It only saves calls: a poll with an empty cache reads
// everything, and comes to the same conclusions.
type cache struct {
	pulls map[int64]*Pull
	// newestPulls has the number of the newest pull request of each of the repository's own branches.
	newestPulls map[string]int64
	issues      map[int64]*Issue
	// threads has, by issue or pull request, the comments that may matter: see matters.
	threads map[int64]map[int64]*Comment
	// accounts has everyone who has been seen to take part, by their name in lower case.
	accounts map[string]User
	noIssues bool
	// recent has a digest of each thing that the last refresh brought, which the next may bring again.
	recent map[string]bool
	// hasNews is set when a refresh brings anything else, until a poll begins with that.
	hasNews bool
	// asOf is the server's time at the start of the last successful refresh.
	asOf time.Time

	// reviews has those of each open pull request, as they were when it was last updated.
	reviews map[int64]reviewList
	// validated has, by pull request, the commits that were last validated.
	validated map[int64]string
	// tips and readCommits are the branches and the commits whose messages have been read.
	tips        map[string]string
	readCommits map[string]bool
	// completions are the "Completes" lines of those commits that have not been applied yet.
	completions []completion
	// unvouched has the issues that nobody with write access had labelled, with the time of their last update then.
	unvouched map[int64]time.Time
	// compared has, by base, the version of the waiting work that was last searched for conflicts.
	compared map[string]string
	// authors has the accounts that wrote the commits which left a file invalid.
	authors map[gitrepo.ID]User
	// results has, by a command's source, the answer that waits for its commits to be pushed.
	results map[string]string
}

type reviewList struct {
	reviews []Review
	asOf    time.Time
}

func newCache() *cache {
	return &cache{
		pulls:       map[int64]*Pull{},
		newestPulls: map[string]int64{},
		issues:      map[int64]*Issue{},
		threads:     map[int64]map[int64]*Comment{},
		accounts:    map[string]User{},
		reviews:     map[int64]reviewList{},
		validated:   map[int64]string{},
		tips:        map[string]string{},
		readCommits: map[string]bool{},
		unvouched:   map[int64]time.Time{},
		compared:    map[string]string{},
		authors:     map[gitrepo.ID]User{},
		results:     map[string]string{},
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
	c.noteNews(changes)
	for _, pull := range changes.Pulls {
		c.addPull(pull)
		c.noteAccounts(pull.Author)
		if !pull.Open {
			delete(c.reviews, pull.Number)
			delete(c.validated, pull.Number)
		}
	}
	for _, issue := range changes.Issues {
		c.issues[issue.Number] = issue
		c.noteAccounts(issue.Author, issue.Assignee)
	}
	for _, comment := range changes.Comments {
		c.addComment(comment)
		c.noteAccounts(comment.Author)
	}
	for _, comment := range changes.Comments {
		if !c.matters(comment) {
			delete(c.threads[comment.Thread], comment.ID)
		}
	}
	c.noIssues, c.asOf = changes.NoIssues, changes.AsOf
	return nil
}

func (c *cache) noteNews(changes *Changes) {
	recent := map[string]bool{}
	note := func(text string) {
		key := digest(text)
		recent[key] = true
		c.hasNews = c.hasNews || !c.recent[key]
	}
	note(fmt.Sprint("no issues ", changes.NoIssues))
	for _, pull := range changes.Pulls {
		note(fmt.Sprint("pull ", *pull))
	}
	for _, issue := range changes.Issues {
		note(fmt.Sprint("issue ", *issue))
	}
	for _, comment := range changes.Comments {
		note(fmt.Sprint("comment ", *comment))
	}
	c.recent = recent
}

func (c *cache) noteAccounts(users ...User) {
	for _, user := range users {
		if user.ID > 0 {
			c.accounts[strings.ToLower(user.Name)] = user
		}
	}
}

func (c *cache) addPull(pull *Pull) {
	c.pulls[pull.Number] = pull
	if !pull.FromFork {
		c.newestPulls[pull.Branch] = max(c.newestPulls[pull.Branch], pull.Number)
	}
}

func (c *cache) addComment(comment *Comment) {
	if c.threads[comment.Thread] == nil {
		c.threads[comment.Thread] = map[int64]*Comment{}
	}
	c.threads[comment.Thread][comment.ID] = comment
}

// matters is true of a comment with a command or a marker, and of one that may answer a notice.
func (c *cache) matters(comment *Comment) bool {
	if isCommand(comment.Body) || markerOf(comment.Body) != "" || hasMisplacedCommand(comment.Body) {
		return true
	}
	if issue := c.issues[comment.Thread]; issue != nil && isNotice(markerOf(issue.Body)) {
		return true
	}
	for _, other := range c.threads[comment.Thread] {
		if other.ID < comment.ID && isNotice(markerOf(other.Body)) {
			return true
		}
	}
	return false
}

// comments lists those of every thread, oldest first.
func (c *cache) comments() []*Comment {
	all := map[int64]*Comment{}
	for _, thread := range c.threads {
		maps.Copy(all, thread)
	}
	return inOrder(all)
}

// forget drops an issue that was deleted.
func (c *cache) forget(thread int64) {
	delete(c.issues, thread)
	delete(c.threads, thread)
}

// reviewsOf asks for a pull request's reviews only if it has been updated since, as it is by each of them.
func (r *repoPoll) reviewsOf(pull *Pull) ([]Review, error) {
	known, ok := r.reviews[pull.Number]
	if ok && (r.reviewsRead[pull.Number] || known.asOf.Sub(pull.UpdatedAt) > overlap) {
		return known.reviews, nil
	}
	reviews, err := r.client.Reviews(pull.Number)
	if err == nil {
		r.reviews[pull.Number] = reviewList{reviews, r.asOf}
		r.reviewsRead[pull.Number] = true
	}
	return reviews, err
}

// inOrder returns a map's values, sorted by their keys.
func inOrder[T any](byNumber map[int64]T) (items []T) {
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		items = append(items, byNumber[number])
	}
	return items
}
