package gitrepo

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// settings are git's config as the git program resolves it, includes and all.
type settings struct {
	values map[string]string
}

func (r *Repo) config() (*settings, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settings != nil {
		return r.settings, nil
	}
	out, err := r.git("config", "--list", "--null")
	if err != nil {
		return nil, err
	}
	s := &settings{values: map[string]string{}}
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, valued := strings.Cut(entry, "\n")
		if s.values[key] = value; !valued {
			s.values[key] = "true"
		}
	}
	r.settings = s
	return s, nil
}

// Refresh forgets git's config, which a process that lives long must read again.
func (r *Repo) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings = nil
}

func (s *settings) enabled(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(s.values[key]))
}

// An Identity is a name and an email in a commit.
type Identity struct{ Name, Email string }

// User is git's author, and whether it is configured. A machine with no identity gets the login name.
func (r *Repo) User() (Identity, bool) { return r.identity("author") }

func (r *Repo) identity(role string) (who Identity, configured bool) {
	var values map[string]string
	if s, err := r.config(); err == nil {
		values = s.values
	}
	prefix := "GIT_" + strings.ToUpper(role)
	who.Name = cmp.Or(os.Getenv(prefix+"_NAME"), values[role+".name"], values["user.name"])
	who.Email = cmp.Or(os.Getenv(prefix+"_EMAIL"), values[role+".email"], values["user.email"], os.Getenv("EMAIL"))
	if who.Name != "" && who.Email != "" {
		return who, true
	}
	login := "user"
	if u, err := user.Current(); err == nil {
		login = u.Username[strings.LastIndexByte(u.Username, '\\')+1:]
	}
	return Identity{cmp.Or(who.Name, login), cmp.Or(who.Email, login+"@localhost")}, false
}

// path expands a path from the config as git does.
func (r *Repo) path(configured string) string {
	if rest, ok := strings.CutPrefix(configured, "~/"); ok {
		home, _ := os.UserHomeDir() // with no home, the path leads nowhere, as for git
		return filepath.Join(home, rest)
	}
	return resolve(r.Root, configured)
}

// HooksDir is where git looks for hooks.
func (r *Repo) HooksDir() (string, error) {
	s, err := r.config()
	if err != nil {
		return "", err
	}
	if dir := s.values["core.hookspath"]; dir != "" {
		return r.path(dir), nil
	}
	return filepath.Join(r.commonDir, "hooks"), nil
}
