//go:build unix

package main

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

// A visitor goes through pages as a browser with no script does: it keeps cookies, and follows redirects.
type visitor struct {
	t    testing.TB
	http *http.Client
	// landed is the page at which signing in ended.
	landed response
}

func newVisitor(t testing.TB) visitor {
	jar, err := cookiejar.New(nil)
	testbed.Must(t, err)
	return visitor{t: t, http: &http.Client{Jar: jar}}
}

func (v visitor) send(method, address string, form url.Values) response {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	testbed.Must(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := v.http.Do(request)
	testbed.Must(v.t, err)
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	testbed.Must(v.t, err)
	return response{v.t, answer.StatusCode, answer.Header, string(data)}
}

func (v visitor) get(address string) response {
	v.t.Helper()
	return v.send(http.MethodGet, address, nil)
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// submit posts a page's hidden fields, and others as pairs of a name and a value.
func (v visitor) submit(address string, page response, fields ...string) response {
	v.t.Helper()
	form := url.Values{}
	for _, match := range hiddenField.FindAllStringSubmatch(page.body, -1) {
		form.Set(match[1], html.UnescapeString(match[2]))
	}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	return v.send(http.MethodPost, address, form)
}

// find returns the first group of a pattern in a page.
func (r response) find(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.body)
	if match == nil {
		r.t.Fatalf("no %s in:\n%.3000s", pattern, r.body)
	}
	return html.UnescapeString(match[1])
}
