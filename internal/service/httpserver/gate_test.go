package httpserver

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const secret Token = "the-token"

func newGate(t *testing.T) *Gate {
	keys := NewKeyring(secret, t.TempDir(), t.TempDir())
	return new(Server).Gate(keys, func(w http.ResponseWriter, _ *http.Request, why Denial, _ bool) {
		w.WriteHeader(why.Status())
	})
}

// through sends a request through a gate to a handler that answers with the CSRF token. Headers are a name and a value in turn.
func through(t *testing.T, g *Gate, method, target, body string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	r.Host = "127.0.0.1:8000"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	g.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, CSRFToken(r))
	})).ServeHTTP(w, r)
	return w
}

func cookieOf(w *httptest.ResponseRecorder) string {
	cookie, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
	return cookie
}

func TestGate(t *testing.T) {
	t.Setenv(HostsVariable, "https://Misiones.example.com/, otro.example.com:8443")
	g := newGate(t)
	cookie := cookieOf(through(t, g, "GET", secret.Link("", time.Now()), ""))
	seal := "seal=" + through(t, g, "GET", "/", "", "Cookie", cookie).Body.String()
	other := cookieOf(through(t, g, "POST", "/login", "token="+string(secret)))
	old, err := g.keys.sessions.issue("", Credential{Expires: time.Now()})
	testbed.Must(t, err)
	bearer := func(more ...string) []string { return append(more, "Authorization", "Bearer "+string(secret)) }
	for name, c := range map[string]struct {
		request, body string
		headers       []string
		want          int
	}{
		"no token":                  {"GET /", "", nil, 401},
		"no token, for an asset":    {"GET /assets/live.js", "", nil, 401},
		"no token, for the metrics": {"GET /metrics", "", nil, 401},
		"a wrong token":             {"GET /api/v1/missions", "", []string{"Authorization", "Bearer the-toke"}, 401},
		"an empty token":            {"GET /api/v1/missions", "", []string{"Authorization", "Bearer "}, 401},
		"the token in the URL":      {"GET /login?code=the-token", "", nil, 401},
		"the token":                 {"POST /api/v1/missions", "", bearer(), 200},
		"the token, for a page":     {"GET /", "", bearer(), 200},
		"a cookie":                  {"GET /", "", []string{"Cookie", cookie}, 200},
		"an altered cookie":         {"GET /", "", []string{"Cookie", cookie + "x"}, 401},
		"a link as a cookie": {"GET /", "",
			[]string{"Cookie", g.cookieName() + "=" + secret.issue(forLink, time.Now())}, 401},
		"an old cookie": {"GET /", "",
			[]string{"Cookie", g.cookieName() + "=" + old}, 401},
		"a cookie, writing to the API": {"POST /api/v1/missions", seal, []string{"Cookie", cookie}, 401},
		"a form": {"POST /do", seal, []string{"Cookie", cookie, "Origin", "http://127.0.0.1:8000"},
			200},
		"a form with no seal":       {"POST /do", "", []string{"Cookie", cookie}, 403},
		"a form of another session": {"POST /do", seal, []string{"Cookie", other}, 403},
		"a form from another port": {"POST /do", seal, []string{"Cookie", cookie, "Origin", "http://127.0.0.1:9000"},
			403},
		"a form from a sandboxed frame": {"POST /do", seal, []string{"Cookie", cookie, "Origin", "null"}, 403},
		"a form from another site": {"POST /do", seal,
			[]string{"Cookie", cookie, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, 403},
		"a script tag on another site": {"GET /api/v1/missions", "",
			[]string{"Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"}, 403},
		"a link on another site": {"GET /", "",
			[]string{"Cookie", cookie, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, 200},
		"another host":                   {"GET /", "", bearer("Host", "localhost.example.com:8000"), 403},
		"no host":                        {"GET /", "", bearer("Host", ""), 403},
		"localhost":                      {"GET /", "", bearer("Host", "LOCALHOST:8000"), 200},
		"loopback in IPv6":               {"GET /", "", bearer("Host", "[::1]:8000"), 200},
		"a listed host":                  {"GET /", "", bearer("Host", "misiones.example.com"), 200},
		"a host that was given its port": {"GET /", "", bearer("Host", "otro.example.com:8443"), 200},
		"a large body":                   {"POST /api/v1/missions", strings.Repeat("x", MaxBody+1), bearer(), 413},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		w := through(t, g, method, target, c.body, c.headers...)
		if w.Code != c.want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") ||
			strings.Contains(w.Body.String(), string(secret)) {
			t.Errorf("%s: got %d, want %d: %v\n%s", name, w.Code, c.want, w.Header(), w.Body)
		}
	}
}

func TestALinkWorksOnce(t *testing.T) {
	early := secret.Link("", time.Now().Add(-time.Second))
	g := newGate(t)
	link, late := secret.Link("", time.Now()), secret.Link("", time.Now().Add(time.Millisecond))
	w := through(t, g, "GET", link, "")
	if cookie := w.Header().Get("Set-Cookie"); w.Code != 303 || !strings.Contains(cookie, "HttpOnly") ||
		strings.Contains(cookie+link, string(secret)) {
		t.Fatalf("got %d with %q", w.Code, cookie)
	}
	if again := through(t, g, "GET", link, "", "Cookie", cookieOf(w)); again.Code != 303 {
		t.Errorf("a browser that is signed in got %d", again.Code)
	}
	for _, refused := range []string{link, early, Token("another").Link("", time.Now())} {
		if w := through(t, g, "GET", refused, ""); w.Code != 401 {
			t.Errorf("%s got %d", refused, w.Code)
		}
	}
	g.now = func() time.Time { return time.Now().Add(linkLife + time.Second) }
	if w := through(t, g, "GET", late, ""); w.Code != 401 {
		t.Errorf("an expired link got %d", w.Code)
	}
}

func TestRedirectsStayHere(t *testing.T) {
	for typed, want := range map[string]string{
		"/missions?q=a": "/missions?q=a", "": "/", "//example.com": "/", "///example.com": "/", `/\example.com`: "/",
		"https://example.com/x": "/", "/\t/example.com": "/",
	} {
		w := through(t, newGate(t), "POST", "/login",
			url.Values{"token": {string(secret)}, "back": {typed}}.Encode())
		if got := w.Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q", typed, got)
		}
	}
}

func TestTheTokenIsKept(t *testing.T) {
	load := func(workspace string) Token {
		token, err := LoadToken(workspace)
		testbed.Must(t, err)
		return token
	}
	first := load("/a")
	file, _ := tokenFile("/a")
	info, err := os.Stat(file)
	testbed.Must(t, err)
	if len(first) < 26 || load("/a") != first || load("/b") == first ||
		runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("got %q in a file with mode %v", first, info.Mode())
	}
	testbed.Must(t, os.WriteFile(file, []byte("\ufeff"+first+"\r\n"), 0o600))
	if load("/a") != first {
		t.Error("an editor changed the token")
	}
	testbed.Must(t, os.WriteFile(file, nil, 0o600))
	if _, err := LoadToken("/a"); err == nil {
		t.Error("an empty file gave a token")
	}
	t.Setenv(TokenVariable, "own\n")
	if load("/a") != "own" {
		t.Error("the variable was passed over")
	}
}

func TestStreamsAreBounded(t *testing.T) {
	g := newGate(t)
	server := httptest.NewServer(g.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Stream(w, r, func(ctx context.Context) ([]Event, error) { <-ctx.Done(); return nil, ctx.Err() })
	})))
	t.Cleanup(server.Close)
	open := func(ctx context.Context) int {
		r, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		r.Header.Set("Authorization", "Bearer "+string(secret))
		response, err := http.DefaultClient.Do(r)
		testbed.Must(t, err)
		t.Cleanup(func() { response.Body.Close() })
		_, _ = bufio.NewReader(response.Body).ReadString('\n')
		return response.StatusCode
	}
	first, leave := context.WithCancel(t.Context())
	defer leave()
	for i, ctx := 0, first; i < maxStreams; i, ctx = i+1, t.Context() {
		if status := open(ctx); status != 200 {
			t.Fatalf("stream %d got %d", i, status)
		}
	}
	if status := open(t.Context()); status != 503 {
		t.Fatalf("one too many got %d", status)
	}
	leave()
	testbed.Eventually(t, "a place to be free", func() bool { return open(t.Context()) == 200 })
}
