package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// An order is something that a person has written for the poller to do: a comment, or the summary of a review.
type order struct {
	*Comment
	// source is that of the event which carries it out, and marker that of its answer.
	source, marker string
}

func (r *repoPoll) commentSource(comment *Comment) string {
	return r.source("comments", strconv.FormatInt(comment.ID, 10))
}

func (r *repoPoll) orderOf(comment *Comment) order {
	return order{comment, r.commentSource(comment), "reply " + strconv.FormatInt(comment.ID, 10)}
}

// commandOf returns what follows "/mision" at the start of a comment.
func commandOf(body string) (string, bool) {
	word, rest := cutWord(body)
	return rest, document.Fold(word) == "/mision" || document.Fold(word) == "/mission"
}

func isCommand(body string) bool {
	_, ok := commandOf(body)
	return ok
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexAny(text, " \t\r\n"); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// orders lists the comments that may be some, and the commands in the reviews of open pull requests, oldest first.
func (r *repoPoll) orders() (orders []order, err error) {
	for _, comment := range r.comments() {
		if markerOf(comment.Body) == "" {
			orders = append(orders, r.orderOf(comment))
		}
	}
	for _, pull := range inOrder(r.pulls) {
		if !pull.Open {
			continue
		}
		reviews, err := r.reviewsOf(pull)
		if err != nil {
			return nil, err
		}
		for _, review := range reviews {
			if id := strconv.FormatInt(review.ID, 10); review.Verdict != "" && isCommand(review.Body) {
				summary := &Comment{Thread: pull.Number, Body: review.Body, Author: review.Author, CreatedAt: review.SubmittedAt}
				orders = append(orders, order{summary, r.pullSource(pull, "reviews", id, "command"), "reply review " + id})
			}
		}
	}
	slices.SortStableFunc(orders, func(a, b order) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return orders, nil
}

// isWaiting reports whether an order is still to be carried out. A refusal makes no commit, so its answer is what keeps
// it from being tried again.
func (r *repoPoll) isWaiting(o order) (bool, error) {
	if _, isDone := r.results[o.source]; isDone || r.isApplied(o.source) {
		return false, nil
	}
	reply, err := r.findMarked(o.Thread, o.marker)
	return reply == nil && err == nil, err
}

func (r *repoPoll) hasWaitingCommand(thread int64) (bool, error) {
	for _, comment := range r.threads[thread] {
		if !isCommand(comment.Body) {
			continue
		}
		if waiting, err := r.isWaiting(r.orderOf(comment)); waiting || err != nil {
			return waiting, err
		}
	}
	return false, nil
}

// runCommands carries out each new command.
func (r *repoPoll) runCommands(ctx context.Context) error {
	orders, err := r.orders()
	if err != nil {
		return err
	}
	for _, o := range orders {
		if !isCommand(o.Body) {
			continue
		}
		if err := r.obey(o, func() (string, error) { return r.runCommand(ctx, o) }); err != nil {
			return err
		}
	}
	return nil
}

// hasMisplacedCommand reports whether a comment that is no command has one on a later line, outside code and quotations.
func hasMisplacedCommand(body string) bool {
	if !strings.Contains(body, "\n/") || isCommand(body) || markerOf(body) != "" {
		return false
	}
	return slices.ContainsFunc(document.PlainLines(body), isCommand)
}

// answerMisplacedCommands says of each that it has had no effect.
func (r *repoPoll) answerMisplacedCommands(context.Context) (err error) {
	for _, comment := range r.comments() {
		if r.core.Now().Sub(comment.CreatedAt) < answerAge && hasMisplacedCommand(comment.Body) {
			err = cmp.Or(err, r.commentOnce(comment.Thread, "misplaced "+strconv.FormatInt(comment.ID, 10),
				r.view.Localize("Not done: a command counts only at the start of a comment. Write it again in a new one.")))
		}
	}
	return err
}

// errLater leaves an order for a later poll.
var errLater = errors.New("the command is under way")

// mergeWait is how long after its comment a merge is tried again, while the forge is still checking the pull request.
const mergeWait = 10 * time.Minute

// obey carries out an order that is still waiting. A refusal is answered at once, and a result once it is pushed.
func (r *repoPoll) obey(o order, do func() (result string, err error)) error {
	waiting, err := r.isWaiting(o)
	if !waiting {
		return err
	}
	result, err := do()
	if busy, ok := errors.AsType[StillCheckingError](err); ok {
		if r.core.Now().Sub(o.CreatedAt) < mergeWait {
			return nil
		}
		err = busy.Refusal
	}
	if answer := r.refusal(err); answer != "" {
		return r.putComment(o.Thread, o.marker, answer)
	}
	if errors.Is(err, errLater) {
		return nil
	}
	if err == nil {
		r.results[o.source] = result
	}
	return err
}

// A finalError is a failure that is told to the person, and not tried again.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// refusal is the answer to an error that trying again would not mend. It is empty for any other.
func (p *poll) refusal(err error) string {
	class, hint := fault.Explain(err)
	final, isFinal := errors.AsType[finalError](err)
	if isFinal {
		err = final.error
	}
	if err == nil || class != fault.Refused && !isFinal {
		return ""
	}
	text := p.newPage()
	if hint == "" {
		text.paragraph("Not done: %s.", text.quote(i18n.Of(err)))
	} else {
		text.paragraph("Not done: %s. Hint: %s", text.quote(i18n.Of(err)), code(hintForComments(hint, text.language)))
	}
	if invalid, ok := errors.AsType[*fault.Invalid](err); ok {
		text.problems(invalid.Diagnostics)
	}
	return text.String()
}

// execute gives an order's request to the core, and returns the list of the commits that it made.
func (r *repoPoll) execute(ctx context.Context, o order, request command.Request) (string, error) {
	request.Caller = state.As(r.actor(o.Author))
	request.Event = &command.ExternalEvent{Source: o.source, Time: o.CreatedAt}
	result, err := command.Do(ctx, r.core, request)
	if _, refused := errors.AsType[*mission.Refusal](err); refused { // also if someone else was first
		return "", finalError{err}
	}
	if err != nil {
		return "", err
	}
	if err := r.reload(ctx, result.Commits); err != nil {
		return "", err
	}
	text := r.newPage()
	if result.Overruled {
		text.line("Not done: someone has decided otherwise since. If it still holds, write it again.")
		return text.String(), nil
	}
	for _, commit := range first(result.Commits, maxListed) {
		text.line("- %s", code(commit.Subject()))
	}
	return text.String(), nil
}

// unpushedMarker is the second marker of an answer which says that its command's commits are not pushed yet.
const unpushedMarker = "unpushed"

// answerAge is how old a command may be, and still be answered by a process other than the one that carried it out.
const answerAge = 24 * time.Hour

// answerCommands answers each order that has been carried out, and says so only if its commits are on the remote.
func (r *repoPoll) answerCommands(context.Context) error {
	orders, err := r.orders()
	if err != nil {
		return err
	}
	for _, o := range orders {
		if _, isDone := r.results[o.source]; isDone || r.isApplied(o.source) {
			err = cmp.Or(err, r.answerCommand(o))
		}
	}
	return err
}

func (r *repoPoll) answerCommand(o order) error {
	reply, err := r.findMarked(o.Thread, o.marker)
	if err != nil {
		return err
	}
	result, isOwn := r.results[o.source]
	isOwed := reply == nil && (isOwn || r.core.Now().Sub(o.CreatedAt) < answerAge)
	if reply != nil {
		_, rest := cutMarker(reply.Body)
		isOwed = markerOf(rest) == unpushedMarker
	}
	text := r.newPage()
	switch {
	case !isOwed:
		delete(r.results, o.source)
		return nil
	case r.pushed || !r.isApplied(o.source):
		text.WriteString(cmp.Or(result, r.view.Localize("Done.")))
	case r.pushErr == nil:
		return nil
	default:
		text.line("This is not in the repository yet, as mision cannot push it: %s", text.quote(i18n.Of(r.pushErr)))
		return r.putComment(o.Thread, o.marker, withMarker(unpushedMarker, text.String()))
	}
	if err := r.putComment(o.Thread, o.marker, text.String()); err != nil {
		return err
	}
	delete(r.results, o.source)
	return nil
}
