package httpserver

import (
	"context"
	"log/slog"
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

// ActorHeader names who acts in a request to the API.
const ActorHeader = "Mision-As"

// A Gate is the authentication middleware. It admits requests that carry a token or a session cookie, and
// refuses those from another origin or for an unknown host name.
type Gate struct {
	// Provider, if set, is another way to sign in.
	Provider Provider
	Log      *slog.Logger

	keys       *Keyring
	denialPage DenialPage
	hosts      []string
	now        func() time.Time
	started    time.Time
	// streams is a semaphore with a slot for each open stream.
	streams chan struct{}

	// rights maps an Account to its knownRights.
	rights sync.Map

	mu sync.Mutex
	// usedLinks has the codes of the sign-in links that were used. It need not outlive the process, since links
	// from before the gate started are refused.
	usedLinks map[string]bool
}

// Gate makes a gate for this server.
func (s *Server) Gate(keys *Keyring, page DenialPage) *Gate {
	g := &Gate{
		Log:        slog.New(slog.DiscardHandler),
		keys:       keys,
		denialPage: page,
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
	person    Person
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

// A Person is who has made a request.
type Person struct {
	// Name is empty for the workspace's token and its sessions.
	Name     string
	ReadOnly bool
}

// PersonOf returns who has made a request that a gate admitted.
func PersonOf(r *http.Request) Person { return infoOf(r).person }

// CSRFToken returns the value that a form of this session must send in its "seal" field.
func CSRFToken(r *http.Request) string { return infoOf(r).csrfToken }

// MaskToken hides the token of the gate that admitted the request, wherever it occurs in a text.
func MaskToken(r *http.Request, text string) string {
	return strings.ReplaceAll(text, string(infoOf(r).gate.keys.Workspace), "***")
}

// Guard puts a handler behind the gate.
func (g *Gate) Guard(next http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { g.admit(w, r, next) })
	routes.HandleFunc("/login", g.signIn)
	routes.HandleFunc("POST /logout", g.signOut)
	if g.Provider != nil {
		routes.HandleFunc("GET "+ProviderPath, g.startGrant)
		routes.HandleFunc("GET "+CallbackPath, g.finishGrant)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		switch {
		case !g.allowsHost(r):
			g.deny(w, r, UnknownHost)
		case isCrossOrigin(r):
			g.deny(w, r, OtherOrigin)
		case r.ContentLength > MaxBody:
			g.deny(w, r, TooLarge)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}

// credential returns the request's bearer token or, if it has none, its session. The API takes no write from a cookie.
func (g *Gate) credential(r *http.Request) (c Credential, isSession, ok bool) {
	scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		c, ok = g.keys.bearer(offered, g.now())
		return c, false, ok
	}
	c, ok = g.session(r)
	return c, true, ok && (isRead(r) || !isAPI(r))
}

// PreferencesPath is the one form that someone who may only read can send. It changes nothing on the server.
const PreferencesPath = "/prefer"

// admit passes a request on in its person's name, or writes the refusal.
// A browser sends cookies unasked, so a write with only a cookie also needs the CSRF token.
func (g *Gate) admit(w http.ResponseWriter, r *http.Request, next http.Handler) {
	c, isSession, ok := g.credential(r)
	if !ok {
		g.deny(w, r, SignedOut)
		return
	}
	info := requestInfo{gate: g, untimed: r.Context(), connection: http.NewResponseController(w)}
	if isSession {
		info.csrfToken = g.keys.Workspace.sign(forForms, c.digest)
	}
	info.person = Person{Name: c.Name, ReadOnly: !g.canWrite(r, c.Account)}
	claimed := r.Header.Get(ActorHeader)
	switch {
	case isSession && !isRead(r) && !equal(r.PostFormValue("seal"), info.csrfToken):
		g.deny(w, r, StaleForm)
	case info.person.ReadOnly && !isRead(r) && r.URL.Path != PreferencesPath:
		g.deny(w, r, ReadOnly)
	case c.Name != "" && claimed != "" && !sameName(claimed, c.Name):
		g.deny(w, r, OtherName)
	default:
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		r = r.WithContext(context.WithValue(ctx, requestInfoKey{}, info))
		if c.Name != "" {
			r.Header = r.Header.Clone()
			r.Header.Set(ActorHeader, c.Name) // which is where every route of the API looks
		}
		next.ServeHTTP(w, r)
	}
}
