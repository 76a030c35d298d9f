package httpserver

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

func TestSessionsEndOnTheServer(t *testing.T) {
	g := newGate(t)
	create := func(name string) string {
		token, err := g.keys.CreateToken(name, time.Now())
		testbed.Must(t, err)
		return string(token)
	}
	link := func(name string) string {
		address, err := g.keys.Link("", name, time.Now())
		testbed.Must(t, err)
		return address
	}
	paste := func(token string) string {
		return cookieOf(through(t, g, "POST", "/login", url.Values{"token": {token}}.Encode()))
	}
	expect := func(what, cookie string, want int) {
		t.Helper()
		if got := through(t, g, "GET", "/", "", "Cookie", cookie).Code; got != want {
			t.Errorf("%s: got %d, want %d", what, got, want)
		}
	}
	first, second, once, unused := create("María"), create("María"), link("María"), link("María")
	byFirst, bySecond, byLink := paste(first), paste(second), cookieOf(through(t, g, "GET", once, ""))
	other, shared := paste(create("luis")), paste(string(secret))
	if through(t, g, "GET", once, "").Code != 401 {
		t.Error("a personal link worked twice")
	}
	for _, dir := range []string{g.keys.tokens.path, filepath.Dir(g.keys.sessions.path)} {
		testbed.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path) // a folder has none
			for _, kept := range []string{first, byFirst, unused} {
				if strings.Contains(path+string(data), kept[len(kept)-26:]) {
					t.Errorf("%s holds a secret", path)
				}
			}
			return err
		}))
	}

	revoked, err := g.keys.Revoke(hexDigest(first)[:idLength])
	if err != nil || revoked != (Revoked{Tokens: 1, Sessions: 1}) {
		t.Errorf("by id: got %+v, %v", revoked, err)
	}
	expect("a session of the revoked token", byFirst, 401)
	expect("a session of another token", bySecond, 200)
	expect("a session of a link", byLink, 200)

	revoked, err = g.keys.Revoke("@maria")
	if err != nil || revoked != (Revoked{Tokens: 1, Sessions: 2, Links: 1}) {
		t.Errorf("by name: got %+v, %v", revoked, err)
	}
	expect("a session of a link, once its person is revoked", byLink, 401)
	expect("a link that was not used in time", cookieOf(through(t, g, "GET", unused, "")), 401)
	expect("someone else's session", other, 200)

	for range 2 { // the second time is an older tab's
		if w := through(t, g, "POST", "/logout", "seal=old", "Cookie", shared); w.Code != 303 {
			t.Errorf("signing out got %d", w.Code)
		}
	}
	expect("a copy of a cookie that has signed out", shared, 401)

	g.keys = NewKeyring(secret, g.keys.tokens.path, filepath.Dir(g.keys.sessions.path))
	expect("a session, after a restart", other, 200)
	replaced := NewKeyring("another", g.keys.tokens.path, filepath.Dir(g.keys.sessions.path))
	if _, ok := replaced.session(other[strings.Index(other, "=")+1:], time.Now()); ok {
		t.Error("a session outlived the workspace's token")
	}
}
