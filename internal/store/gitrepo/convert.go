package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// converts reports whether git changes a file's bytes on their way into the
// repository: line ends, a filter or an encoding. Then git must do the hashing.
func (r *Repo) converts(file string, data []byte) (bool, error) {
	s, err := r.config()
	if err != nil {
		return false, err
	}
	crlf := bytes.Contains(data, []byte("\r\n"))
	if crlf && s.enabled("core.autocrlf") {
		return true, nil
	}
	home, _ := os.UserHomeDir() // with no home there is no global file
	sources := []string{
		filepath.Join(r.commonDir, "info", "attributes"),
		r.path(cmp.Or(s.values["core.attributesfile"],
			filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "attributes"))),
	}
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		sources = append(sources, filepath.Join(r.Root, filepath.FromSlash(dir), ".gitattributes"))
	}
	for _, source := range sources {
		rules, _ := os.ReadFile(source) // most do not exist
		for _, word := range strings.Fields(string(rules)) {
			name, _, _ := strings.Cut(word, "=")
			switch name {
			case "filter", "ident", "working-tree-encoding":
				return true, nil
			case "text", "eol", "crlf":
				if crlf {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

// Hash returns the id that a working file's content has in the repository.
// committed is its blob at HEAD, if any: a match needs no look at the config.
func (r *Repo) Hash(file string, data []byte, committed ID) (ID, error) {
	id := r.objects.hash(blobKind, data)
	if id == committed {
		return id, nil
	}
	if converts, err := r.converts(file, data); err != nil || !converts {
		return id, err
	}
	return r.hashWithGit(file, data)
}

func (r *Repo) hashWithGit(file string, data []byte, flags ...string) (ID, error) {
	args := append([]string{
		"-c", "core.safecrlf=false", "-c", "core.fsync=loose-object", "hash-object", "--stdin", "--path=" + file,
	}, flags...)
	out, err := gitCall{args: args, stdin: append([]byte{}, data...)}.run(context.Background(), r.Root)
	return ID(bytes.TrimSpace(out)), err
}

// Content returns a committed file as a checkout would write it, line ends aside.
func (r *Repo) Content(file string, id ID) ([]byte, error) {
	if converts, err := r.converts(file, nil); err != nil || !converts {
		return r.Blob(id)
	}
	return gitCall{args: []string{"cat-file", "--filters", "--path=" + file, string(id)}}.run(context.Background(), r.Root)
}
