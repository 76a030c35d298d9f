package httpserver

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
)

// A Credential is what the server keeps of a personal token, a personal sign-in link or a session. The secret itself
// is never kept.
type Credential struct {
	// Name is whose it is. It is empty for a session of the workspace's token.
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// Token is the digest of the personal token that started a session, which ends with it.
	Token string `json:"token,omitempty"`
	// Account is set for a session that a Provider started.
	Account Account `json:"account,omitzero"`

	digest string
}

// ID names a credential in a list, and says nothing of its secret.
func (c Credential) ID() string { return c.digest[:idLength] }

const idLength = 8

// A credentialDir has a file for each credential, named by the digest of its secret. So the daemon and a command need
// no lock, and a credential ends the moment that its file is removed.
type credentialDir struct {
	// path is empty if there is nowhere to keep them.
	path   string
	digest func(secret string) string
}

func (d credentialDir) file(digest string) string { return filepath.Join(d.path, digest+".json") }

// issue stores a credential, and returns its secret.
func (d credentialDir) issue(prefix string, c Credential) (string, error) {
	if d.path == "" {
		return "", i18n.Errorf("there is no config folder to keep tokens in")
	}
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return "", err
	}
	secret := prefix + rand.Text()
	data, _ := json.Marshal(c) // it is plain data
	return secret, os.WriteFile(d.file(d.digest(secret)), data, 0o600)
}

func (d credentialDir) read(digest string) (Credential, bool) {
	c := Credential{digest: digest}
	if d.path == "" {
		return c, false
	}
	data, err := os.ReadFile(d.file(digest))
	ok := err == nil && json.Unmarshal(data, &c) == nil
	return c, ok
}

func (c Credential) expired(now time.Time) bool { return !c.Expires.IsZero() && !now.Before(c.Expires) }

// find returns the credential of a secret, unless it has expired.
func (d credentialDir) find(secret string, now time.Time) (Credential, bool) {
	c, ok := d.read(d.digest(secret))
	return c, ok && !c.expired(now)
}

func (d credentialDir) list() ([]Credential, error) {
	files, err := os.ReadDir(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list []Credential
	for _, file := range files {
		if c, ok := d.read(strings.TrimSuffix(file.Name(), ".json")); ok && len(c.digest) >= idLength {
			list = append(list, c)
		}
	}
	return list, err
}

// removeWhere returns how many it removed.
func (d credentialDir) removeWhere(matches func(Credential) bool) (int, error) {
	list, err := d.list()
	removed := 0
	for _, c := range list {
		if !matches(c) {
			continue
		}
		if err := os.Remove(d.file(c.digest)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
		removed++
	}
	return removed, err
}

// A Keyring is everything that gives access to one workspace's server.
type Keyring struct {
	// Workspace is the token that may act in any name.
	Workspace Token

	tokens, links, sessions credentialDir
}

// NewKeyring keeps personal tokens in one folder, and links and sessions in another. The digests of those two are
// keyed with the workspace's token, so they end when it is replaced, and cannot be forged by writing a file.
func NewKeyring(token Token, tokensDir, sessionsDir string) *Keyring {
	keyed := func(p purpose) credentialDir {
		digest := func(secret string) string { return hexDigest(token.sign(p, secret)) }
		return credentialDir{filepath.Join(sessionsDir, string(p)), digest}
	}
	return &Keyring{token, credentialDir{tokensDir, hexDigest}, keyed(forLink), keyed(forSession)}
}

func hexDigest(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// OpenKeyring is the keyring of a workspace, for whoever opened it. An agent's run may not have it.
func OpenKeyring(c *state.Store) (*Keyring, error) {
	token, err := WorkspaceToken(c)
	if err != nil {
		return nil, err
	}
	tokensDir := ""
	if file, err := tokenFile(c.Workspace.Root); err == nil { // with no config folder, the token is the environment's
		tokensDir = file + ".people"
	}
	return NewKeyring(token, tokensDir, c.Local.Path("signed-in")), nil
}

// CreateToken makes a token that acts only in one name. This is the only time that it can be read.
func (k *Keyring) CreateToken(name string, now time.Time) (Token, error) {
	secret, err := k.tokens.issue("mision_", Credential{Name: name, Created: now.UTC().Truncate(time.Second)})
	return Token(secret), err
}

// Tokens lists the personal tokens, by name and then by age.
func (k *Keyring) Tokens() ([]Credential, error) {
	list, err := k.tokens.list()
	slices.SortFunc(list, func(a, b Credential) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Created.Compare(b.Created))
	})
	return list, err
}

// Revoked counts what Revoke has ended.
type Revoked struct {
	Tokens   int `json:"tokens"`
	Sessions int `json:"sessions"`
	Links    int `json:"links"`
}

// Revoke ends all that a person has, or else the token with an id and the sessions that it started.
func (k *Keyring) Revoke(nameOrID string) (r Revoked, err error) {
	owned := func(c Credential) bool { return c.Name != "" && sameName(c.Name, nameOrID) }
	r.Tokens, err = k.tokens.removeWhere(func(c Credential) bool { return owned(c) || c.ID() == nameOrID })
	if err != nil {
		return r, err
	}
	r.Links, err = k.links.removeWhere(owned)
	if err != nil {
		return r, err
	}
	r.Sessions, err = k.sessions.removeWhere(func(c Credential) bool {
		return owned(c) || len(nameOrID) == idLength && strings.HasPrefix(c.Token, nameOrID)
	})
	return r, err
}

func sameName(a, b string) bool {
	return document.Fold(strings.TrimPrefix(a, "@")) == document.Fold(strings.TrimPrefix(b, "@"))
}

// Link returns a URL that signs one browser in as a person or, with no name, as the daemon's user. It works once,
// within an hour.
func (k *Keyring) Link(server, name string, now time.Time) (string, error) {
	if name == "" {
		return k.Workspace.Link(server, now), nil
	}
	code, err := k.links.issue("", Credential{Name: name, Created: now, Expires: now.Add(linkLife)})
	return signInURL(server, code), err
}

// session returns the session of a cookie, if it and the token that started it still stand.
func (k *Keyring) session(cookie string, now time.Time) (Credential, bool) {
	c, ok := k.sessions.find(cookie, now)
	if ok && c.Token != "" {
		_, ok = k.tokens.read(c.Token)
	}
	return c, ok
}

// bearer returns whose a token is. The workspace's has no name.
func (k *Keyring) bearer(offered string, now time.Time) (Credential, bool) {
	offered = strings.TrimSpace(offered)
	if k.Workspace.matches(offered) {
		return Credential{}, true
	}
	c, ok := k.tokens.find(offered, now)
	return c, ok && c.Name != ""
}
