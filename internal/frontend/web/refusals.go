package web

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// An errorPage is an error, as the dashboard shows it.
type errorPage struct {
	Message, Hint i18n.Text
	Diagnostics   document.Diagnostics
	Clashes       []clashView
	// NewKey tells the script that the form's idempotency key is spent.
	NewKey bool
	// History is the address of the history of a mission that is not there, which tells where it went.
	History string
}

// commandLine matches a command, a flag or a variable of the environment.
var commandLine = regexp.MustCompile(`(^|[\s"(:])((mision|git) [a-z-]|--[a-z]|MISION_)`)

// advice is a hint in the page's language. It is empty if following the hint takes a terminal.
func (l locale) advice(hint i18n.Text) string {
	if commandLine.MatchString(hint.String()) {
		return ""
	}
	return l.translate(hint)
}

func newErrorPage(err error) errorPage {
	class, hint := fault.Explain(err)
	page := errorPage{Message: i18n.Of(err), Hint: hint}
	if invalid, ok := errors.AsType[*fault.Invalid](err); ok {
		page.Diagnostics = invalid.Diagnostics
	}
	if clash, ok := errors.AsType[mission.ClashError](err); ok {
		page.Clashes = clashViews(clash.Clashes)
	}
	_, changed := errors.AsType[command.ChangedError](err)
	switch {
	case errors.Is(err, errNoPage):
		page.Hint = ""
	case changed:
		page.Message = "This has changed since you opened it, so nothing was done."
		page.Hint = "Look at how it stands now, and try again if you still want to. What you typed is kept."
	case errors.Is(err, command.ErrKeyReused):
		page.Message = "An earlier try at sending this form was saved, without your latest changes."
		page.Hint = "Look at what was saved. If you send the form again, it counts as a new one."
		page.NewKey = true
	case class == fault.Failed && commandLine.MatchString(hint.String()):
		page.Hint = "If it happens again, tell whoever runs this server."
	}
	return page
}

func renderError(w http.ResponseWriter, f *frame, err error) {
	status := httpserver.StatusOf(err)
	if errors.Is(err, errNoPage) {
		status = http.StatusNotFound
	}
	page := newErrorPage(err)
	f.Title, f.Section = f.t("That did not work"), ""
	if status == http.StatusNotFound {
		f.Title = f.t("Not found")
		page.History = f.historyOfMissing()
	}
	render(w, f.Language, status, "error", view[errorPage]{f, page})
}

// historyOfMissing is empty unless the page is of a mission that is not there, and is not that history itself.
func (f *frame) historyOfMissing() string {
	id := f.request.PathValue("id")
	if id == "" || f.Snapshot == nil || strings.HasSuffix(f.request.URL.Path, "/history") {
		return ""
	}
	if _, err := f.Item(id); err == nil {
		return ""
	}
	return link(id) + "/history"
}
