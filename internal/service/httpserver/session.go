package httpserver

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// cookieName depends on the token, since browsers share cookies among the ports of a host.
func (g *Gate) cookieName() string { return "mision-" + g.keys.Workspace.sign(forName, "")[:8] }

// session returns the request's session, if it has one that still stands.
func (g *Gate) session(r *http.Request) (Credential, bool) {
	for _, cookie := range r.CookiesNamed(g.cookieName()) {
		if c, ok := g.keys.session(cookie.Value, g.now()); ok {
			return c, true
		}
	}
	return Credential{}, false
}

// redeemLink returns whom a sign-in link's code is for, if it is valid and unused, and marks it as used.
func (g *Gate) redeemLink(code string) (name string, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if link, found := g.keys.links.find(code, g.now()); found {
		return link.Name, os.Remove(g.keys.links.file(link.digest)) == nil
	}
	issued := g.keys.Workspace.issuedAt(forLink, code)
	if issued.Before(g.started) || g.now().Sub(issued) > linkLife || g.usedLinks[code] {
		return "", false
	}
	g.usedLinks[code] = true
	return "", true
}

// signIn starts a session for a sign-in link, or for a form that has a token.
func (g *Gate) signIn(w http.ResponseWriter, r *http.Request) {
	code, back := r.URL.Query().Get("code"), r.PostFormValue("back")
	var session Credential
	var valid bool
	switch r.Method {
	case http.MethodGet:
		session.Name, valid = g.redeemLink(code)
	case http.MethodPost:
		var token Credential
		token, valid = g.keys.bearer(r.PostFormValue("token"), g.now())
		session = Credential{Name: token.Name, Token: token.digest}
	}
	_, signedIn := g.session(r)
	switch {
	case valid:
		g.startSession(w, r, session, sessionLife, back)
	case signedIn:
		http.Redirect(w, r, LocalPath(back), http.StatusSeeOther)
	case code != "" || r.Method == http.MethodPost:
		g.deny(w, r, BadCredential)
	default:
		g.deny(w, r, SignedOut)
	}
}

// startSession replaces the browser's session, and sends it back to a page.
func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, c Credential, life time.Duration, back string) {
	c.Created = g.now()
	c.Expires = c.Created.Add(life)
	cookie, err := "", g.endSession(r)
	if err == nil {
		cookie, err = g.keys.sessions.issue("", c)
	}
	if err != nil {
		g.fail(w, r, err)
		return
	}
	setCookie(w, r, g.cookieName(), cookie, life)
	http.Redirect(w, r, LocalPath(back), http.StatusSeeOther)
}

// endSession removes the request's session, if it has one, and those that have expired.
func (g *Gate) endSession(r *http.Request) error {
	own, _ := g.session(r)
	_, err := g.keys.sessions.removeWhere(func(c Credential) bool { return c.digest == own.digest || c.expired(g.now()) })
	return err
}

// signOut needs no seal, so that it works from a tab of an earlier session. Another origin cannot ask for it.
func (g *Gate) signOut(w http.ResponseWriter, r *http.Request) {
	if err := g.endSession(r); err != nil {
		g.fail(w, r, err)
		return
	}
	setCookie(w, r, g.cookieName(), "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: isHTTPS(r),
	})
}

func isHTTPS(r *http.Request) bool { return r.Header.Get("X-Forwarded-Proto") == "https" }

// LocalPath returns the target of a redirect if it is on this server, and "/" otherwise.
func LocalPath(target string) string {
	u, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(u.Path, "//") || u.Host != "" ||
		strings.Contains(u.Path, `\`) || strings.HasPrefix(u.Path, "/login") {
		return "/"
	}
	return u.RequestURI()
}
