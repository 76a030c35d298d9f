package workdir

import (
	"io/fs"
	"syscall"
)

// changeTime returns a file's ctime, or zero if the file has several hard links. pnpm and uv link files from a store,
// and each new link changes the ctime.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink == 1 {
		return stat.Ctim.Nano()
	}
	return 0
}
