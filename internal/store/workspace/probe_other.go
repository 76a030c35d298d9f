//go:build !linux && !darwin

package workspace

import "os"

// A prober takes the stats of paths under MissionsDir.
type prober struct{ ws *Workspace }

func newProber(w *Workspace) prober { return prober{w} }

func (p prober) stat(file string) (stat, bool) {
	info, err := os.Lstat(p.ws.Abs(file))
	if err != nil {
		return stat{}, false
	}
	return statOf(info), true
}

func (prober) close() {}

// mapFile reads, as Windows cannot replace a file that is mapped.
func mapFile(file string) ([]byte, error) { return os.ReadFile(file) }
