// Package forge is the front end for a code forge: it turns pull requests, issues, comments and pushes into commands
// on missions, and reports back in comments and commit statuses. It knows no forge's API, which is behind a Client.
//
// It polls. A webhook only makes it poll sooner, so dropped, repeated and reordered deliveries all end in the same
// state.
package forge

import (
	"context"
	"errors"
	"iter"
	"time"

	"control-mision/internal/rules/config"
)

// Connect makes a client for one repository. The client works until the context ends.
type Connect func(ctx context.Context, server string, repo config.Slug) (Client, error)

// A Client reads and writes one repository of a forge. Issues and pull requests share one series of numbers.
type Client interface {
	// Changes lists what was updated since a time, and every open pull request. The zero time gives everything.
	Changes(since time.Time) (*Changes, error)
	// CanWrite reports whether a user has write access.
	CanWrite(User) (bool, error)
	// MergedBy returns who merged a pull request, which Changes may leave out.
	MergedBy(pull int64) (User, error)
	// Reviews lists a pull request's reviews, oldest first.
	Reviews(pull int64) ([]Review, error)
	// LineComments lists the comments that a review made on lines.
	LineComments(pull, review int64) ([]LineComment, error)
	// LabelsAdded lists each time that someone added a label to an issue.
	LabelsAdded(issue int64) ([]LabelAdded, error)
	// Branches lists the branches.
	Branches() ([]Branch, error)
	// Commits lists a branch's commits, newest first, without those of the revision exclude if that still exists.
	Commits(branch Branch, exclude string) iter.Seq2[Commit, error]

	// CreateComment comments on an issue or a pull request.
	CreateComment(thread int64, body string) (*Comment, error)
	// EditComment replaces a comment's text. It returns ErrNotFound if the comment was deleted.
	EditComment(id int64, body string) error
	// CreateIssue opens an issue.
	CreateIssue(title, body string) (*Issue, error)
	// CloseIssue closes an issue.
	CloseIssue(number int64) error
	// CreatePull opens a pull request. It returns ErrExists if the branch already has an open one.
	CreatePull(branch, base, title, body string) (*Pull, error)
	// OpenPull returns the open pull request of one of the repository's own branches, or nil.
	OpenPull(branch string) (*Pull, error)
	// MergePull merges a pull request within the rules of its base, and returns the commit that this made.
	MergePull(*Pull, Merge) (commit string, err error)
	// EditPull replaces a pull request's description.
	EditPull(pull *Pull, body string) error
	// SetStatus sets a commit's status under the name config.StatusContext, unless it has it already.
	SetStatus(commit string, status Status) error
}

// The errors of a Client that the poller acts on.
var (
	ErrNotFound = errors.New("it was deleted")
	ErrExists   = errors.New("it exists already")
)

// Changes is what a repository has that is new.
type Changes struct {
	Pulls    []*Pull
	Issues   []*Issue
	Comments []*Comment
	// AsOf is the server's time before it was asked, or zero if that is not known.
	AsOf time.Time
}

// A User is an account. The zero User is nobody.
type User struct {
	ID   int64
	Name string
}

// A Pull is a pull request.
type Pull struct {
	Number    int64
	URL, Body string
	Author    User
	Open      bool
	// Branch is what it proposes to merge into Base, and Commit is that branch's tip.
	Branch, Base, Commit string
	FromFork             bool
	// ClosedAt and MergedAt are zero until that happens.
	CreatedAt, UpdatedAt, ClosedAt, MergedAt time.Time
	MergedBy                                 User
}

func (p *Pull) isMerged() bool { return !p.MergedAt.IsZero() }

// A Merge says how a pull request is merged.
type Merge struct {
	Method config.MergeMethod
	// Tip is the commit at which its branch must still be.
	Tip         string
	Title, Body string
}

// An Issue is an issue that is not a pull request.
type Issue struct {
	Number               int64
	URL, Title, Body     string
	Author               User
	Open                 bool
	Labels               []string
	CreatedAt, UpdatedAt time.Time
}

// A Comment is on the issue or the pull request whose number is Thread.
type Comment struct {
	ID, Thread int64
	Body       string
	Author     User
	CreatedAt  time.Time
}

// A Review is someone's verdict on a pull request. One that only comments neither approves nor requests changes.
type Review struct {
	ID                        int64
	URL, Body                 string
	Author                    User
	Approves, RequestsChanges bool
	SubmittedAt               time.Time
}

// A LineComment is a review's comment on one line of a file.
type LineComment struct {
	Path string
	Line uint64
	Body string
}

// LabelAdded says who put a label on an issue.
type LabelAdded struct {
	Label string
	By    User
}

// A Branch is a branch with the commit at its tip.
type Branch struct{ Name, Commit string }

// A Commit is a commit that was pushed. Author is the zero User if its author has no account.
type Commit struct {
	ID, URL, Message        string
	Author                  User
	AuthorName              string
	AuthoredAt, CommittedAt time.Time
}

// A Status is the result of a check on a commit.
type Status struct {
	Passed       bool
	Summary, URL string
}
