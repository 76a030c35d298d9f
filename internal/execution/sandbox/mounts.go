package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A kind is what a sandbox has at a path.
type kind int

const (
	// readOnly and writable show the machine's own file or folder.
	readOnly kind = iota
	writable
	// link is a copy of a symbolic link.
	link
	// private is a folder of the sandbox's, in place of the machine's.
	private
	// scratch is an empty folder in memory.
	scratch
	// hidden covers a file or a folder that would otherwise show.
	hidden
	// emptied is an empty read-only folder, even where nothing would show, so that writing there fails.
	emptied
)

// A rank settles conflicts. At one path the higher rank wins, and nothing shows inside what a higher rank hides.
type rank int

const (
	toolchain rank = iota
	credential
	// named is for paths that the user's settings name.
	named
	hiddenByUser
	// own is for what a run cannot do without.
	own
)

// A mount is one entry of a sandbox's file system.
type mount struct {
	// path has no symbolic link in its folders, so that one file has one name, and hiding that name is enough.
	path string
	// source is the path on the machine, or a link's target.
	source string
	kind   kind
	rank   rank
	// parent is the mount that holds this one. plan sets it, and it is nil at the top.
	parent *mount
}

func (m *mount) shows() bool { return m != nil && (m.kind == readOnly || m.kind == writable) }
func (m *mount) hides() bool { return m.kind == hidden || m.kind == emptied }

// mounts are the wishes for a sandbox's file system, by path.
type mounts map[string]mount

func (m mounts) add(next mount) {
	last, taken := m[next.path]
	if !taken || next.rank > last.rank || next.rank == last.rank && next.hides() {
		m[next.path] = next
	}
}

// show adds a path of the machine, if it exists.
func (m mounts) show(path string, k kind, r rank) {
	if _, err := os.Stat(path); err == nil {
		target := m.addLinks(path, r)
		m.add(mount{path: target, source: target, kind: k, rank: r})
	}
}

// hide covers what a path leads to, if it exists.
func (m mounts) hide(path string, r rank) {
	if target, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(target) {
		m.add(mount{path: target, kind: hidden, rank: r})
	}
}

// replace puts a private folder, which it creates, at a path.
func (m mounts) replace(path, source string) error {
	m.add(mount{path: m.addLinks(path, own), source: source, kind: private, rank: own})
	return os.MkdirAll(source, 0o700)
}

// addLinks adds the symbolic links on the way to a path, and returns where they lead.
func (m mounts) addLinks(path string, r rank) string {
	return resolve(path, func(at, target string) { m.add(mount{path: at, source: target, kind: link, rank: r}) })
}

// plan returns the mounts that have an effect, each after the one that holds it.
func (m mounts) plan() (plan []*mount) {
	planned := map[string]*mount{}
	for _, path := range slices.Sorted(maps.Keys(m)) {
		next := m[path]
		overruled := false
		for dir := path; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			if next.parent == nil {
				next.parent = planned[dir]
			}
			if above, ok := m[dir]; ok && above.hides() && above.rank > next.rank {
				overruled = true
			}
		}
		if (!overruled || next.hides()) && next.hasEffect() {
			planned[path] = &next
			plan = append(plan, &next)
		}
	}
	return plan
}

func (m *mount) hasEffect() bool {
	switch m.kind {
	case hidden:
		return m.parent.shows()
	case link:
		return !m.parent.shows()
	case readOnly:
		return !m.parent.shows() || m.parent.kind == writable && m.rank != toolchain || m.source != m.path
	case private, scratch, emptied:
		// A folder cannot be made inside one of the machine's.
		return !m.parent.shows() || isDir(m.path)
	default:
		return true
	}
}

// arguments turns a plan into bubblewrap's arguments.
func arguments(plan []*mount) []string {
	args := []string{"--proc", "/proc", "--dev", "/dev"}
	// Root owns the kernel's settings, and needs no capability to change them.
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger"} {
		args = append(args, "--ro-bind-try", path, path)
	}
	// Empty folders become read-only last, when the mount points in them have been made.
	last := []string{"--remount-ro", "/"}
	for _, m := range plan {
		switch {
		case m.kind == readOnly:
			args = append(args, "--ro-bind-try", m.source, m.path)
		case m.kind == writable, m.kind == private:
			args = append(args, "--bind", m.source, m.path)
		case m.kind == link:
			args = append(args, "--symlink", m.source, m.path)
		case m.kind == scratch:
			args = append(args, "--tmpfs", m.path)
		case isDir(m.path):
			args = append(args, "--tmpfs", m.path)
			last = append(last, "--remount-ro", m.path)
		default:
			args = append(args, "--ro-bind", os.DevNull, m.path)
		}
	}
	return append(args, last...)
}

// clearMountPoints removes from the private folders whatever stands in the way of a mount. An earlier run could write
// there, and bubblewrap before 0.12 would follow a link that it left, even out of the sandbox.
func clearMountPoints(plan []*mount) error {
	for _, m := range plan {
		if m.parent == nil || m.parent.kind != private {
			continue
		}
		onDisk := m.parent.source
		names := strings.Split(strings.TrimPrefix(m.path, m.parent.path+"/"), "/")
		for i, name := range names {
			if err := os.Chmod(onDisk, 0o700); err != nil {
				return err
			}
			onDisk = filepath.Join(onDisk, name)
			info, err := os.Lstat(onDisk)
			if errors.Is(err, fs.ErrNotExist) {
				break
			}
			if err != nil {
				return err
			}
			needsDir := i < len(names)-1 || m.kind != link && (m.source == "" || isDir(m.source))
			if needsDir && info.IsDir() {
				continue
			}
			if err := removeAll(onDisk); err != nil {
				return err
			}
			break
		}
	}
	return nil
}
