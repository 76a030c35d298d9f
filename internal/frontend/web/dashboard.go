// Package web is the dashboard: HTML pages that show the workspace and act on it.
package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/service/merger"
)

//go:embed pages assets
var files embed.FS

// A Dashboard is the pages of one workspace. It belongs behind an httpserver.Gate.
type Dashboard struct {
	Live *live.Live
	// As is who acts for a session that is nobody's own. With none, it is git's user.
	As string
	// MergePull is for the repositories that are in a forge.
	MergePull merger.MergePull
}

// Mount adds the routes.
func (d *Dashboard) Mount(mux *http.ServeMux) {
	mux.Handle("GET /{$}", pageHandler(d, "overview", overview))
	mux.Handle("GET /missions", pageHandler(d, "board", board))
	mux.Handle("GET /missions/{id}", pageHandler(d, "mission", missionDetails))
	mux.Handle("GET /missions/{id}/history", pageHandler(d, "history", missionHistory))
	mux.Handle("GET /missions/{id}/changes", pageHandler(d, "changes", missionChanges))
	mux.Handle("GET /missions/{id}/runs/{run}", pageHandler(d, "run", runDetails))
	mux.Handle("GET /missions/{id}/files/{name...}", pageHandler(d, "file", fileDetails))
	mux.HandleFunc("GET /missions/{id}/raw/{name...}", d.serveFile)
	mux.Handle("GET /new", pageHandler(d, "new", func(f *frame) ([]*mission.Workflow, error) {
		f.Title = f.t("New mission")
		return f.Workflows, nil
	}))
	mux.Handle("GET /agents", pageHandler(d, "agents", agents))
	mux.Handle("GET /agents/{name}", pageHandler(d, "agent", agentDetails))
	mux.Handle("GET /partners", pageHandler(d, "partners", partners))
	mux.Handle("GET /figures", pageHandler(d, "metrics", metricsCharts))
	mux.Handle("/", pageHandler(d, "", func(*frame) (struct{}, error) { return struct{}{}, errNoPage }))
	mux.HandleFunc("GET /live", d.streamRevisions)
	mux.HandleFunc("GET /assets/{file}", serveAsset)
	mux.HandleFunc("GET /assets/vendor/{file}", serveAsset)
	mux.HandleFunc("POST /do", d.do)
	mux.HandleFunc("POST "+httpserver.PreferencesPath, savePreferences)
}

var errNoPage = i18n.Errorf("there is no such page")

// templates are parsed when the first page is asked for, which most commands never do.
var templates = map[i18n.Language]func() *template.Template{
	i18n.Spanish: lazyTemplates(i18n.Spanish), i18n.English: lazyTemplates(i18n.English),
}

func lazyTemplates(language i18n.Language) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(locale{language}.funcs()).ParseFS(files, "pages/*.html"))
	})
}

// A frame is what every page has: the workspace, the language and the session. The snapshot is nil if the workspace
// cannot be read.
type frame struct {
	*live.Snapshot
	locale
	Title, Section, Theme string
	CSRFToken             string
	// Key is the idempotency key of the page's forms, where no script gives each its own.
	Key string
	// URL is the page's own, to which its forms come back.
	URL string
	// ShownRevision lets the script tell when the page is out of date.
	ShownRevision string
	// User is the person in whose name the dashboard acts.
	User string
	// ReadOnly is set if that person may not act.
	ReadOnly bool
	// Polls is set on a page that changes while the workspace does not, such as one with the output of a run.
	Polls bool

	// Script is that of the page alone, if it has one.
	Script string

	request *http.Request
	// standings holds, once a card has asked, where each mission that awaits review stands.
	standings map[mission.ID]*state.MergeFacts
	now       time.Time
}

func (f *frame) ctx() context.Context { return f.request.Context() }

// Workspace is the name of the workspace's folder.
func (f *frame) Workspace() string { return filepath.Base(f.Status.Workspace) }

// Day writes a date in the workspace's time zone.
func (f *frame) Day(t time.Time) string { return f.day(t.In(f.Config.Calendar.Zone)) }

// preference returns the value of a preference cookie, or "" if it is not one of those allowed.
func preference(r *http.Request, name string, allowed ...string) string {
	if cookie, err := r.Cookie("mision-" + name); err == nil && slices.Contains(allowed, cookie.Value) {
		return cookie.Value
	}
	return ""
}

func savePreferences(w http.ResponseWriter, r *http.Request) {
	for _, name := range []string{"language", "theme"} {
		if value := r.PostFormValue(name); value != "" {
			http.SetCookie(w, &http.Cookie{
				Name: "mision-" + name, Value: document.Slug(value, 10), Path: "/", MaxAge: 365 * 24 * 3600, HttpOnly: true,
				SameSite: http.SameSiteLaxMode,
			})
		}
	}
	http.Redirect(w, r, httpserver.LocalPath(r.PostFormValue("back")), http.StatusSeeOther)
}

func (d *Dashboard) frame(r *http.Request) (*frame, error) {
	s, err := d.Live.Read(r.Context())
	f := &frame{
		Snapshot: s, locale: locale{i18n.Spanish}, Theme: preference(r, "theme", "light", "dark"),
		CSRFToken: httpserver.CSRFToken(r), URL: r.URL.RequestURI(), ShownRevision: live.RevisionOf(s, err), request: r,
		now: d.Live.Now(), Key: rand.Text(), ReadOnly: httpserver.PersonOf(r).ReadOnly,
	}
	if err == nil {
		f.Language, f.User = s.Config.Language, s.Actor(d.caller(r).Name)
	}
	f.Language = cmp.Or(chosenLanguage(r), f.Language)
	return f, err
}

// chosenLanguage is empty until the reader chooses one.
func chosenLanguage(r *http.Request) i18n.Language {
	return i18n.Language(preference(r, "language", string(i18n.Spanish), string(i18n.English)))
}

// caller is the person whose session or token has made a request.
func (d *Dashboard) caller(r *http.Request) state.Caller {
	return state.As(cmp.Or(httpserver.PersonOf(r).Name, d.As))
}

// A view is what a page's template is given.
type view[T any] struct {
	Frame *frame
	Page  T
}

// pageHandler serves the template with a name, filled with what build returns.
func pageHandler[T any](d *Dashboard, name string, build func(*frame) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f, err := d.frame(r)
		var page T
		f.Section = name
		if err == nil {
			page, err = build(f)
		}
		if err != nil {
			renderError(w, f, err)
			return
		}
		render(w, f.Language, http.StatusOK, name, view[T]{f, page})
	})
}

func render[T any](w http.ResponseWriter, language i18n.Language, status int, name string, data T) {
	var page bytes.Buffer
	if err := templates[language]().ExecuteTemplate(&page, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the client may have gone
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	assets, _ := fs.Sub(files, "assets") // the name is valid
	file := strings.TrimPrefix(r.URL.Path, "/assets/")
	if !fs.ValidPath(file) { // the file server would answer with a server error
		http.NotFound(w, r)
		return
	}
	http.ServeFileFS(w, r, assets, file)
}

// streamRevisions sends an event whenever the workspace changes. The page then fetches itself again.
func (d *Dashboard) streamRevisions(w http.ResponseWriter, r *http.Request) {
	revision := ""
	httpserver.Stream(w, r, func(ctx context.Context) (_ []httpserver.Event, err error) {
		revision, err = d.Live.Await(ctx, revision)
		if err != nil {
			return nil, err
		}
		return []httpserver.Event{{Name: "revision", Data: revision}}, nil
	})
}
