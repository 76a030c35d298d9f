package workdir

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/store/gitrepo"
)

// A Loan is what must be known, in a later process, of a folder that a person works in.
type Loan struct {
	Workspace string `json:"workspace"`
	Task      string `json:"task"`
	Run       string `json:"run,omitempty"`
	// Start is the commit that the folder was given, and Tip the one that the work is added to.
	Start gitrepo.ID `json:"start"`
	Tip   gitrepo.ID `json:"tip"`
	// Roots are the commits that were merged to make Tip, and Conflicted is set if they conflict.
	Roots      []gitrepo.ID `json:"roots"`
	Conflicted bool         `json:"conflicted,omitempty"`
}

func (f *Folder) loanPath() string { return filepath.Join(f.Path, "loan.json") }

// SetLoan records a loan, until the folder is next marked as unsaved.
func (f *Folder) SetLoan(loan Loan) error {
	data, err := json.Marshal(loan)
	if err != nil {
		return err
	}
	return os.WriteFile(f.loanPath(), data, 0o600)
}

// Loan returns what SetLoan recorded.
func (f *Folder) Loan() (loan Loan, err error) {
	data, err := os.ReadFile(f.loanPath())
	if err == nil {
		err = json.Unmarshal(data, &loan)
	}
	return loan, err
}

// Lent returns the Path of the folder that has an owner's unsaved work, or "".
func (p Pool) Lent(owner string) string {
	entries, _ := os.ReadDir(p.Dir()) // there are none before the first run
	for _, entry := range entries {
		if path := filepath.Join(p.Dir(), entry.Name()); entry.IsDir() && p.folderAt(path).UnsavedOwner() == owner {
			return path
		}
	}
	return ""
}

// LentFor returns the Dir of a folder that has a person's unsaved work on a workspace's task, and the run for which it
// was lent. Both are empty if there is none.
func (p Pool) LentFor(workspace, task string) (dir, run string) {
	entries, _ := os.ReadDir(p.Dir()) // there are none before the first run
	for _, entry := range entries {
		f := p.folderAt(filepath.Join(p.Dir(), entry.Name()))
		loan, _ := f.Loan() // most folders have none
		if loan.Workspace == workspace && loan.Task == task && f.UnsavedOwner() != "" {
			return f.Dir, loan.Run
		}
	}
	return "", ""
}

// WorkspaceOf returns the workspace of the loan of the folder that holds a directory, or "".
func WorkspaceOf(dir string) string {
	dir, _ = filepath.Abs(dir) // a path that cannot be resolved is in no pool
	dir, _ = filepath.EvalSymlinks(dir)
	pools, _ := filepath.EvalSymlinks(poolsDir())
	rest, inPool := strings.CutPrefix(dir, pools+string(filepath.Separator))
	names := strings.Split(rest, string(filepath.Separator))
	if pools == "" || !inPool || len(names) < 2 {
		return ""
	}
	folder := Folder{Path: filepath.Join(pools, names[0], names[1])}
	loan, _ := folder.Loan() // most folders have none
	return loan.Workspace
}
