// Package fault classes an error, and gives its remedy. Each front end takes its own codes from the class.
package fault

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

func (e *Invalid) Error() string { return e.Message.String() }

// Text implements i18n.Error.
func (e *Invalid) Text() i18n.Text { return e.Message }

// The classes. Their numbers are the command line's exit codes.
const (
	Refused Class = 1
	Busy    Class = 3
	Failed  Class = 4
)

// Explain returns an error's class, and its remedy if one is known.
func Explain(err error) (fault Class, hint i18n.Text) {
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		if refusal.Lost {
			return Busy, refusal.Hint
		}
		return Refused, refusal.Hint
	}
	if busy, ok := errors.AsType[*gitrepo.BusyError](err); ok {
		return Busy, busy.Hint
	}
	if failure, ok := errors.AsType[*External](err); ok {
		return Failed, failure.Hint
	}
	_, invalid := errors.AsType[*Invalid](err)
	switch {
	case invalid:
		return Refused, ""
	case errors.Is(err, gitrepo.ErrMoved), errors.Is(err, ErrRetry):
		return Busy, "try again"
	case errors.Is(err, gitrepo.ErrUnknownRevision):
		return Refused, `name a commit, as "mision log" shows them, or a branch`
	case causedBy(err, syscall.ENOSPC):
		return Failed, "free some disk space, and try again; nothing was lost"
	case errors.Is(err, fs.ErrPermission), causedBy(err, syscall.EACCES), causedBy(err, syscall.EROFS):
		return Failed, "make that folder writable, and try again; nothing was lost"
	case errors.Is(err, document.ErrTooLarge):
		return Refused, "move long text to another file, or split the mission"
	case errors.Is(err, document.ErrUneditable):
		return Refused, `write the frontmatter with one "key: value" a line`
	}
	return Failed, DefaultHint
}

// causedBy is errors.Is for a system error, which it also finds at the end of git's output.
func causedBy(err error, cause syscall.Errno) bool {
	return errors.Is(err, cause) || err != nil && strings.HasSuffix(strings.ToLower(strings.TrimSpace(err.Error())),
		": "+cause.Error())
}

// ErrRetry asks a transaction to start over on a new view of the workspace.
var ErrRetry = i18n.Errorf("the remote keeps moving")

// IsExternal reports whether an error is, or wraps, an External.
func IsExternal(err error) bool {
	_, is := errors.AsType[*External](err)
	return is
}

// Invalid is the error of a command that is refused because of what is wrong in a file.
type Invalid struct {
	Message     i18n.Text
	Diagnostics document.Diagnostics
}

// A Class is the kind of an error, from which each front end takes its own code.
type Class int

// External is the failure of something outside this program, such as a remote, a model server or a worker.
type External struct {
	Message i18n.Text `json:"message"`
	Hint    i18n.Text `json:"hint"`
}

func (e *External) Error() string { return e.Message.String() }

// Text implements i18n.Error.
func (e *External) Text() i18n.Text { return e.Message }

// RetryUnless returns an error or, if there is none, ErrRetry.
func RetryUnless(err error) error {
	if err != nil {
		return err
	}
	return ErrRetry
}

// DefaultHint is the remedy for an error of which nothing is known.
const DefaultHint = `"mision doctor" checks the set-up`
