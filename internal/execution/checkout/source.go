package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/store/gitrepo"
)

// A Source is the repository that checkouts are made from, and that work is saved to.
type Source struct {
	// GitDir is the directory that has its objects, refs and config.
	GitDir string `json:"git_dir"`
	// UserDir is the user's own checkout of it. It is empty for a bare repository.
	UserDir string `json:"user_dir,omitempty"`
	// Credentials are variables for the git commands that may reach its remote.
	Credentials []string `json:"-"`
}

// git runs commands on the repository alone, with no work tree.
func (s Source) git() gitrepo.Program {
	return gitrepo.Program{
		Dir: s.displayPath(),
		Env: append([]string{"GIT_DIR=" + s.GitDir}, s.Credentials...),
		// What is saved must be on disk before the folder that it came from is used again.
		Config: []string{"core.fsync=objects,reference", "core.fsyncMethod=batch"},
	}
}

// A Tree is every file and submodule of a commit, by path.
type Tree map[string]gitrepo.Entry

// Tree lists a commit.
func (s Source) Tree(ctx context.Context, commit gitrepo.ID) (Tree, error) {
	records, err := s.git().List(ctx, "ls-tree", "-r", "-z", "--full-tree", string(commit))
	tree := make(Tree, len(records))
	for _, record := range records {
		info, file, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(info, " ")
		_, id, _ := strings.Cut(rest, " ") // after the kind
		tree[file] = gitrepo.Entry{Mode: gitrepo.Mode(mode), ID: gitrepo.ID(id)}
	}
	return tree, err
}

// folders returns the set of folders that have one of the tree's files, at any depth.
func (t Tree) folders() map[string]bool {
	folders := map[string]bool{}
	for file := range t {
		for end := strings.LastIndexByte(file, '/'); end > 0 && !folders[file[:end]]; {
			folders[file[:end]] = true
			end = strings.LastIndexByte(file[:end], '/')
		}
	}
	return folders
}

// TreeID returns the id of a commit's tree.
func (s Source) TreeID(ctx context.Context, commit gitrepo.ID) (gitrepo.ID, error) {
	tree, err := s.git().Run(ctx, "rev-parse", string(commit)+"^{tree}")
	return gitrepo.ID(tree), err
}

// Select lists, in order, the paths that a function accepts, each with its content's id.
func (t Tree) Select(accept func(file string) bool) (lines []string) {
	for file, entry := range t {
		if accept(file) {
			lines = append(lines, fmt.Sprint(file, " ", entry.Mode, " ", entry.ID))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s Source) has(ctx context.Context, commit gitrepo.ID) bool {
	_, err := s.git().Run(ctx, "cat-file", "-e", string(commit)+"^{commit}")
	return err == nil
}

// contains reports whether a commit's history has another.
func (s Source) contains(ctx context.Context, commit, ancestor gitrepo.ID) bool {
	if commit == ancestor {
		return true
	}
	_, err := s.git().Run(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	return err == nil
}

// A gitConfig is a repository's config, by key.
type gitConfig struct {
	// all has the values in force, and local those that the repository itself sets.
	all, local map[string]string
}

func readGitConfig(ctx context.Context, git gitrepo.Program) (gitConfig, error) {
	records, err := git.List(ctx, "config", "--list", "--show-scope", "-z")
	s := gitConfig{all: map[string]string{}, local: map[string]string{}}
	for i := 0; i+1 < len(records); i += 2 {
		scope := records[i]
		key, value, hasValue := strings.Cut(records[i+1], "\n")
		if !hasValue {
			value = "true"
		}
		s.all[key] = value
		if scope == "local" {
			s.local[key] = value
		}
	}
	return s, err
}

// promisors lists the remotes from which a partial clone gets the objects that it lacks.
func (s gitConfig) promisors() (remotes []string) {
	if remote := s.local["extensions.partialclone"]; remote != "" {
		remotes = append(remotes, remote)
	}
	for key, value := range s.local {
		remote, isRemote := strings.CutPrefix(key, "remote.")
		remote, isPromisor := strings.CutSuffix(remote, ".promisor")
		if isRemote && isPromisor && value == "true" {
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

// withoutLocalFilters turns off the filters that a fresh clone would not have, such as git-crypt's, which would hand
// an agent the secrets in the clear. Git LFS stays on.
func (s gitConfig) withoutLocalFilters() (overrides []string) {
	for key := range s.local {
		if strings.HasPrefix(key, "filter.") && !strings.HasPrefix(key, "filter.lfs.") {
			overrides = append(overrides, key+"=")
		}
	}
	return overrides
}

// sparsePatterns returns the user's sparse-checkout patterns, but only for a partial clone. Any other repository has
// every file locally, so its folders are always complete.
func (s Source) sparsePatterns(ctx context.Context, config gitConfig) string {
	if s.UserDir == "" || len(config.promisors()) == 0 {
		return ""
	}
	repo, err := gitrepo.Open(s.UserDir)
	if err != nil {
		return ""
	}
	defer repo.Close()
	// It fails if the setting is absent, and so off.
	enabled, _ := gitrepo.Program{Dir: s.UserDir}.Run(ctx, "config", "--type=bool", "core.sparseCheckout")
	if enabled != "true" {
		return ""
	}
	return readText(filepath.Join(repo.GitDir(), "info", "sparse-checkout"))
}

// readText returns a file's content, or "" if it cannot be read.
func readText(file string) string {
	data, _ := os.ReadFile(file)
	return string(data)
}

// writeText writes a file, and creates its folder if necessary.
func writeText(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o666)
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func isDir(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.IsDir()
}

// literalPatterns writes paths as lines of an exclude or sparse-checkout file, each of which matches its path alone.
func literalPatterns(files []string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var lines strings.Builder
	for _, file := range files {
		lines.WriteString("/" + escape.Replace(file) + "\n")
	}
	return lines.String()
}
