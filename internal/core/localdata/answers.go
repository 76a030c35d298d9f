package localdata

import (
	"path/filepath"

	"control-mision/internal/core/fault"
	"control-mision/internal/rules/message"
)

// An Answering is this machine's attempt to have a question answered. It is a folder, which stays only after a failure.
type Answering struct{ Activity }

// Answering returns the attempt for a question.
func (d Dir) Answering(question message.ID) Answering {
	return Answering{Activity{d.Path("answering", string(question))}}
}

// Failure is why the attempt failed.
func (a Answering) Failure() Note[fault.External] {
	return Note[fault.External]{filepath.Join(a.folder, "failure.json")}
}
