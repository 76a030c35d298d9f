package web

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// HostsVariable lists, with commas, the names under which a proxy or a network reaches the server.
const HostsVariable = "MISION_HOSTS"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A Gate lets through only those who have the token, from the server's own pages or from no page.
type Gate struct {
	token   Token
	hosts   []string
	now     func() time.Time
	opened  time.Time
	streams chan struct{}

	mu sync.Mutex
	// spent are the links that were used. Those from before the gate opened are refused, so it need not outlive the process.
	spent map[string]bool
}

// Gate makes the server's gate.
func (s *Server) Gate(token Token) *Gate {
	g := &Gate{
		token: token, now: time.Now, opened: time.Now().Truncate(time.Microsecond), streams: make(chan struct{}, maxStreams),
		spent: map[string]bool{},
	}
	for name := range strings.FieldsFuncSeq("localhost,"+s.name+","+os.Getenv(HostsVariable), func(r rune) bool {
		return r == ',' || r == ' '
	}) {
		if _, rest, isURL := strings.Cut(name, "://"); isURL {
			name = strings.TrimSuffix(rest, "/")
		}
		g.hosts = append(g.hosts, hostname(name))
	}
	return g
}

func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// knows keeps out a page whose own name was pointed at this machine.
func (g *Gate) knows(r *http.Request) bool {
	name := hostname(r.Host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	ip := net.ParseIP(name)
	return slices.Contains(g.hosts, name) || ip.IsLoopback() || local != nil && ip.Equal(local.IP)
}

// foreign reports whether a page of another origin made the request. Following a link is not that.
func foreign(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return r.Header.Get("Sec-Fetch-Mode") != "navigate" || !reads(r)
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host))
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func forPrograms(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

// A visit is what the gate knows of a request that it let through.
type visit struct {
	gate *Gate
	// seal goes in each form, to show that it came from one of the session's pages.
	seal string
	// unbounded is the request's context without the limit on time.
	unbounded context.Context
}

type visitKey struct{}

func visitOf(r *http.Request) visit {
	v, _ := r.Context().Value(visitKey{}).(visit)
	return v
}

// Guard puts a handler behind the gate.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY",
			"Referrer-Policy":            "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
			"Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		switch {
		case !g.knows(r):
			Refuse(w, http.StatusForbidden,
				"the server does not go by that host name", "add it to "+HostsVariable+" in the daemon's environment")
		case foreign(r):
			Refuse(w, http.StatusForbidden, "the request came from a page of another origin",
				"use the dashboard's own pages, or send no Origin header")
		case r.ContentLength > MaxBody:
			Refuse(w, http.StatusRequestEntityTooLarge, "the request is larger than 1 MiB",
				"move long text to a file of the workspace")
		case r.URL.Path == "/login":
			g.signIn(w, r)
		default:
			if seal, ok := g.admit(w, r); ok {
				ctx, cancel := context.WithTimeout(r.Context(), maxWait)
				defer cancel()
				next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, visitKey{}, visit{g, seal, r.Context()})))
			}
		}
	})
}

// admit answers the request itself if it is not to pass. A browser sends a cookie unasked, so a cookie alone only reads.
func (g *Gate) admit(w http.ResponseWriter, r *http.Request) (seal string, ok bool) {
	scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && g.token.is(strings.TrimSpace(offered)) {
		return "", true
	}
	session := g.session(r)
	if session == "" || strings.EqualFold(scheme, "Bearer") || forPrograms(r) && !reads(r) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mision"`)
		if forPrograms(r) {
			Refuse(w, http.StatusUnauthorized, "the token is missing or wrong",
				`send "Authorization: Bearer TOKEN"; "mision token" prints it`)
		} else {
			signInPage(w, r, false)
		}
		return "", false
	}
	seal = g.token.sign(forForms, session)
	if !reads(r) && !equal(r.PostFormValue("seal"), seal) {
		Refuse(w, http.StatusForbidden, "the form is not from a page of this session, or is too large",
			"reload the page, and send it again")
		return "", false
	}
	return seal, true
}

// cookie is named after the token, since browsers share cookies among the ports of a host.
func (g *Gate) cookie() string { return "mision-" + g.token.sign(forName, "")[:8] }

func (g *Gate) session(r *http.Request) string {
	for _, cookie := range r.CookiesNamed(g.cookie()) {
		if g.now().Sub(g.token.issued(forSession, cookie.Value)) < sessionLife {
			return cookie.Value
		}
	}
	return ""
}

func (g *Gate) spend(code string) bool {
	made := g.token.issued(forLink, code)
	g.mu.Lock()
	defer g.mu.Unlock()
	if made.Before(g.opened) || g.now().Sub(made) > linkLife || g.spent[code] {
		return false
	}
	g.spent[code] = true
	return true
}

func (g *Gate) signIn(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	switch {
	case r.Method == http.MethodGet && g.spend(code), r.Method == http.MethodPost &&
		g.token.is(strings.TrimSpace(r.PostFormValue("token"))):
		g.setCookie(w, r, g.token.issue(forSession, g.now()), sessionLife)
	case g.session(r) != "":
	default:
		signInPage(w, r, code != "" || r.Method == http.MethodPost)
		return
	}
	http.Redirect(w, r, localPath(r.PostFormValue("back")), http.StatusSeeOther)
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookie(), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// localPath keeps a redirect on this server.
func localPath(typed string) string {
	u, err := url.Parse(typed)
	if err != nil || !strings.HasPrefix(typed, "/") || strings.HasPrefix(u.Path, "//") || u.Host != "" ||
		strings.Contains(u.Path, `\`) || u.Path == "/login" {
		return "/"
	}
	return u.RequestURI()
}

// Refuse answers with a problem, as RFC 9457 has it.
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
