//go:build !linux

package workdir

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
