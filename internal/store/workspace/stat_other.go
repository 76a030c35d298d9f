//go:build !linux && !darwin

package workspace

import "io/fs"

const noFollow = 0

func statOf(info fs.FileInfo) stat {
	return stat{size: info.Size(), modified: info.ModTime().UnixNano()}
}
