package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
)

// ShallowBoundary lists, one a line, the commits at which a shallow clone's history is cut. It is empty in a full
// clone.
func (r *Repo) ShallowBoundary() string {
	data, _ := os.ReadFile(filepath.Join(r.commonDir, "shallow")) // a full clone has no such file
	return string(data)
}

// Shallow reports whether the clone lacks part of a commit's history. One branch may be whole while another is cut.
func (r *Repo) Shallow(commit ID) (bool, error) {
	if commit == "" || r.ShallowBoundary() == "" {
		return false, nil
	}
	roots, err := r.git("rev-list", "--max-parents=0", string(commit), "--")
	if err != nil {
		return false, err
	}
	for root := range strings.FieldsSeq(roots) {
		// The object still names the parents that a walk no longer sees.
		c, err := r.readCommit(ID(root))
		if err != nil || len(c.parents) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
