package httpserver

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// cookieName depends on the token, since browsers share cookies among the ports of a host.
func (g *Gate) cookieName() string { return "mision-" + g.token.sign(forName, "")[:8] }

// session returns the request's session cookie, or "" if it has no valid one.
func (g *Gate) session(r *http.Request) string {
	for _, cookie := range r.CookiesNamed(g.cookieName()) {
		if g.now().Sub(g.token.issuedAt(forSession, cookie.Value)) < sessionLife {
			return cookie.Value
		}
	}
	return ""
}

// redeemLink reports whether a sign-in link's code is valid and unused, and marks it as used.
func (g *Gate) redeemLink(code string) bool {
	issued := g.token.issuedAt(forLink, code)
	g.mu.Lock()
	defer g.mu.Unlock()
	if issued.Before(g.started) || g.now().Sub(issued) > linkLife || g.usedLinks[code] {
		return false
	}
	g.usedLinks[code] = true
	return true
}

// signIn starts a session for a sign-in link, or for a form that has the token.
func (g *Gate) signIn(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	var valid bool
	switch r.Method {
	case http.MethodGet:
		valid = g.redeemLink(code)
	case http.MethodPost:
		valid = g.token.matches(strings.TrimSpace(r.PostFormValue("token")))
	}
	if valid {
		g.setCookie(w, r, g.token.issue(forSession, g.now()), sessionLife)
	} else if g.session(r) == "" {
		g.signInPage(w, r, code != "" || r.Method == http.MethodPost)
		return
	}
	http.Redirect(w, r, LocalPath(r.PostFormValue("back")), http.StatusSeeOther)
}

// SignOut deletes the browser's session cookie. The request must have come through a Gate.
func SignOut(w http.ResponseWriter, r *http.Request) {
	infoOf(r).gate.setCookie(w, r, "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// LocalPath returns the target of a redirect if it is on this server, and "/" otherwise.
func LocalPath(target string) string {
	u, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(u.Path, "//") || u.Host != "" ||
		strings.Contains(u.Path, `\`) || u.Path == "/login" {
		return "/"
	}
	return u.RequestURI()
}
