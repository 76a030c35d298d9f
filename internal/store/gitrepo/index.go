package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// stagedIndex is beside the real one, where a split index looks for its shared part.
// It is named for this process, as the git of one that was killed may still be writing its own.
func (r *Repo) stagedIndex() string { return r.indexPath() + stagedMark + strconv.Itoa(os.Getpid()) }

const stagedMark = ".mision-"

// stageIndex makes a copy of the index with only these entries changed. What a person staged stays as it is.
func (r *Repo) stageIndex(ctx context.Context, entries []indexEntry) error {
	if err := errors.Join(remove(r.stagedIndex()), remove(r.stagedIndex()+".lock")); err != nil {
		return wrapError("copy git's index", err)
	}
	// git replaces the file whole, so a link serves as a copy, and keeps the time by which git spots racy entries.
	err := os.Link(r.indexPath(), r.stagedIndex())
	if err != nil && exists(r.indexPath()) {
		if err := copyFile(r.indexPath(), r.stagedIndex()); err != nil {
			return wrapError("copy git's index", err)
		}
	}
	var input bytes.Buffer
	for _, e := range entries {
		// The removal also clears the stages of a conflict.
		fmt.Fprintf(&input, "0 %s\t%s\x00", r.noObject(), e.Path)
		if e.ID != "" {
			fmt.Fprintf(&input, "%s %s\t%s\x00", e.Mode, e.ID, e.Path)
		}
	}
	_, err = gitCall{
		args:  []string{"update-index", "--add", "--replace", "-z", "--index-info"},
		stdin: append([]byte{}, input.Bytes()...), env: []string{"GIT_INDEX_FILE=" + r.stagedIndex()},
	}.run(ctx, r.Root)
	return err
}

func (r *Repo) noObject() ID { return ID(bytes.Repeat([]byte("0"), 2*r.objects.hasher().Size())) }

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(createExclusive(to, data, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func (r *Repo) placeIndex() error {
	if !exists(r.stagedIndex()) { // an empty commit, with no index yet
		return nil
	}
	f, err := os.OpenFile(r.stagedIndex(), os.O_WRONLY, 0)
	if err == nil {
		err = writeAndSync(f, nil)
	}
	if err == nil {
		err = os.Rename(r.stagedIndex(), r.indexPath())
	}
	return wrapError("replace git's index", err)
}

// manyPathspecs is where matching each entry with each path starts to cost git more than a stat of every file.
const manyPathspecs = 500

// refreshIndex has git give the staged entries the stats of their working files. It leaves them zero otherwise, and
// until something refreshes the whole index, its plumbing and a rebase take such files for edited.
func (r *Repo) refreshIndex(ctx context.Context, content map[string][]byte) {
	var files []string
	for file, data := range content {
		if data != nil {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return
	}
	if len(files) > manyPathspecs {
		files = []string{"."}
	}
	// If this fails, the commit is as good.
	_, _ = gitCall{
		args:  []string{"add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"},
		stdin: []byte(strings.Join(files, "\x00")),
		env:   []string{"GIT_INDEX_FILE=" + r.stagedIndex(), "GIT_LITERAL_PATHSPECS=1"},
	}.run(ctx, r.Root)
}
