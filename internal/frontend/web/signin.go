package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/service/httpserver"
)

// signInStyle is inline in the page, since the assets need a session too.
const signInStyle = `:root{color-scheme:light dark;font:15px/1.55 Inter,system-ui,sans-serif;background:light-dark(#f6f6f4,#0e1014);color:light-dark(#1a1c22,#e8eaef)}` +
	`main{max-width:25rem;margin:16vh auto;padding:0 1.25rem}h1{font-size:1.5rem;letter-spacing:-.02em}` +
	`pre,input,button,.button{display:block;box-sizing:border-box;width:100%;margin:.4rem 0;padding:.65rem .8rem;border-radius:8px;border:1px solid light-dark(#d4d5d2,#343947);background:light-dark(#fff,#171a21)}` +
	`input,button{font:inherit}button,.button{text-align:center;text-decoration:none;background:#4a4fd8;border:0;color:#fff;font-weight:600;cursor:pointer}[role=alert]{color:light-dark(#bb2d2d,#ff8d8d)}`

type signInView struct {
	Language i18n.Language
	Style    template.CSS
	Back     string
	// Trouble says what went wrong, if anything did.
	Trouble i18n.Text
	// SignsIn offers the ways to sign in, and Gitea is the address of that one, if it is set up.
	SignsIn bool
	Gitea   string
}

var denials = map[httpserver.Denial]i18n.Text{
	httpserver.BadCredential: "The link was used or has expired, or that is not the token.",
	httpserver.NoAccess:      "Your Gitea account cannot read this repository. Ask its owner for access.",
	httpserver.SignInFailed:  "That did not go through. Try again; if it happens again, tell whoever runs this server.",
	httpserver.ReadOnly:      "Nothing was saved: Gitea does not confirm that you may write to this repository.",
	httpserver.StaleForm:     "Nothing was saved: this browser has signed in again since the page was opened. Send it again.",
	httpserver.OtherName:     "You can act only in your own name.",
	httpserver.OtherOrigin:   "Nothing was done: the request came from another site.",
	httpserver.TooLarge:      "Nothing was saved: that is more than 1 MiB of text. Shorten it.",
	httpserver.UnknownHost: "This server does not go by that address. " +
		"Whoever runs it can add the name to MISION_HOSTS.",
}

// DenialPage is the httpserver.DenialPage of the dashboard. It says nothing of the workspace, not even its language.
func DenialPage(w http.ResponseWriter, r *http.Request, why httpserver.Denial, withGitea bool) {
	page := signInView{Language: i18n.English, Style: signInStyle, Back: "/", Trouble: denials[why]}
	if strings.HasPrefix(r.Header.Get("Accept-Language"), "es") {
		page.Language = i18n.Spanish
	}
	page.Language = cmp.Or(chosenLanguage(r), page.Language)
	page.SignsIn = why.Status() == http.StatusUnauthorized || why == httpserver.NoAccess
	switch {
	case r.Method == http.MethodGet:
		page.Back = httpserver.LocalPath(r.URL.RequestURI())
	case why == httpserver.BadCredential:
		page.Back = httpserver.LocalPath(r.PostFormValue("back"))
	case why == httpserver.SignedOut:
		page.Trouble = "Nothing was saved: your session has ended. Reload the page and sign in again."
	}
	if withGitea {
		page.Gitea = httpserver.ProviderPath + "?" + url.Values{"back": {page.Back}}.Encode()
	}
	sum := sha256.Sum256([]byte(signInStyle))
	w.Header().Set("Content-Security-Policy",
		strings.Replace(httpserver.ContentSecurityPolicy,
			"style-src 'self'", "style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'", 1))
	render(w, page.Language, why.Status(), "signin", page)
}
