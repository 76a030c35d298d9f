package gitea

import (
	"context"
	"net/http"
	"os"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/oauth2"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/live"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
	"control-mision/internal/service/httpserver"
)

// The variables with the credentials of the OAuth2 application with which people sign in.
const (
	ClientIDVariable     = "MISION_GITEA_CLIENT_ID"
	ClientSecretVariable = "MISION_GITEA_CLIENT_SECRET"
)

// SignIn is the httpserver.Provider for the workspace's trusted Gitea. A person's own token is used once, to learn who
// they are and that they can read the repository, and is not kept.
type SignIn struct{ Live *live.Live }

var errNoSignIn = i18n.Errorf("signing in with Gitea is not set up")

func (s SignIn) server(ctx context.Context) (config.Gitea, error) {
	snapshot, err := s.Live.Read(ctx)
	if err != nil {
		return config.Gitea{}, err
	}
	server := snapshot.Trusted().Gitea
	if server.URL == "" || !server.Repo.Valid() || os.Getenv(ClientIDVariable) == "" {
		return server, errNoSignIn
	}
	return server, nil
}

func oauthConfig(server config.Gitea, grant httpserver.Grant) *oauth2.Config {
	return &oauth2.Config{
		ClientID: os.Getenv(ClientIDVariable), ClientSecret: os.Getenv(ClientSecretVariable),
		RedirectURL: grant.RedirectURL, Scopes: []string{"read:user", "read:repository"},
		Endpoint: oauth2.Endpoint{
			AuthURL: server.URL + "/login/oauth/authorize", TokenURL: server.URL + "/login/oauth/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// Available implements httpserver.Provider.
func (s SignIn) Available(ctx context.Context) bool {
	if os.Getenv(ClientIDVariable) == "" { // so that a stranger's request does not have the workspace read
		return false
	}
	_, err := s.server(ctx)
	return err == nil
}

// AuthURL implements httpserver.Provider.
func (s SignIn) AuthURL(ctx context.Context, grant httpserver.Grant) (string, error) {
	server, err := s.server(ctx)
	return oauthConfig(server, grant).AuthCodeURL(grant.State, oauth2.S256ChallengeOption(grant.Verifier)), err
}

// Identify implements httpserver.Provider.
func (s SignIn) Identify(
	ctx context.Context, grant httpserver.Grant, code string,
) (account httpserver.Account, name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	server, err := s.server(ctx)
	if err != nil {
		return account, "", err
	}
	oauth := oauthConfig(server, grant)
	token, err := oauth.Exchange(ctx, code, oauth2.VerifierOption(grant.Verifier))
	if err != nil {
		return account, "", err
	}
	own, err := sdk.NewClient(server.URL, sdk.SetHTTPClient(oauth.Client(ctx, token)), sdk.SetContext(ctx),
		sdk.SetGiteaVersion(""))
	if err != nil {
		return account, "", err
	}
	user, _, err := own.GetMyUserInfo()
	if err != nil {
		return account, "", err
	}
	// Unlike the repository's own page, its branches are closed to a team that may read only its issues.
	owner, repo := server.Repo.Parts()
	_, response, err := own.ListRepoBranches(owner, repo, sdk.ListRepoBranchesOptions{})
	if code := status(response); code == http.StatusNotFound || code == http.StatusForbidden {
		return account, "", httpserver.ErrNoAccess
	}
	if err != nil {
		return account, "", err
	}
	snapshot, err := s.Live.Read(ctx)
	if err != nil {
		return account, "", err
	}
	name = forge.NameOf(user.UserName, &snapshot.Rules, snapshot.Trusted(), snapshot.Actor(""))
	return httpserver.Account{ID: user.ID, Login: user.UserName}, name, nil
}

// CanWrite implements httpserver.Provider.
func (s SignIn) CanWrite(ctx context.Context, account httpserver.Account) (bool, error) {
	server, err := s.server(ctx)
	if err != nil {
		return false, err
	}
	c, err := Connect(ctx, server.URL, server.Repo)
	if err != nil {
		return false, err
	}
	return c.CanWrite(forge.User{ID: account.ID, Name: account.Login})
}
