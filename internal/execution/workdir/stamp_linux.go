package workdir

import (
	"io/fs"
	"syscall"
)

// changeTime is zero for a file with several names. pnpm and uv link files from a store, and each new link changes it.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink == 1 {
		return stat.Ctim.Nano()
	}
	return 0
}
