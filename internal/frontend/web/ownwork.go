package web

import "control-mision/internal/rules/report"

// ownWork is the first of the open subtasks that the reader has.
type ownWork struct {
	Items []report.WorkItem
	Total int
}

// OwnWork is nil if the reader has none.
func (f *frame) OwnWork() *ownWork {
	items := f.WorkOf(f.User).Subtasks
	if len(items) == 0 {
		return nil
	}
	return &ownWork{Items: items[:min(len(items), perPanel)], Total: len(items)}
}
