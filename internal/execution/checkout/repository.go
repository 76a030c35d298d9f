package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/store/gitrepo"
)

// inheritedKeys are prefixes of the config keys that the folder's repository copies from the source, so that both
// convert files in the same way.
var inheritedKeys = []string{"core.autocrlf", "core.eol", "core.excludesfile", "core.attributesfile", "filter.lfs."}

// noPush is an address that no push can reach.
const noPush = "mision-does-not-push"

// refsPath is the file that lists the refs with which the folder's repository started.
func (c Checkout) refsPath() string { return filepath.Join(c.Private, "refs") }

// makeRepository gives the folder a ".git" of its own, with the source's history, tags and branches, and nowhere to push.
func (c Checkout) makeRepository(ctx context.Context, target Target, l layout, config gitConfig, sparse string) error {
	format := cmp.Or(config.local["extensions.objectformat"], "sha1")
	git := gitrepo.Program{Dir: c.Dir, Env: []string{"GIT_DEFAULT_REF_FORMAT=files"}}
	// One that a setup made is among the files that stay, and may have links that lead anywhere.
	if err := RemoveAll(c.path(".git")); err != nil {
		return err
	}
	if _, err := git.Run(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	refs, err := c.initialRefs(ctx, target)
	if err != nil {
		return err
	}
	head := string(target.Commit)
	if target.Branch != "" {
		head = "ref: " + gitrepo.BranchRef(target.Branch)
	}
	dir := c.path(".git")
	fromSource := func(file string) string { return readText(filepath.Join(c.Source.GitDir, file)) }
	files := map[string]string{
		"HEAD":                    head + "\n",
		"packed-refs":             refs,
		"config":                  readText(filepath.Join(dir, "config")) + c.configText(target, l, config),
		"objects/info/alternates": filepath.Join(c.Source.GitDir, "objects") + "\n",
		"shallow":                 fromSource("shallow"),
		"info/attributes":         fromSource("info/attributes"),
		"info/exclude":            fromSource("info/exclude") + "\n" + literalPatterns(target.Exclude),
		"info/sparse-checkout":    sparse,
	}
	for name, text := range files {
		if text != "" {
			err = errors.Join(err, writeText(filepath.Join(dir, name), text))
		}
	}
	return errors.Join(
		err,
		writeText(c.refsPath(), refs),
		copyFile(filepath.Join(c.gitDir(), "index"), filepath.Join(dir, "index")),
	)
}

// initialRefs returns the packed-refs file of the folder's repository. As in a clone, the source's branches appear
// under "origin".
func (c Checkout) initialRefs(ctx context.Context, target Target) (string, error) {
	listed, err := c.Source.git().Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)",
		"refs/heads", "refs/remotes/origin", "refs/tags")
	if err != nil {
		return "", err
	}
	refs := map[string]string{}
	for line := range strings.Lines(listed) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if branch, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch {
			name = "refs/remotes/origin/" + branch
		}
		refs[name] = cmp.Or(refs[name], id) // the source's own branch is listed first
	}
	if target.Base != "" {
		refs[gitrepo.BranchRef(target.Base)] = string(target.BaseCommit)
	}
	if target.Branch != "" {
		refs[gitrepo.BranchRef(target.Branch)] = string(target.Commit)
	}
	var lines strings.Builder
	for name, id := range refs {
		lines.WriteString(id + " " + name + "\n")
	}
	return lines.String(), nil
}

// configText returns the config of the folder's repository, to be added to what "git init" writes.
func (c Checkout) configText(target Target, l layout, config gitConfig) string {
	var text strings.Builder
	set := func(key, value string) {
		if c.Sandboxed {
			value = withoutLogin(value)
		}
		text.WriteString(gitrepo.ConfigEntry(key, value))
	}
	set("user.name", c.Author.Name)
	set("user.email", c.Author.Email)
	set("commit.gpgsign", "false")
	set("gc.auto", "0")
	for key, value := range config.local {
		if slices.ContainsFunc(inheritedKeys, func(start string) bool { return strings.HasPrefix(key, start) }) {
			set(key, value)
		}
	}
	if l.Sparse {
		set("core.sparseCheckout", "true")
	}
	// A partial clone's history can only be read with its remote, and a submodule is moved by fetching.
	for _, remote := range config.promisors() {
		set("remote."+remote+".url", config.local["remote."+remote+".url"])
		set("remote."+remote+".pushurl", noPush)
		set("remote."+remote+".promisor", "true")
		set("remote."+remote+".partialclonefilter", "blob:none")
	}
	if target.origin != "" {
		set("remote.origin.url", target.origin)
		set("remote.origin.pushurl", noPush)
		set("remote.origin.fetch", everyBranch)
	}
	for _, sub := range l.Submodules {
		if sub.Source != nil {
			set("submodule."+sub.Name+".url", sub.URL)
		}
	}
	return text.String()
}

// copyFile copies a file with its modification time, which git uses to decide which index entries it can trust.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o666); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
