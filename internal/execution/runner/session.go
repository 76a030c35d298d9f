package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/outcome"
	"control-mision/internal/rules/runlog"
)

// A session is what a command line has told of its run so far.
type session struct {
	job Job

	mu sync.Mutex
	Result
	// logged is how much of Text the log has, for a program that streams it.
	logged int
	// id is the program's name for its conversation.
	id string
	// finished is set once the run has ended well.
	finished       bool
	turns, retries int
	// starting is set while a program that is given its task in a conversation has not got that far.
	starting bool
	// busy counts the tools that are running.
	busy int
	// failure is its own last word on an error, and stop a reason not to wait for that.
	failure, stop error
	// resetsAt is when it said that its usage limit ends.
	resetsAt time.Time
}

// heard notes that the model has answered.
func (s *session) heard() {
	s.replied, s.retries = true, 0
	s.job.Conversation.begin(s.id)
}

// identify takes the id of the conversation from an event, which may have none. A program that is asked for a
// conversation which it lacks may start another, and say nothing.
func (s *session) identify(id string) {
	if s.id != "" || id == "" {
		return
	}
	s.id = id
	if wanted := s.job.resumes(); wanted != "" && wanted != id {
		s.stop = errConversationLost
	}
}

func (s *session) say(text string) {
	s.heard()
	s.Text = text
	s.job.note("", text)
}

// flush logs what has been streamed into Text. Piece by piece, a secret could not be masked.
func (s *session) flush() {
	s.job.note("", s.Text[min(s.logged, len(s.Text)):])
	s.logged = len(s.Text)
}

// complain logs a line that is no event.
func (s *session) complain(line string) (keep bool) {
	s.job.note(runlog.WarningMark, line)
	return true
}

// endReply takes the reason for which the model's last reply ended. Only a known word for having finished counts.
func (s *session) endReply(reason string) {
	switch {
	case reason == "length" || reason == "max_tokens":
		s.failure = fail(s.job.Partner, s.job.Model, Overflow, "its reply was cut short")
	case outcome.Finished(reason):
		s.finished = true
	default:
		s.failure = fail(
			s.job.Partner,
			s.job.Model,
			Failed,
			i18n.Textf("its reply ended for the reason %s", document.Quote(reason)),
		)
	}
}

func (s *session) isBusy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy > 0
}

// use notes a tool's call. Those that overlap are one turn, which is counted here for programs with no limit of their own.
func (s *session) use(tool, input string) {
	s.heard()
	s.job.noteTool(tool, input)
	s.busy++
	if s.busy == 1 {
		s.turn()
	}
}

func (s *session) used() { s.busy = max(0, s.busy-1) }

func (s *session) turn() {
	s.turns++
	if s.job.MaxTurns > 0 && s.turns > s.job.MaxTurns {
		s.stop = fmt.Errorf("%w, %d", ErrTurns, s.job.MaxTurns)
	}
}

func (s *session) fail(status int, said string) {
	s.job.note(runlog.WarningMark, said)
	s.noteReset(said)
	s.failure = fail(s.job.Partner, s.job.Model, s.causeOf(status, said), i18n.Raw(document.Shorten(said, maxQuoted)))
}

// causeOf blames the partner, and not the task, for an unknown failure that comes before the task.
func (s *session) causeOf(status int, said string) Cause {
	cause := causeOf(status, said)
	if cause == Failed && s.starting {
		return Missing
	}
	return cause
}

// noteReset looks in an error for the end of a usage limit. The latest time that was stated holds.
func (s *session) noteReset(said string) {
	if at := statedReset(said, time.Now()); at.After(s.resetsAt) {
		s.resetsAt = at
	}
}

// retry notes a failed request that the program will make again. Left alone it would go on for minutes,
// while another partner could be working. Work that has begun is worth a longer wait.
func (s *session) retry(status int, said string) {
	s.job.note(runlog.WarningMark, said)
	s.noteReset(said)
	patience := 3
	if s.replied {
		patience = 6
	}
	s.retries++
	if s.retries >= patience {
		if cause := causeOf(status, said); cause != Failed {
			s.stop = fail(s.job.Partner, s.job.Model, cause, i18n.Raw(document.Shorten(said, maxQuoted)))
		}
	}
}

// end trusts the events over the exit status: these programs can fail and still exit with 0.
func (s *session) end(out process.Output, err error) (Result, error) {
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && !exited:
		s.Usage.Known = false // a request may have been under way
	case s.failure != nil:
		err = s.failure
	case exited || !s.finished:
		said := process.Output{Stderr: out.Stderr}.Tail(maxQuoted)
		cause := Failed
		if !s.replied { // later, stderr may hold anything
			cause = s.causeOf(0, said)
		}
		err = fail(s.job.Partner, s.job.Model, cause,
			i18n.Textf("%v\n%s", cmp.Or(err, i18n.Errorf("it ended without a result")), said))
	}
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Cause == Quota {
		failure.ResetsAt = s.resetsAt
	}
	return settle(s.Result, err)
}
