//go:build linux || darwin

package workspace

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A prober takes the stats of paths under MissionsDir. It starts from that
// folder, as most of the cost of a stat is in following the path.
type prober struct{ fd int }

func newProber(w *Workspace) prober {
	fd, _ := unix.Open(w.Abs(MissionsDir), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC,
		0) // without it every stat fails, and all is read
	return prober{fd}
}

func (p prober) stat(file string) (stat, bool) {
	var s unix.Stat_t
	if unix.Fstatat(p.fd, cmp.Or(strings.TrimPrefix(file[len(MissionsDir):], "/"), "."), &s,
		unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stat{}, false
	}
	return stat{s.Size, s.Mtim.Nano(), s.Ctim.Nano(), s.Ino}, true
}

func (p prober) close() { unix.Close(p.fd) }

// mapFile spares the copy of a large cache. A cache is only ever replaced whole, so the mapping does not change.
func mapFile(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > 256<<10 {
		if data, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err == nil {
			return data, nil
		}
	}
	return os.ReadFile(file)
}
