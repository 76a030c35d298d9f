package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"time"
)

// WithTrailer lists the commits that have a trailer, newest first and without their files. Unlike Log, it
// finds empty commits too. With a time, it does not walk further back than that.
func (r *Repo) WithTrailer(ctx context.Context, from ID, key string, since time.Time) (revisions []Revision, err error) {
	if from == "" {
		return nil, nil
	}
	args := []string{
		"log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "-z", "--basic-regexp", "--grep=^" + key + ": ",
		"--format=%x01%H %P%x00%an%x00%ae%x00%at%x00%B",
	}
	if since.Unix() > 0 {
		args = append(args, "--since="+since.UTC().Format(time.RFC3339))
	}
	out, err := call{args: append(args, string(from), "--")}.run(ctx, r.Root)
	readLog(&fields{in: bufio.NewReader(bytes.NewReader(out))}, func(rev Revision) bool {
		revisions = append(revisions, rev)
		return true
	})
	return revisions, err
}
