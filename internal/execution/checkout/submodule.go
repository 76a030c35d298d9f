package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// A submodule is a checkout inside another.
type submodule struct {
	Name, Path, URL string
	Commit          gitrepo.ID
	// Source is nil if the submodule is unavailable. Its folder is then empty.
	Source *Source
}

// fetchTimeout bounds the download of a submodule.
const fetchTimeout = 10 * time.Minute

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (c Checkout) submoduleCheckout(sub submodule) Checkout {
	inner := Checkout{
		Dir:       c.path(sub.Path),
		Private:   filepath.Join(c.Private, "submodules", digest(sub.Path)),
		Author:    c.Author,
		Sandboxed: c.Sandboxed,
	}
	if sub.Source != nil {
		inner.Source = *sub.Source
		inner.Source.Credentials = c.Source.Credentials
	}
	return inner
}

// inSubfolder adapts a test of paths, so that it takes paths relative to a subfolder.
func inSubfolder(dir string, test func(string) bool) func(string) bool {
	return func(file string) bool { return test != nil && test(path.Join(dir, file)) }
}

// relativeTo returns the paths that are inside a subfolder, relative to that subfolder.
func relativeTo(dir string, files []string) (inner []string) {
	for _, file := range files {
		if rest, ok := strings.CutPrefix(file, dir+"/"); ok {
			inner = append(inner, rest)
		}
	}
	return inner
}

// resetSubmodules checks out each submodule. An unavailable one stays empty, as it would after a clone.
func (c Checkout) resetSubmodules(ctx context.Context, target Target, config gitConfig) (subs []submodule, err error) {
	for file, entry := range target.Tree {
		// A sparse checkout has no folder for one that it leaves out.
		if entry.Mode == gitrepo.Gitlink && isDir(c.path(file)) {
			subs = append(subs, submodule{Path: file, Commit: entry.ID})
		}
	}
	if len(subs) == 0 {
		return nil, nil
	}
	declared := declaredSubmodules(ctx, c.Source.git(), "--blob="+string(target.Commit)+":.gitmodules")
	for i := range subs {
		sub := &subs[i]
		sub.Name = cmp.Or(declared[sub.Path].name, sub.Path)
		sub.URL = cmp.Or(config.all["submodule."+sub.Name+".url"], c.Source.resolveURL(declared[sub.Path].url, config))
		update := cmp.Or(config.all["submodule."+sub.Name+".update"], declared[sub.Path].update)
		wanted := update != "none" && config.all["submodule."+sub.Name+".active"] != "false"
		var sourceErr error
		sub.Source, sourceErr = c.Source.sourceOf(ctx, *sub, wanted)
		inner := c.submoduleCheckout(*sub)
		keep := inSubfolder(sub.Path, target.Keep)
		if sourceErr != nil {
			if target.Log != nil {
				target.Log("the submodule %s stays empty: %v", sub.Path, sourceErr)
			}
			err = errors.Join(RemoveAll(inner.Private), inner.removeUntracked(Tree{}, keep))
		} else {
			err = inner.Reset(
				ctx,
				Target{
					Commit: sub.Commit, Keep: keep, Exclude: relativeTo(sub.Path, target.Exclude), Log: target.Log, origin: sub.URL,
				},
			)
		}
		if err != nil {
			return nil, fmt.Errorf("the submodule %s: %w", sub.Path, err)
		}
	}
	return subs, nil
}

// A declaration is an entry of .gitmodules.
type declaration struct{ name, url, update string }

// declaredSubmodules returns the entries of a .gitmodules file, by path. The flag tells "git config" where the file is.
// A missing file has no entries.
func declaredSubmodules(ctx context.Context, git gitrepo.Program, flag string) map[string]declaration {
	records, _ := git.List(ctx, "config", flag, "--list", "-z")
	values := map[string]string{}
	for _, record := range records {
		key, value, _ := strings.Cut(record, "\n")
		values[key] = value
	}
	declared := map[string]declaration{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if prefix, ok := strings.CutSuffix(key, ".path"); ok {
			name := strings.TrimPrefix(prefix, "submodule.")
			declared[values[key]] = declaration{name, values[prefix+".url"], values[prefix+".update"]}
		}
	}
	return declared
}

// resolveURL makes a submodule's URL absolute. As in git, a relative URL starts from the repository's own.
func (s Source) resolveURL(url string, config gitConfig) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	base := strings.TrimSuffix(cmp.Or(config.all["remote.origin.url"], s.UserDir, s.GitDir), "/")
	separator := "/"
	for {
		url = strings.TrimPrefix(url, "./")
		rest, up := strings.CutPrefix(url, "../")
		last := strings.LastIndexAny(base, "/:")
		if !up || last < 0 {
			return base + separator + url
		}
		base, separator, url = base[:last], base[last:last+1], rest
	}
}

// sourceOf finds a repository that has a submodule's commit: the user's own copy or else, if it is wanted, a download.
func (s Source) sourceOf(ctx context.Context, sub submodule, wanted bool) (*Source, error) {
	source := s.usersCopy(sub)
	if source == nil && !wanted {
		return nil, errors.New("it is turned off")
	}
	if source != nil && source.has(ctx, sub.Commit) {
		return source, nil
	}
	if sub.URL == "" {
		return nil, errors.New(".gitmodules has no address for it")
	}
	if source == nil {
		mirror, err := gitrepo.Mirror(filepath.Join(s.GitDir, "mision", "submodules", digest(sub.URL)), sub.URL)
		if err != nil {
			return nil, err
		}
		mirror.Close()
		source = &Source{GitDir: mirror.CommonDir(), Credentials: s.Credentials}
	}
	if source.has(ctx, sub.Commit) {
		return source, nil
	}
	if err := source.fetch(ctx, sub.URL, everyBranch); err != nil {
		return nil, err
	}
	// A commit that no branch has can still be asked for by its id.
	if !source.has(ctx, sub.Commit) {
		if err := source.fetch(ctx, sub.URL, string(sub.Commit)); err != nil {
			return nil, err
		}
	}
	return source, nil
}

// usersCopy is the repository that the user's checkout has for a submodule, or nil.
func (s Source) usersCopy(sub submodule) *Source {
	if s.UserDir != "" {
		if repo, err := gitrepo.Open(filepath.Join(s.UserDir, filepath.FromSlash(sub.Path))); err == nil {
			defer repo.Close()
			return &Source{GitDir: repo.CommonDir(), UserDir: repo.Root, Credentials: s.Credentials}
		}
	}
	return nil
}

const everyBranch = "+refs/heads/*:refs/remotes/origin/*"

// fetch fetches from a submodule's URL. An agent can edit .gitmodules, so git is told to allow only safe protocols.
func (s Source) fetch(ctx context.Context, url, refspec string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	git := s.git()
	git.Env = append(git.Env, "GIT_PROTOCOL_FROM_USER=0")
	_, err := git.Run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--", url, refspec)
	return err
}

// isPublished reports whether a submodule's remote has a commit, so that any clone can check it out.
func (s Source) isPublished(ctx context.Context, url string, commit gitrepo.ID) bool {
	onRemote := func() bool {
		own, err := s.git().Run(ctx, "rev-list", "--max-count=1", string(commit), "--not", "--remotes", "--tags")
		return err == nil && own == ""
	}
	if onRemote() {
		return true
	}
	err := s.fetch(ctx, url, everyBranch)
	return err == nil && onRemote()
}

// saveSubmodule returns the commit that the outer repository is to record for a submodule. That is the old one
// unless the agent only moved it to another that is published.
func (s *saver) saveSubmodule(ctx context.Context, sub submodule) (gitrepo.ID, error) {
	inner := s.submoduleCheckout(sub)
	entries, _ := os.ReadDir(inner.Dir) // one that is gone has nothing to save
	if len(entries) == 0 {
		return sub.Commit, nil
	}
	if sub.Source == nil {
		return cmp.Or(s.publishedHead(ctx, sub.Path), sub.Commit), nil
	}
	options := s.options
	options.Secrets = relativeTo(sub.Path, options.Secrets)
	options.Generated = inSubfolder(sub.Path, options.Generated)
	options.AsideRefs += "/submodule-" + digest(sub.Path)
	saved, err := inner.Save(ctx, options)
	if err != nil {
		return "", fmt.Errorf("the submodule %s: %w", sub.Path, err)
	}
	for _, aside := range saved.Aside {
		aside.What = i18n.Textf("%s in the submodule %s", aside.What, sub.Path)
		aside.Repo = cmp.Or(aside.Repo, inner.Source.displayPath())
		s.aside = append(s.aside, aside)
	}
	if saved.Commit == sub.Commit || inner.Source.isPublished(ctx, sub.URL, saved.Commit) {
		return saved.Commit, nil
	}
	aside, err := inner.Source.SetAside(ctx, i18n.Textf("changes to the submodule %s", sub.Path),
		options.AsideRefs+"/changes", saved.Commit)
	aside.Repo = inner.Source.displayPath()
	s.aside = append(s.aside, aside)
	return sub.Commit, err
}

// publishedHead returns the HEAD of a submodule that the agent cloned itself, if the remote has all of its content.
// Otherwise it records that the work stays in the folder, and returns "".
func (s *saver) publishedHead(ctx context.Context, dir string) gitrepo.ID {
	git := s.repositoryIn(s.path(dir))
	head, err := git.Run(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil || isDirty(ctx, git) || hasCommitsBeyond(ctx, git, "--remotes", "--tags") {
		s.leaveInFolder(i18n.Textf("changes to the submodule %s", dir), dir)
		return ""
	}
	return gitrepo.ID(head)
}

// displayPath returns the path by which a person knows the repository.
func (s Source) displayPath() string { return cmp.Or(s.UserDir, s.GitDir) }
