package web

import (
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/service/httpserver"
)

// signInStyle is inline in the page, since the assets need a session too.
const signInStyle = `:root{color-scheme:light dark;font:15px/1.55 Inter,system-ui,sans-serif;background:light-dark(#f6f6f4,#0e1014);color:light-dark(#1a1c22,#e8eaef)}` +
	`main{max-width:25rem;margin:16vh auto;padding:0 1.25rem}h1{font-size:1.5rem;letter-spacing:-.02em}` +
	`pre,input,button{box-sizing:border-box;width:100%;margin:.4rem 0;padding:.65rem .8rem;border-radius:8px;border:1px solid light-dark(#d4d5d2,#343947);background:light-dark(#fff,#171a21)}` +
	`input,button{font:inherit}button{background:#4a4fd8;border:0;color:#fff;font-weight:600;cursor:pointer}[role=alert]{color:light-dark(#bb2d2d,#ff8d8d)}`

type signInView struct {
	Language i18n.Language
	Style    template.CSS
	Back     string
	Refused  bool
}

// SignInPage is the httpserver.SignInPage of the dashboard. It says nothing of the workspace, not even its language.
func SignInPage(w http.ResponseWriter, r *http.Request, refused bool) {
	language := i18n.English
	if strings.HasPrefix(r.Header.Get("Accept-Language"), "es") {
		language = i18n.Spanish
	}
	back := "/"
	if r.Method == http.MethodGet {
		back = httpserver.LocalPath(r.URL.RequestURI())
	}
	sum := sha256.Sum256([]byte(signInStyle))
	w.Header().Set("Content-Security-Policy",
		strings.Replace(httpserver.ContentSecurityPolicy,
			"style-src 'self'", "style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'", 1))
	render(w, language, http.StatusUnauthorized, "signin", signInView{language, signInStyle, back, refused})
}
