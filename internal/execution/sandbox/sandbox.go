// Package sandbox confines a program with bubblewrap, on Linux.
//
// The program's root folder starts empty, and is given the system's folders and the user's toolchains to read, and the
// run's folder and a private home to write in. What is not listed does not exist there. The network is shared.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
)

// Name is the kind of sandbox, for a run's record.
const Name = "bubblewrap"

// SocketPath is where a program in the sandbox finds its run's socket.
const SocketPath = "/run/mision-sandbox/socket"

// A Sandbox describes what a program can reach. One program at a time may use its Private folder.
type Sandbox struct {
	// Dir is the run's folder. It is writable unless ReadOnly is set.
	Dir      string
	ReadOnly bool
	// Private is a folder for the sandbox's own files. The home folder in it lasts, and so holds the toolchains' caches.
	Private string
	// Sessions, if set, takes the place of Private for the folder in which the partner keeps its conversations.
	Sessions string
	// Read and Write are more paths that the run needs, such as the git objects that its folder borrows.
	Read, Write []string
	// Hidden are folders that stay out of sight wherever they are, such as the workspace. A toolchain in one still shows.
	Hidden []string
	// Paths are the user's adjustments.
	Paths config.SandboxPaths
	// Partner, if set, is the partner whose login and settings the program gets.
	Partner *partner.Partner
	// Socket, if set, appears at SocketPath.
	Socket string
	// Terminal is set for a program that is given a person's terminal.
	Terminal bool
}

// A Command is a program to start.
type Command struct {
	Argv []string
	Dir  string
	// Env has the variables that the program gets beside the sandbox's allowlist, as NAME=value.
	Env []string
}

// Wrap prepares the sandbox, and returns the command that runs a program in it. Call done when that has ended.
func (s Sandbox) Wrap(ctx context.Context, c Command) (wrapped Command, done func() error, err error) {
	bwrap, err := bubblewrap()
	if err != nil {
		return Command{}, nil, err
	}
	env := environment(c.Env)
	m := systemMounts()
	m.addToolchains()
	m.addNamedFiles(c.Argv, env)
	if err := s.addOwnFolders(ctx, m); err != nil {
		return Command{}, nil, fmt.Errorf("prepare the sandbox: %w", err)
	}
	s.addUserPaths(m)
	account, err := s.lendAccount(m)
	if err != nil {
		return Command{}, nil, fmt.Errorf("give the sandbox the login of %s: %w", s.Partner.Name, err)
	}
	plan := m.plan()
	if err := clearMountPoints(plan); err != nil {
		return Command{}, nil, errors.Join(fmt.Errorf("prepare the sandbox: %w", err), account.close())
	}
	argv := slices.Concat([]string{bwrap}, isolation, arguments(plan))
	if s.Terminal { // or it could type commands into the person's shell
		argv = append(argv, "--new-session")
	}
	argv = slices.Concat(argv, []string{"--chdir", realPath(c.Dir), "--"}, c.Argv)
	return Command{Argv: argv, Dir: "/", Env: append(env, account.env...)}, account.close, nil
}

// isolation gives the program its own processes, which all end with it or with mision, and takes root's powers away.
var isolation = []string{
	"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
	"--cap-drop", "ALL", "--die-with-parent",
}

// Inspector returns the start of an argv that runs a program which may only read some folders, with no network and
// no variable but PATH. It is for git, in a repository whose config a sandboxed program may have written.
func Inspector(dir string, read []string) ([]string, error) {
	bwrap, err := bubblewrap()
	if err != nil {
		return nil, err
	}
	m := systemMounts()
	m.addProgram("git", toolchain)
	m.add(mount{path: "/tmp", kind: scratch, rank: own})
	for _, path := range append([]string{dir}, read...) {
		m.show(path, readOnly, own)
	}
	return slices.Concat([]string{bwrap}, isolation, arguments(m.plan()),
		[]string{"--unshare-net", "--clearenv", "--setenv", "PATH", os.Getenv("PATH"), "--"}), nil
}

// addOwnFolders adds the run's folder, and the private ones that take the place of the user's.
func (s Sandbox) addOwnFolders(ctx context.Context, m mounts) error {
	temp := filepath.Join(s.Private, "tmp")
	if err := removeAll(temp); err != nil {
		return err
	}
	folders := map[string]string{"/tmp": temp, home(): filepath.Join(s.Private, "home")}
	for name := range xdgDefaults {
		if dir := xdgDir(name); !within(realPath(dir), realPath(home())) {
			folders[dir] = filepath.Join(s.Private, name)
		}
	}
	for path, source := range folders {
		if err := m.replace(path, source); err != nil {
			return err
		}
	}
	m.add(mount{path: "/var/tmp", kind: scratch, rank: own})
	access := writable
	if s.ReadOnly {
		access = readOnly
	}
	m.show(s.Dir, access, own)
	for _, path := range s.Read {
		m.show(path, readOnly, own)
	}
	for _, path := range s.Write {
		m.show(path, writable, own)
	}
	for _, dir := range s.Hidden {
		m.add(mount{path: realPath(dir), kind: emptied, rank: toolchain})
	}
	if s.Socket != "" {
		m.add(mount{path: SocketPath, source: s.Socket, kind: readOnly, rank: own})
	}
	return writeGitConfig(ctx, folders[home()])
}

func (s Sandbox) addUserPaths(m mounts) {
	for _, path := range s.Paths.Write {
		m.show(expand(path), writable, named)
	}
	for _, path := range s.Paths.Read {
		m.show(expand(path), readOnly, named)
	}
	for _, path := range s.Paths.Hide {
		m.hide(expand(path), hiddenByUser)
	}
}

// addNamedFiles shows a program's installation, and the files that its arguments and variables name by their whole
// path. All of these come from settings that the user has trusted, and never from a run.
func (m mounts) addNamedFiles(argv, env []string) {
	m.addProgram(argv[0], named)
	for _, word := range slices.Concat(argv[1:], env) {
		path := word
		if !filepath.IsAbs(word) {
			_, path, _ = strings.Cut(word, "=")
		}
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() {
			m.show(path, readOnly, named)
			m.addProgram(path, named)
		}
	}
}
