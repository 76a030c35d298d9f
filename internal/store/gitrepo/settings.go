package gitrepo

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// settings are git's config as the git program resolves it, includes and all.
type settings struct {
	values map[string]string
	// sources is the content of the files that they came from, or could have. It is nil if those are not all known.
	sources map[string][]byte
}

func (r *Repo) config() (*settings, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settings != nil {
		return r.settings, nil
	}
	s := &settings{values: map[string]string{}, sources: r.readConfigFiles()}
	out, err := r.git("config", "--list", "--null", "--show-origin")
	if err != nil {
		return nil, err
	}
	fields := strings.Split(out, "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		key, value, valued := strings.Cut(fields[i+1], "\n")
		if !valued {
			value = "true"
		}
		s.values[key] = value
		file, inFile := strings.CutPrefix(fields[i], "file:")
		_, known := s.sources[resolve(r.Root, file)]
		if !inFile || !known || strings.HasPrefix(key, "include") {
			s.sources = nil
		}
	}
	r.settings = s
	return s, nil
}

// readConfigFiles reads git's config from its usual places. A file that is missing has no content.
func (r *Repo) readConfigFiles() map[string][]byte {
	home := os.Getenv("HOME")
	files := map[string][]byte{}
	for _, file := range []string{
		"/etc/gitconfig",
		filepath.Join(home, ".gitconfig"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"),
		filepath.Join(r.commonDir, "config"),
		filepath.Join(r.gitDir, "config.worktree"),
	} {
		files[file], _ = os.ReadFile(file)
	}
	return files
}

// Refresh forgets git's config, which a process that lives long must read again.
// If it all came from the usual files, and they are as they were, it is kept: asking git costs a process.
func (r *Repo) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settings != nil && !maps.EqualFunc(r.settings.sources, r.readConfigFiles(), bytes.Equal) {
		r.settings = nil
	}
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
