package config

import (
	"net/url"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Gitea is where the workspace's repository is hosted.
type Gitea struct {
	URL  string
	Repo Slug
}

const (
	// WebhookSecretVariable holds the secret with which Gitea signs its webhook's deliveries.
	WebhookSecretVariable = "MISION_WEBHOOK_SECRET"
	// StatusContext names the commit status that says whether a pull request is valid.
	StatusContext = "mision/validate"
)

// A Slug names a repository in Gitea, as owner/name.
type Slug string

// Valid reports whether it has both parts, and nothing else.
func (s Slug) Valid() bool {
	owner, name := s.Parts()
	plain := func(part string) bool {
		return strings.Trim(part, ".") != "" && strings.Trim(strings.ToLower(part),
			"abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
	}
	return plain(owner) && plain(name)
}

// Parts splits it.
func (s Slug) Parts() (owner, name string) {
	owner, name, _ = strings.Cut(string(s), "/")
	return owner, name
}

// A Repo is a code repository that missions may be about.
type Repo struct {
	Name string
	// URL is a path, from the top of the workspace, or anything else that git can clone.
	URL string
	// Base is the branch from which work starts. Empty means its default one.
	Base  string
	Gitea Slug
	// Merge, Setup and Checks, unless they are nil, take the place of the config's.
	Merge  *Merge
	Setup  *Setup
	Checks Checks
}

// RepoNames lists the repositories as Repo takes them. With no entry, that is the workspace's own.
func (c *Config) RepoNames() []string {
	if len(c.Repos) == 0 {
		return []string{""}
	}
	var names []string
	for _, repo := range c.Repos {
		names = append(names, repo.Name)
	}
	return names
}

// Repo finds the entry of "repos" that a mission names, with the general settings that apply to it.
// No name means the only entry or, failing that, the workspace's own repository, whose entry has no name.
func (c *Config) Repo(name string) (repo Repo, found bool) {
	i := slices.IndexFunc(c.Repos, func(r Repo) bool { return document.Fold(r.Name) == document.Fold(name) })
	switch {
	case i >= 0:
		repo = c.Repos[i]
	case name != "":
		return Repo{}, false
	case len(c.Repos) == 1:
		repo = c.Repos[0]
	default:
		repo = Repo{Gitea: c.Gitea.Repo}
	}
	// A base that is the workspace's own branch says nothing of another repository.
	if repo.Base == "" && (repo.Name == "" || c.Base != c.Branch) {
		repo.Base = c.Base
	}
	if repo.Merge == nil {
		repo.Merge = &c.Merge
	}
	if repo.Setup == nil {
		repo.Setup = &c.Setup
	}
	if repo.Checks == nil {
		repo.Checks = c.Checks
	}
	return repo, true
}

var (
	giteaKeys = document.NewVocabulary(term{Name: "url"},
		term{Name: "repo", Aliases: []string{"repository", "repositorio"}})
	repoKeys = document.NewVocabulary(
		term{Name: "url", Aliases: []string{"path", "ruta"}},
		term{Name: "base", Aliases: []string{"branch", "rama"}},
		term{Name: "gitea"},
		term{Name: "merge"},
		term{Name: "setup", Aliases: []string{"preparacion"}},
		term{Name: "checks", Aliases: []string{"comprobaciones"}},
	)
)

// argument reads a value that will be given to git, which must not take it for a flag.
func (r *reader) argument(f document.Field) string {
	text := r.Text(f)
	if strings.HasPrefix(text, "-") || strings.ContainsAny(text, "\n\x00") {
		r.Invalid(
			f,
			i18n.Textf("%s cannot be given to git", document.Quote(text)),
			`it must be one line, and not start with "-"`,
		)
	}
	return text
}

// ServerURL gives the clean form of a server's address, or "" if it is not one or holds a secret.
func ServerURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return ""
	}
	return strings.TrimRight(u.String(), "/")
}

func (r *reader) slug(f document.Field) Slug {
	slug := Slug(strings.TrimSuffix(strings.Trim(r.Text(f), "/"), ".git"))
	if slug != "" && !slug.Valid() {
		r.Invalid(f, i18n.Textf("%s is not the name of a repository", document.Quote(string(slug))), "write it as owner/name")
	}
	return slug
}

func (r *reader) gitea(f document.Field) Gitea {
	keys := r.Section(f, giteaKeys)
	if len(keys) == 0 {
		return Gitea{}
	}
	text := r.Required(keys, "url", f.Value)
	r.Required(keys, "repo", f.Value)
	if text != "" && ServerURL(text) == "" {
		r.Invalid(keys["url"], "expected the address of the server, with no password or token",
			"write it as https://git.example.com; the token goes in MISION_GITEA_TOKEN")
	}
	return Gitea{ServerURL(text), r.slug(keys["repo"])}
}

func (r *reader) repos(f document.Field) (repos []Repo) {
	for _, entry := range r.Entries(f) {
		if entry.Value.Kind == document.Scalar {
			repos = append(repos, Repo{Name: entry.Key, URL: r.argument(entry)})
			continue
		}
		keys := r.Section(entry, repoKeys)
		repo := Repo{
			Name: entry.Key, URL: r.argument(keys["url"]), Base: r.argument(keys["base"]), Gitea: r.slug(keys["gitea"]),
		}
		if f := keys["merge"]; !f.Value.Empty() {
			repo.Merge = new(r.merge(f))
		}
		if f := keys["setup"]; !f.Value.Empty() {
			repo.Setup = new(r.setup(f))
		}
		if f := keys["checks"]; !f.Value.Empty() {
			repo.Checks = append(Checks{}, r.checks(f)...)
		}
		if repo.URL == "" && repo.Gitea == "" {
			r.Invalid(entry, "it has no url", "say where the repository is, as in {url: ../app}")
		}
		repos = append(repos, repo)
	}
	return repos
}
