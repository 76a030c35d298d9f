package httpserver

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/trust"
)

// TokenVariable names the variable that takes the place of the generated token.
const TokenVariable = "MISION_API_TOKEN"

// A Token is the secret that gives access to one workspace's API and pages. Links and cookies are signed with it, and never hold it.
type Token string

// tokenFile is where the generated token of the workspace at a path is kept.
func tokenFile(workspace string) (string, error) {
	dir, err := trust.TokensDir()
	return filepath.Join(dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(workspace)))), err
}

// LoadToken returns the token in the environment, or else the workspace's own, which it makes the first time.
func LoadToken(workspace string) (Token, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return Token(token), nil
	}
	file, err := tokenFile(workspace)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = generate(file)
		if err == nil {
			data, err = os.ReadFile(file)
		}
	}
	// An editor may have given the file a byte order mark and a line end.
	token := strings.Trim(string(data), "\ufeff \t\r\n")
	if err == nil && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = fmt.Errorf("%s does not hold one word in ASCII; delete it to get a new token", file)
	}
	return Token(token), err
}

// generate writes a new token. It links a complete file into place, so that two processes that start at once end up
// with the same token.
func generate(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp.Name())
	_, err = temp.WriteString("mision_" + rand.Text() + "\n")
	syncErr := temp.Sync()
	closeErr := temp.Close()
	if err := errors.Join(err, syncErr, closeErr); err != nil {
		return err
	}
	err = os.Link(temp.Name(), file)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(temp.Name(), file) // not every file system has links
	}
	return nil
}

// A purpose is part of what is signed, so that a signature made for one use is not valid for another.
type purpose string

const (
	forLink    purpose = "link"
	forSession purpose = "session"
	forForms   purpose = "forms"
	forName    purpose = "name"
	forOAuth   purpose = "oauth"
	forBearer  purpose = "bearer"
)

const (
	linkLife    = time.Hour
	sessionLife = 30 * 24 * time.Hour
)

func (t Token) sign(p purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(t))
	mac.Write([]byte(string(p) + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// matches reports whether a text is the token. It compares signatures, so the time taken does not reveal the length.
func (t Token) matches(offered string) bool {
	return t != "" && equal(t.sign(forBearer, offered), t.sign(forBearer, string(t)))
}

// issue returns a signed timestamp, which serves as a sign-in code.
func (t Token) issue(p purpose, now time.Time) string {
	text := strconv.FormatInt(now.UnixMicro(), 36)
	return text + "." + t.sign(p, text)
}

// issuedAt returns the time in a value from issue, or the zero time if its signature is wrong.
func (t Token) issuedAt(p purpose, value string) time.Time {
	text, signature, _ := strings.Cut(value, ".")
	micros, err := strconv.ParseInt(text, 36, 64)
	if err != nil || !equal(signature, t.sign(p, text)) {
		return time.Time{}
	}
	return time.UnixMicro(micros)
}

// Link returns a URL that signs one browser in to a server. It works once, within an hour.
func (t Token) Link(server string, now time.Time) string {
	return signInURL(server, t.issue(forLink, now))
}

func signInURL(server, code string) string {
	if u, err := url.Parse(server); err == nil && net.ParseIP(u.Hostname()).IsUnspecified() {
		server = "http://127.0.0.1:" + u.Port()
	}
	return server + "/login?code=" + code
}

// WorkspaceToken loads the token for whoever opened a workspace. An agent's run may not have it.
func WorkspaceToken(c *state.Store) (Token, error) {
	if err := c.Caller(state.Caller{}).NotInRun("have the token"); err != nil {
		return "", err
	}
	token, err := LoadToken(c.Workspace.Root)
	if err != nil {
		return "", mission.Refuse("set "+TokenVariable+", or mend your config folder", "there is no token: %v", err)
	}
	return token, nil
}
