package workdir

import (
	"io/fs"
	"os"
)

// A stamp tells whether a file has been touched. That of a folder has only its type, since files come and go in it.
type stamp struct {
	Mode     fs.FileMode `json:"m,omitempty"`
	Size     int64       `json:"s,omitempty"`
	Modified int64       `json:"t,omitempty"`
	// Changed is the time that no program can set back. It is zero where it cannot be relied on.
	Changed int64 `json:"c,omitempty"`
}

func stampOf(file string) (stamp, error) {
	info, err := os.Lstat(file)
	if err != nil {
		return stamp{}, err
	}
	if info.IsDir() {
		return stamp{Mode: fs.ModeDir}, nil
	}
	return stamp{info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info)}, nil
}

func (s stamp) matches(file string) bool {
	now, err := stampOf(file)
	if s.Changed == 0 {
		now.Changed = 0
	}
	return err == nil && now == s
}
