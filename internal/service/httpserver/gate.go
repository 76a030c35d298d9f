package httpserver

import (
	"context"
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

// ContentSecurityPolicy is sent with every response that passes through a Gate.
const ContentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var securityHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Content-Security-Policy":      ContentSecurityPolicy,
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// A SignInPage answers a browser that has no session, with status 401. Refused is set after a failed attempt.
type SignInPage func(w http.ResponseWriter, r *http.Request, refused bool)

// A Gate is the authentication middleware. It admits requests that carry the token or a session cookie, and
// refuses those from another origin or for an unknown host name.
type Gate struct {
	token      Token
	signInPage SignInPage
	hosts      []string
	now        func() time.Time
	started    time.Time
	// streams is a semaphore with a slot for each open stream.
	streams chan struct{}

	mu sync.Mutex
	// usedLinks has the codes of the sign-in links that were used. It need not outlive the process, since links
	// from before the gate started are refused.
	usedLinks map[string]bool
}

// Gate makes a gate for this server.
func (s *Server) Gate(token Token, page SignInPage) *Gate {
	g := &Gate{
		token:      token,
		signInPage: page,
		now:        time.Now,
		started:    time.Now().Truncate(time.Microsecond),
		streams:    make(chan struct{}, maxStreams),
		usedLinks:  map[string]bool{},
	}
	names := "localhost," + s.host + "," + os.Getenv(HostsVariable)
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }) {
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

// allowsHost checks the Host header, which keeps out a page that uses DNS rebinding.
func (g *Gate) allowsHost(r *http.Request) bool {
	name := hostname(r.Host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	ip := net.ParseIP(name)
	return slices.Contains(g.hosts, name) || ip.IsLoopback() || local != nil && ip.Equal(local.IP)
}

// isCrossOrigin reports whether a page of another origin made the request. Following a link does not count.
func isCrossOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return r.Header.Get("Sec-Fetch-Mode") != "navigate" || !isRead(r)
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host))
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func isAPI(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

// requestInfo is what the gate puts in the context of a request that it admits.
type requestInfo struct {
	gate      *Gate
	csrfToken string
	// untimed is the request's context without the timeout, for streams and for requests that run checks.
	untimed    context.Context
	connection *http.ResponseController
}

type requestInfoKey struct{}

func infoOf(r *http.Request) requestInfo {
	info, _ := r.Context().Value(requestInfoKey{}).(requestInfo)
	return info
}

// WithoutTimeout lifts the limit on a request's time, and returns a context that ends only when its client goes.
func WithoutTimeout(ctx context.Context) context.Context {
	info, admitted := ctx.Value(requestInfoKey{}).(requestInfo)
	if !admitted {
		return ctx
	}
	_ = info.connection.SetWriteDeadline(time.Time{}) // the write reports a closed connection
	return info.untimed
}

// CSRFToken returns the value that a form of this session must send in its "seal" field.
func CSRFToken(r *http.Request) string { return infoOf(r).csrfToken }

// MaskToken hides the token of the gate that admitted the request, wherever it occurs in a text.
func MaskToken(r *http.Request, text string) string {
	return strings.ReplaceAll(text, string(infoOf(r).gate.token), "***")
}

// Guard puts a handler behind the gate.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		switch {
		case !g.allowsHost(r):
			Refuse(w, http.StatusForbidden,
				"the server does not go by that host name", "add it to "+HostsVariable+" in the daemon's environment")
		case isCrossOrigin(r):
			Refuse(w, http.StatusForbidden, "the request came from a page of another origin",
				"use the dashboard's own pages, or send no Origin header")
		case r.ContentLength > MaxBody:
			Refuse(w, http.StatusRequestEntityTooLarge, "the request is larger than 1 MiB",
				"move long text to a file of the workspace")
		case r.URL.Path == "/login":
			g.signIn(w, r)
		default:
			csrfToken, ok := g.authenticate(w, r)
			if !ok {
				return
			}
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			ctx = context.WithValue(ctx, requestInfoKey{}, requestInfo{g, csrfToken, r.Context(), http.NewResponseController(w)})
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// authenticate checks the bearer token or the session, and writes the refusal if neither will do.
// A browser sends cookies unasked, so a write with only a cookie also needs the CSRF token.
func (g *Gate) authenticate(w http.ResponseWriter, r *http.Request) (csrfToken string, ok bool) {
	scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	isBearer := strings.EqualFold(scheme, "Bearer")
	if isBearer && g.token.matches(strings.TrimSpace(offered)) {
		return "", true
	}
	session := g.session(r)
	if session == "" || isBearer || isAPI(r) && !isRead(r) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mision"`)
		if isAPI(r) {
			Refuse(w, http.StatusUnauthorized, "the token is missing or wrong",
				`send "Authorization: Bearer TOKEN"; "mision token" prints it`)
		} else {
			g.signInPage(w, r, false)
		}
		return "", false
	}
	csrfToken = g.token.sign(forForms, session)
	if !isRead(r) && !equal(r.PostFormValue("seal"), csrfToken) {
		Refuse(w, http.StatusForbidden, "the form is not from a page of this session, or is too large",
			"reload the page, and send it again")
		return "", false
	}
	return csrfToken, true
}
