package httpserver

import "net/http"

// A Denial is why a gate turns a request away.
type Denial int

// The denials.
const (
	// SignedOut has no session, and BadCredential has offered a token or a link that is not valid.
	SignedOut Denial = iota
	BadCredential
	// NoAccess is an account that may not read the repository, and ReadOnly one that may do no more than that.
	NoAccess
	ReadOnly
	// SignInFailed is a sign-in that was given up, or that the provider or the disk did not let finish.
	SignInFailed
	StaleForm
	OtherName
	UnknownHost
	OtherOrigin
	TooLarge
)

// A problem is a denial as the API words it.
type problem struct {
	status       int
	detail, hint string
}

var problems = map[Denial]problem{
	SignedOut: {http.StatusUnauthorized, "the token is missing or wrong",
		`send "Authorization: Bearer TOKEN"; "mision token" prints it`},
	BadCredential: {status: http.StatusUnauthorized},
	NoAccess:      {status: http.StatusForbidden},
	ReadOnly:      {status: http.StatusForbidden},
	SignInFailed:  {status: http.StatusUnauthorized},
	StaleForm:     {status: http.StatusForbidden},
	OtherName: {http.StatusForbidden, "a personal token acts only in its owner's name",
		"send no " + ActorHeader + " header, or use that person's token"},
	UnknownHost: {http.StatusForbidden, "the server does not go by that host name",
		"add it to " + HostsVariable + " in the daemon's environment"},
	OtherOrigin: {http.StatusForbidden, "the request came from a page of another origin",
		"use the dashboard's own pages, or send no Origin header"},
	TooLarge: {http.StatusRequestEntityTooLarge, "the request is larger than 1 MiB",
		"move long text to a file of the workspace"},
}

// Status is the denial's HTTP status.
func (d Denial) Status() int { return problems[d].status }

// A DenialPage answers a browser that is turned away. withProvider is set if it may sign in at ProviderPath.
type DenialPage func(w http.ResponseWriter, r *http.Request, why Denial, withProvider bool)

// deny answers the API with a problem, and a browser with a page.
func (g *Gate) deny(w http.ResponseWriter, r *http.Request, why Denial) {
	p := problems[why]
	if p.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mision"`)
	}
	if isAPI(r) {
		Refuse(w, p.status, p.detail, p.hint)
		return
	}
	g.denialPage(w, r, why, g.Provider != nil && g.Provider.Available(r.Context()))
}

// fail ends a sign-in. The cause goes to the log, since whoever asks is not known yet.
func (g *Gate) fail(w http.ResponseWriter, r *http.Request, err error) {
	g.Log.Warn("a sign-in or sign-out failed", "error", err.Error())
	g.deny(w, r, SignInFailed)
}
