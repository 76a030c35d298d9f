package localdata

import (
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
)

// A Trouble is a kind of failure that lasts until its next success.
type Trouble string

// The troubles. Each is also the kind of its alert.
const (
	TroubleSync  Trouble = "out-of-sync"
	TroubleGitea Trouble = "gitea"
)

// Trouble is the last failure of a kind, unless a success has followed.
func (d Dir) Trouble(kind Trouble) Note[fault.External] {
	return Note[fault.External]{d.Path(string(kind) + ".json")}
}

// NoteTrouble raises an alert for an error or, with none, clears it.
func (d Dir) NoteTrouble(kind Trouble, err error) {
	if err == nil {
		d.Trouble(kind).Delete()
		return
	}
	if class, hint := fault.Explain(err); class != fault.Busy {
		d.Trouble(kind).Write(fault.External{Message: i18n.Of(err), Hint: hint})
	}
}
