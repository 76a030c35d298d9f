package control

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// An InvalidError refuses a command because of what is wrong in a file.
type InvalidError struct {
	Message     string
	Diagnostics document.Diagnostics
}

func (e *InvalidError) Error() string { return e.Message }

// Fault is the class of an error, from which each door takes its own code.
type Fault int

// The faults. Their numbers are the command line's exit codes.
const (
	Refused Fault = 1
	Busy    Fault = 3
	Failed  Fault = 4
)

// Explain classes an error, and gives its remedy if one is known.
func Explain(err error) (fault Fault, hint string) {
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		if refusal.Lost {
			return Busy, refusal.Hint
		}
		return Refused, refusal.Hint
	}
	if busy, ok := errors.AsType[*gitrepo.BusyError](err); ok {
		return Busy, busy.Hint
	}
	if failure, ok := errors.AsType[*SyncError](err); ok {
		return Failed, failure.Hint
	}
	_, invalid := errors.AsType[*InvalidError](err)
	switch {
	case invalid:
		return Refused, ""
	case errors.Is(err, gitrepo.ErrMoved), errors.Is(err, errAgain):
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
	return Failed, `"mision doctor" checks the set-up`
}

// causedBy also knows the system's error at the end of what git said.
func causedBy(err error, cause syscall.Errno) bool {
	return errors.Is(err, cause) || err != nil && strings.HasSuffix(strings.ToLower(strings.TrimSpace(err.Error())),
		": "+cause.Error())
}
