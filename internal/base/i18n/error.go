package i18n

import (
	"errors"
	"fmt"
	"strings"
)

// An Error is an error whose message can be translated.
type Error interface {
	error
	Text() Text
}

type formattedError struct {
	error
	text Text
}

func (e *formattedError) Error() string { return e.text.String() }
func (e *formattedError) Text() Text    { return e.text }
func (e *formattedError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error that the dashboard or the bot may show.
func Errorf(id string, args ...any) error {
	return &formattedError{fmt.Errorf(id, args...), encode(id, args)}
}

// Of returns the message of an error. The prefix that a plain wrapper puts before an Error stays as it is.
func Of(err error) Text {
	if own, ok := err.(Error); ok { //nolint:errorlint // a wrapper's words would be lost
		return own.Text()
	}
	if inner, ok := errors.AsType[Error](err); ok {
		if prefix, ok := strings.CutSuffix(err.Error(), inner.Error()); ok {
			return Textf("%s%s", prefix, inner.Text())
		}
	}
	return Raw(err.Error())
}
