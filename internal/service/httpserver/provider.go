package httpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// ProviderPath starts a sign-in with the Provider, which sends the browser back to CallbackPath.
const (
	ProviderPath = "/login/gitea"
	CallbackPath = ProviderPath + "/callback"
)

const (
	// providerSessionLife bounds how long someone who has lost all access can still read.
	providerSessionLife = 12 * time.Hour
	// grantLife is how long a person has to sign in at the provider.
	grantLife = 15 * time.Minute
	// rightsLife is how long a page may show the buttons of rights that have changed. A write always asks again.
	rightsLife    = time.Minute
	rightsTimeout = 10 * time.Second
)

// An Account is a person's at a Provider.
type Account struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

// A Grant is one pass through OAuth2's authorization code flow, with PKCE.
type Grant struct{ RedirectURL, State, Verifier string }

// A Provider is a forge with which people sign in, and whose rights on the repository are theirs here.
type Provider interface {
	// Available reports whether it is set up.
	Available(ctx context.Context) bool
	// AuthURL is the provider's page at which a person agrees to a grant.
	AuthURL(ctx context.Context, grant Grant) (string, error)
	// Identify redeems a code for the account and its name in the workspace. It may return ErrNoAccess.
	Identify(ctx context.Context, grant Grant, code string) (Account, string, error)
	// CanWrite reports whether an account may change the repository.
	CanWrite(ctx context.Context, account Account) (bool, error)
}

// ErrNoAccess is the error for an account that may not read the repository.
var ErrNoAccess = errors.New("the account cannot read the repository")

// grant derives a grant from a nonce that only one browser has, so nothing is stored for a visitor who is not known.
func (g *Gate) grant(r *http.Request, nonce string) Grant {
	callback := url.URL{Scheme: "http", Host: r.Host, Path: CallbackPath}
	if isHTTPS(r) {
		callback.Scheme = "https"
	}
	derive := func(use string) string { return hexDigest(g.keys.Workspace.sign(forOAuth, use+" "+nonce)) }
	return Grant{RedirectURL: callback.String(), State: derive("state"), Verifier: derive("verifier")}
}

func (g *Gate) grantCookieName() string { return g.cookieName() + "-grant" }

// startGrant sends the browser to the provider.
func (g *Gate) startGrant(w http.ResponseWriter, r *http.Request) {
	nonce := rand.Text()
	address, err := g.Provider.AuthURL(r.Context(), g.grant(r, nonce))
	if err != nil {
		g.fail(w, r, err)
		return
	}
	kept := url.Values{"nonce": {nonce}, "back": {r.URL.Query().Get("back")}}
	setCookie(w, r, g.grantCookieName(), kept.Encode(), grantLife)
	http.Redirect(w, r, address, http.StatusSeeOther)
}

// finishGrant starts the session of a browser that is back from the provider.
func (g *Gate) finishGrant(w http.ResponseWriter, r *http.Request) {
	var kept url.Values
	if cookie, err := r.Cookie(g.grantCookieName()); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // what cannot be read has no nonce
	}
	grant, query := g.grant(r, kept.Get("nonce")), r.URL.Query()
	if kept.Get("nonce") == "" || !equal(query.Get("state"), grant.State) || query.Get("code") == "" {
		g.deny(w, r, SignInFailed)
		return
	}
	setCookie(w, r, g.grantCookieName(), "", -time.Second)
	account, name, err := g.Provider.Identify(r.Context(), grant, query.Get("code"))
	switch {
	case errors.Is(err, ErrNoAccess):
		g.deny(w, r, NoAccess)
	case err != nil:
		g.fail(w, r, err)
	default:
		g.rights.Delete(account)
		g.startSession(w, r, Credential{Name: name, Account: account}, providerSessionLife, kept.Get("back"))
	}
}

// knownRights is the provider's last answer about an account.
type knownRights struct {
	canWrite bool
	asked    time.Time
}

// canWrite reports whether a session may act. If the provider cannot tell, it may not.
func (g *Gate) canWrite(r *http.Request, account Account) bool {
	if account == (Account{}) {
		return true
	}
	last, _ := g.rights.Load(account)
	if known, ok := last.(knownRights); ok && isRead(r) && g.now().Sub(known.asked) < rightsLife {
		return known.canWrite
	}
	if g.Provider == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), rightsTimeout)
	defer cancel()
	can, err := g.Provider.CanWrite(ctx, account)
	if err != nil {
		g.Log.Warn("an account may only read until its rights are known", "account", account.Login, "error", err.Error())
	}
	can = can && err == nil
	g.rights.Store(account, knownRights{can, g.now()})
	return can
}
