package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

const (
	blobKind   = plumbing.BlobObject
	treeKind   = plumbing.TreeObject
	commitKind = plumbing.CommitObject
)

// maxObject bounds what is read into memory. The tree of a million missions fits.
const maxObject = 128 << 20

// ErrTooLarge means that an object is past the limit for its kind.
var ErrTooLarge = errors.New("the object is too large")

// An objectStore reads with go-git. It reads with "git cat-file" what go-git cannot see (SHA-256, partial clones, the
// packs of "git maintenance"), and a repository whose pack indexes would take go-git too long to load.
type objectStore struct {
	repo   *Repo
	sha256 func() bool
	// large is set for a repository in which starting git costs less than go-git's loading of the indexes.
	large func() bool

	mu          sync.Mutex
	storage     *filesystem.ObjectStorage
	batch       *exec.Cmd
	batchInput  io.WriteCloser
	batchOutput *bufio.Reader
}

func newObjectStore(r *Repo) *objectStore {
	return &objectStore{repo: r, sha256: sync.OnceValue(func() bool {
		config, _ := os.ReadFile(filepath.Join(r.commonDir, "config")) // with none, the format is the default
		return bytes.Contains(bytes.ToLower(config), []byte("sha256")) &&
			regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*sha256`).Match(config)
	}), large: sync.OnceValue(func() bool { return indexBytes(r) > 256<<10 })}
}

func indexBytes(r *Repo) (total int64) {
	files, _ := os.ReadDir(filepath.Join(r.commonDir, "objects", "pack")) // there may be no pack
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.HasSuffix(file.Name(), ".idx") {
			total += info.Size()
		}
	}
	return total
}

func (o *objectStore) hasher() hash.Hash {
	if o.sha256() {
		return sha256.New()
	}
	return sha1.New()
}

func (o *objectStore) hash(kind plumbing.ObjectType, data []byte) ID {
	h := o.hasher()
	h.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(data)))
	h.Write(data)
	return ID(hex.EncodeToString(h.Sum(nil)))
}

func (o *objectStore) read(id ID, limit int64) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.sha256() && !o.large() {
		data, err := o.readWithGoGit(id, limit)
		if err == nil || errors.Is(err, ErrTooLarge) {
			return data, err
		}
		o.closeStorage() // an outside gc may have replaced the packs
	}
	data, err := o.readWithGit(id, limit)
	if err != nil {
		o.closeBatch()
	}
	return data, wrapError("read the git object "+id.Short(), err)
}

func (o *objectStore) readWithGoGit(id ID, limit int64) ([]byte, error) {
	if o.storage == nil {
		dir := dotgit.NewWithOptions(osfs.New(o.repo.commonDir), dotgit.Options{})
		o.storage = filesystem.NewObjectStorageWithOptions(dir, cache.NewObjectLRU(16*cache.MiByte),
			filesystem.Options{MaxOpenDescriptors: 8, LargeObjectThreshold: 16 << 20})
	}
	object, err := o.storage.EncodedObject(plumbing.AnyObject, plumbing.NewHash(string(id)))
	if err != nil {
		return nil, err
	}
	if object.Size() > limit {
		return nil, ErrTooLarge
	}
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	data := make([]byte, object.Size())
	_, err = io.ReadFull(reader, data)
	return data, errors.Join(err, reader.Close())
}

// Prepare starts the git programs that reading or committing will ask, so that they start up meanwhile. What fails here
// fails again then.
func (r *Repo) Prepare() {
	go r.config() //nolint:errcheck // as said
	if r.objects.large() {
		r.objects.mu.Lock()
		defer r.objects.mu.Unlock()
		_ = r.objects.startBatch()
	}
}

func (o *objectStore) startBatch() error {
	if o.batch != nil {
		return nil
	}
	cmd := gitCall{args: []string{"cat-file", "--batch"}}.command(context.Background(), o.repo.Root)
	ask, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		o.batch, o.batchInput, o.batchOutput = cmd, ask, bufio.NewReader(answers)
	}
	return err
}

func (o *objectStore) readWithGit(id ID, limit int64) ([]byte, error) {
	if err := o.startBatch(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(o.batchInput, id); err != nil {
		return nil, err
	}
	header, err := o.batchOutput.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var name, kind string
	var size int64
	if _, err := fmt.Sscan(header, &name, &kind, &size); err != nil {
		return nil, errors.New(`it is missing; run "git fsck"`)
	}
	if size > limit {
		return nil, ErrTooLarge
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(o.batchOutput, data)
	return data[:size], err
}

func (o *objectStore) closeStorage() {
	if o.storage != nil {
		_ = o.storage.Close() // it was only read
		o.storage = nil
	}
}

func (o *objectStore) closeBatch() {
	if o.batch != nil {
		// It only reads, and may be in the middle of a long answer.
		_ = o.batch.Process.Kill()
		_ = o.batch.Wait()
		o.batch = nil
	}
}

func (o *objectStore) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeStorage()
	o.closeBatch()
}

// maxBlob is above the limit on any file that is parsed, in any encoding.
const maxBlob = 8 << 20

// Blob returns a file's content as it is stored.
func (r *Repo) Blob(id ID) ([]byte, error) { return r.objects.read(id, maxBlob) }
