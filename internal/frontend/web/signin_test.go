package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/service/httpserver"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestTheSignInPageDoesNotRevealTheToken(t *testing.T) {
	const token = "the-token"
	keys := httpserver.NewKeyring(token, t.TempDir(), t.TempDir())
	handler := new(httpserver.Server).Gate(keys, DenialPage).Guard(http.NotFoundHandler())
	for _, target := range []string{"/", "/assets/live.js", "/login?code=" + token} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost"+target, nil))
		page := w.Body.String()
		if w.Code != http.StatusUnauthorized || !strings.Contains(page, `name="token"`) || strings.Contains(page, token) {
			t.Errorf("%s: got %d\n%s", target, w.Code, page)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: the policy is %q", target, policy)
		}
	}
}

func TestAWrongTokenKeepsThePageThatWasAskedFor(t *testing.T) {
	keys := httpserver.NewKeyring("the-token", t.TempDir(), t.TempDir())
	handler := new(httpserver.Server).Gate(keys, DenialPage).Guard(http.NotFoundHandler())
	for back, want := range map[string]string{"/missions/m": "/missions/m", "//example.com": "/"} {
		form := strings.NewReader("token=wrong&back=" + back)
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/login", form)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, r)
		if !strings.Contains(w.Body.String(), `name="back" value="`+want+`"`) {
			t.Errorf("%s: got %d\n%s", back, w.Code, w.Body)
		}
	}
}
