package workdir

import (
	"io/fs"
	"os"
)

// A stamp is the part of a file's stat that shows whether it was modified. A folder's stamp has only its type, because
// files may be added to it.
type stamp struct {
	Mode     fs.FileMode `json:"m,omitempty"`
	Size     int64       `json:"s,omitempty"`
	Modified int64       `json:"t,omitempty"`
	// Changed is the ctime, which no program can set back. It is zero where it is unreliable.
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
