package gitrepo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"control-mision/internal/base/i18n"
)

// A refUpdate is a transaction of "git update-ref". If this process dies, git sees the end of its input and aborts.
type refUpdate struct {
	repo    *Repo
	journal *journal
	cmd     *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
	stderr  bytes.Buffer
}

// beginUpdate asks git to lock the branch at its old value, and does not wait for the answer.
func (r *Repo) beginUpdate(ctx context.Context, j *journal) (*refUpdate, error) {
	u := &refUpdate{repo: r, journal: j}
	u.cmd = gitCall{
		args: []string{
			"-c", "core.fsync=reference", "-c", "core.filesRefLockTimeout=3000", "update-ref", "-m", j.Reason, "--stdin",
		},
		env: j.Committer.env("COMMITTER"),
	}.command(ctx, r.Root)
	u.cmd.Stderr = &u.stderr
	input, err := u.cmd.StdinPipe()
	if err != nil {
		return nil, wrapError("git update-ref", err)
	}
	output, err := u.cmd.StdoutPipe()
	if err == nil {
		err = u.cmd.Start()
	}
	if err != nil {
		return nil, wrapError("git update-ref", err)
	}
	u.input, u.output = input, bufio.NewReader(output)
	// If git has died, the answer that does not come says so.
	_, _ = fmt.Fprintf(input, "start\nupdate %s%s %s %s\nprepare\n",
		branchPrefix, j.Branch, j.New, cmp.Or(j.Old, r.noObject()))
	return u, nil
}

func (u *refUpdate) prepared() error { return u.expect("prepare: ok") }

func (u *refUpdate) commit() error {
	_, _ = io.WriteString(u.input, "commit\n") // as above
	if err := u.expect("commit: ok"); err != nil {
		return err
	}
	// The commit is made whether or not the folder can be synced: with a reftable there is none.
	_ = syncDir(filepath.Dir(filepath.Join(u.repo.commonDir, filepath.FromSlash(branchPrefix+u.journal.Branch))))
	return nil
}

func (u *refUpdate) expect(answer string) error {
	for {
		line, err := u.output.ReadString('\n')
		if strings.TrimSpace(line) == answer {
			return nil
		}
		if err == nil {
			continue
		}
		u.abort()
		if head, headErr := u.repo.Head(); headErr == nil && head.Commit != u.journal.Old {
			return ErrMoved
		}
		output := strings.TrimSpace(u.stderr.String())
		if strings.Contains(output, ".lock'") && len(u.repo.Locks()) > 1 {
			return &BusyError{i18n.Textf("another git program holds %s", u.repo.Locks()[0].Path),
				"let it finish; if no git is running, delete that file"}
		}
		return &Error{Action: "git update-ref", Output: output, Err: err}
	}
}

// abort ends the process. After a commit, there is nothing left to abort.
func (u *refUpdate) abort() {
	if u.cmd.ProcessState == nil {
		_ = u.input.Close()
		_ = u.cmd.Wait() // expect has the outcome
	}
}
