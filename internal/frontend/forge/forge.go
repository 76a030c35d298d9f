// Package forge is the front end for a code forge. It turns pull requests, issues, comments and pushes into commands on
// missions, and tells people there what has come of them. It knows no forge's API, which is behind a Client.
//
// It polls. A webhook only makes it poll sooner, so dropped, repeated and reordered deliveries all end in the same
// state. A poll first listens, then pushes what that has committed, and only then announces.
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
	// MayMerge reports whether the rules of a branch let a user with write access merge into it.
	MayMerge(user User, branch string) (bool, error)
	// IsProtected reports whether a branch has any such rules.
	IsProtected(branch string) (bool, error)

	// CreateComment comments on an issue or a pull request. It returns ErrNotFound if that was deleted.
	CreateComment(thread int64, body string) (*Comment, error)
	// EditComment replaces a comment's text. It returns ErrNotFound if the comment was deleted.
	EditComment(id int64, body string) error

	// CreateIssue opens an issue. It is assigned to an account, if one is given and can be.
	CreateIssue(title, body, assignee string) (*Issue, error)
	// EditIssue gives an issue a text and a state. It returns ErrNotFound if the issue was deleted.
	EditIssue(number int64, edit IssueEdit) error
	// PinIssue puts an issue at the top of the list.
	PinIssue(number int64) error
	// Events lists who has labelled, closed and reopened an issue, oldest first.
	Events(issue int64) ([]Event, error)

	// CreatePull opens a pull request. It returns ErrExists if the branch already has an open one.
	CreatePull(branch, base, title, body string) (*Pull, error)
	// OpenPull returns the open pull request of one of the repository's own branches, or nil.
	OpenPull(branch string) (*Pull, error)
	// EditPull replaces a pull request's description.
	EditPull(pull *Pull, body string) error
	// MergePull merges a pull request within the rules of its base, and returns the commit that this made. It may fail
	// with a StillCheckingError.
	MergePull(*Pull, Merge) (commit string, err error)
	// MergedBy returns who merged a pull request, which Changes may leave out.
	MergedBy(pull int64) (User, error)
	// RequestReview asks an account for a review.
	RequestReview(pull int64, account string) error
	// Reviews lists a pull request's reviews, oldest first.
	Reviews(pull int64) ([]Review, error)
	// LineComments lists the comments that a review made on lines.
	LineComments(pull, review int64) ([]LineComment, error)

	// Branches lists the branches.
	Branches() ([]Branch, error)
	// Commits lists a branch's commits, newest first, without those of the revision exclude if that still exists.
	Commits(branch Branch, exclude string) iter.Seq2[Commit, error]
	// AuthorOf returns the account that wrote a commit, or the zero User.
	AuthorOf(commit string) (User, error)
	// SetStatus sets a commit's status under the name config.StatusContext, unless it has it already.
	SetStatus(commit string, status Status) error
	// FailedStatuses lists the other statuses of a commit that say that it has failed.
	FailedStatuses(commit string) ([]Status, error)
}

// The errors of a Client that the poller acts on.
var (
	ErrNotFound = errors.New("it was deleted")
	ErrExists   = errors.New("it exists already")
)

// A StillCheckingError is the refusal of a merge by a forge that has not yet worked out whether it is possible.
type StillCheckingError struct{ Refusal error }

func (e StillCheckingError) Error() string { return e.Refusal.Error() }
func (e StillCheckingError) Unwrap() error { return e.Refusal }

// Changes is what a repository has that is new.
type Changes struct {
	Pulls    []*Pull
	Issues   []*Issue
	Comments []*Comment
	// NoIssues is set for a repository that has them turned off, or keeps them elsewhere.
	NoIssues bool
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
	Number           int64
	URL, Title, Body string
	Author           User
	Open             bool
	// Branch is what it proposes to merge into Base, and Commit is that branch's tip.
	Branch, Base, Commit string
	// FromFork is set if the branch is in another repository, and Fork names that unless it was deleted.
	FromFork bool
	Fork     config.Slug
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
	Number           int64
	URL, Title, Body string
	Author, Assignee User
	Open             bool
	Labels           []string
	Milestone        string
	// Due is its own due date or else its milestone's, as YYYY-MM-DD.
	Due                  string
	CreatedAt, UpdatedAt time.Time
}

// An IssueEdit changes the parts of an issue that are not nil.
type IssueEdit struct {
	Body *string
	Open *bool
}

// An EventKind is something that is done to an issue.
type EventKind string

// The kinds of event.
const (
	Labelled EventKind = "labelled"
	Closed   EventKind = "closed"
	Reopened EventKind = "reopened"
)

// An Event says who did something to an issue. Label is set for Labelled.
type Event struct {
	ID    int64
	Kind  EventKind
	Label string
	By    User
	At    time.Time
}

// A Comment is on the issue or the pull request whose number is Thread.
type Comment struct {
	ID, Thread int64
	Body       string
	Author     User
	CreatedAt  time.Time
}

// A Verdict is what a review says of a pull request.
type Verdict string

// The verdicts. A review that was only asked for, or is not submitted yet, has none.
const (
	Approves        Verdict = "approves"
	RequestsChanges Verdict = "requests changes"
	OnlyComments    Verdict = "only comments"
)

// A Review is someone's opinion of a pull request.
type Review struct {
	ID          int64
	URL, Body   string
	Author      User
	Verdict     Verdict
	Dismissed   bool
	SubmittedAt time.Time
}

// A LineComment is a review's comment on one line of a file. Removed is set if that is a line which the change removes.
type LineComment struct {
	Path    string
	Line    uint64
	Removed bool
	Body    string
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

// A Status is the result of a check on a commit. Name is that of the check, and is empty for mision's own.
type Status struct {
	Passed             bool
	Name, Summary, URL string
}
