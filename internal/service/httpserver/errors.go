package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/live"
	"control-mision/internal/store/gitrepo"
)

// Refuse answers with an error in the format of RFC 9457.
func Refuse(w http.ResponseWriter, status int, detail, hint string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // the client may have gone
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
		Hint   string `json:"hint"`
	}{http.StatusText(status), status, detail, hint})
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// StatusOf gives the HTTP status of an error of the core.
func StatusOf(err error) int {
	class, _ := fault.Explain(err)
	switch {
	case is[live.MissingError](err):
		return http.StatusNotFound
	case is[command.ChangedError](err):
		return http.StatusPreconditionFailed
	case is[*gitrepo.BusyError](err), errors.Is(err, context.DeadlineExceeded), errors.Is(err, gitrepo.ErrMoved):
		return http.StatusServiceUnavailable
	case class == fault.Busy, is[*fault.Invalid](err):
		return http.StatusConflict
	case class == fault.Refused:
		return http.StatusUnprocessableEntity
	}
	return http.StatusInternalServerError
}
