// Package testbed gives tests temporary folders and git repositories that do not depend on the machine's settings.
package testbed

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Git's user in every test.
const (
	User  = "ana"
	Email = "ana@example.com"
)

// Main runs a package's tests with an empty HOME, a git identity of their own, and seeded properties.
func Main(m *testing.M) int {
	home, err := os.MkdirTemp("", "mision-home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	kept := []string{"PATH", "TMPDIR", "CI", "SYSTEMROOT", "GOCOVERDIR"}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.Contains(kept, name) && !strings.HasPrefix(name, "MISION_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range Environment(home) {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	// These flags exist only in the packages that have property tests.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	return m.Run()
}

// Environment writes a git identity into a folder, and returns the variables that make that folder HOME.
func Environment(home string) []string {
	config := "[user]\nname = " + User + "\nemail = " + Email +
		"\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644); err != nil {
		panic(err)
	}
	return []string{
		"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, ".config"), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C", "TZ=UTC",
		"GORACE=atexit_sleep_ms=0", // or every process under the race detector takes a second to exit
	}
}

// A Dir is a temporary folder, usually a work tree. Its methods fail the test on any error.
type Dir struct {
	T    testing.TB
	Root string
}

// NewDir makes an empty folder.
func NewDir(t testing.TB) *Dir {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	return &Dir{t, root}
}

// NewPublicDir makes an empty folder that other users can enter, as they cannot a test's own.
func NewPublicDir(t testing.TB) *Dir {
	t.Helper()
	root, err := os.MkdirTemp("", "mision-public-") //nolint:usetesting // see above
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	Must(t, os.Chmod(root, 0o755))
	return &Dir{t, root}
}

// NewRepo makes an empty repository, with any flags for "git init".
func NewRepo(t testing.TB, flags ...string) *Dir {
	t.Helper()
	d := NewDir(t)
	d.Git(append([]string{"init", "--quiet"}, flags...)...)
	return d
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Sub returns a folder inside this one, which need not exist yet.
func (d *Dir) Sub(name string) *Dir { return &Dir{d.T, d.Path(name)} }

// Path is where a file is on disk.
func (d *Dir) Path(file string) string { return filepath.Join(d.Root, filepath.FromSlash(file)) }

// A Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs a program in the folder. Any goroutine may call it.
func (d *Dir) Try(program string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(d.T.Context(), program, args...)
	cmd.Dir = d.Root
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a program that must succeed, and returns its output without the last line end.
func (d *Dir) Run(program string, args ...string) string {
	d.T.Helper()
	r := d.Try(program, args...)
	if r.Code != 0 {
		d.T.Fatalf("%s %s: exit %d\n%s%s", program, strings.Join(args, " "), r.Code, r.Stdout, r.Stderr)
	}
	return strings.TrimRight(r.Stdout, "\n")
}

// Git runs git.
func (d *Dir) Git(args ...string) string {
	d.T.Helper()
	return d.Run("git", args...)
}

// Commit commits all that has changed, as a person would.
func (d *Dir) Commit(message string) {
	d.T.Helper()
	d.Git("add", "--all")
	d.Git("commit", "--quiet", "--message", message)
}

// Subjects lists the subjects of the commits, oldest first, with any arguments for "git log".
func (d *Dir) Subjects(args ...string) []string {
	d.T.Helper()
	return strings.FieldsFunc(d.Git(append([]string{"log", "--reverse", "--format=%s"}, args...)...), func(r rune) bool {
		return r == '\n'
	})
}

// Write saves a file in place, making its folders. A script is made executable.
func (d *Dir) Write(file, content string) {
	d.T.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	Must(d.T, os.MkdirAll(filepath.Dir(d.Path(file)), 0o755))
	Must(d.T, writeFile(d.Path(file), []byte(content), mode))
}

// writeFile is os.WriteFile while no test starts a process. A child has its parent's open files until it runs its
// program, and for that long the file could not be run ("text file busy"), and would seem to be in the middle of a save.
func writeFile(path string, data []byte, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, data, mode)
}

// Read returns a file's content.
func (d *Dir) Read(file string) string {
	d.T.Helper()
	data, err := os.ReadFile(d.Path(file))
	Must(d.T, err)
	return string(data)
}

// Edit replaces the first occurrence of a text in a file.
func (d *Dir) Edit(file, old, replacement string) {
	d.T.Helper()
	d.Write(file, Replace(d.T, d.Read(file), old, replacement))
}

// Replace replaces the first occurrence of a text, which must be there.
func Replace(t testing.TB, content, old, replacement string) string {
	t.Helper()
	if !strings.Contains(content, old) {
		t.Fatalf("no %q in:\n%s", old, content)
	}
	return strings.Replace(content, old, replacement, 1)
}

// ExpectIntact fails the test if "git fsck" finds a fault, or if a commit has left a lock or a temporary file behind.
func (d *Dir) ExpectIntact() {
	d.T.Helper()
	if r := d.Try("git", "fsck", "--strict", "--no-dangling"); r.Code != 0 || r.Stdout != "" {
		d.T.Fatalf("git fsck: %s%s", r.Stdout, r.Stderr)
	}
	Must(d.T, filepath.WalkDir(d.Root, func(path string, _ os.DirEntry, err error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".lock") || strings.Contains(name, ".mision-") {
			d.T.Errorf("left behind: %s", path)
		}
		return err
	}))
}

// waitLimit is how long Eventually waits. Only a failing test may reach it, and one wait can span a whole run with a
// cold build of Go. It is less than the limit of "go test", so that a failure says what was awaited.
const waitLimit = 8 * time.Minute

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for checkStart := time.Now(); !holds(); checkStart = time.Now() {
		if checkStart.After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		// Sleep longer after a costly check, such as one that starts a program, to leave the cores to the work.
		time.Sleep(min(5*time.Millisecond+2*time.Since(checkStart), 250*time.Millisecond))
	}
}

// ZoneAtNoon names the time zone in which it is about noon. A workspace in that zone starts no new day, week or month
// during a test, so its budget is not reset.
func ZoneAtNoon() string {
	return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) // these names count the hours west of Greenwich
}

// Unavailable skips a test that this machine cannot run. In CI it fails.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Need returns the path of a program. Without it the test is skipped, and in CI it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", program)
	} else if err != nil {
		t.Skipf("skipped, as %s is not installed", program)
	}
	return path
}

// NeedReftable skips a test unless git can keep its refs in a reftable, as it can from 2.45.
// CI runs these tests once more with a newer git than the system's, and sets MISION_TEST_REFTABLE so that they fail instead.
func NeedReftable(t testing.TB) {
	t.Helper()
	r := NewDir(t).Try("git", "init", "--ref-format=reftable")
	if r.Code != 0 && os.Getenv("MISION_TEST_REFTABLE") != "" {
		t.Fatalf("git has no reftable: %s", r.Stderr)
	} else if r.Code != 0 {
		t.Skip("skipped, as this git has no reftable")
	}
}

// Shared returns a folder of public samples that lies beside the checkout. Without it the test is skipped.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	dir = filepath.Join(filepath.Dir(dir), "shared", name)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("skipped, as there are no samples in %s", dir)
	}
	return dir
}
