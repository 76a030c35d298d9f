package gitrepo

import (
	"errors"
	"fmt"
	"strings"
)

// A commitObject is what this package needs of a commit. go-git's own type has room for SHA-1 ids only.
type commitObject struct {
	tree    ID
	parents []ID
	message string
}

// putCommit stores a commit. Its author and committer are each a name, an email and a date, as git writes them.
func (w *objectWriter) putCommit(c commitObject, author, committer string) ID {
	data := fmt.Appendf(nil, "tree %s\n", c.tree)
	for _, parent := range c.parents {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	return w.put(commitKind, fmt.Appendf(data, "author %s\ncommitter %s\n\n%s", author, committer, c.message))
}

func (r *Repo) readCommit(id ID) (commitObject, error) {
	data, err := r.objects.read(id, maxObject)
	if err != nil {
		return commitObject{}, err
	}
	header, message, _ := strings.Cut(string(data), "\n\n")
	header, _, _ = strings.Cut(header, "\nauthor ")
	ids := strings.Split(header, "\nparent ")
	tree, found := strings.CutPrefix(ids[0], "tree ")
	if !found || !validID(tree) {
		return commitObject{}, wrapError("read the commit "+id.Short(), errors.New("it has no tree"))
	}
	c := commitObject{tree: ID(tree), message: message}
	for _, parent := range ids[1:] {
		c.parents = append(c.parents, ID(parent))
	}
	return c, nil
}

// Message returns that of a commit.
func (r *Repo) Message(commit ID) (string, error) {
	c, err := r.readCommit(commit)
	return c.message, err
}
