package mission

import (
	"fmt"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/filename"
)

// warnOfTwins reports the subtask ids that differ only by case or Unicode form. Deliveries and briefs are named after them.
func (r *reader) warnOfTwins(subtasks []Subtask, items []*document.Node) {
	first := make(map[string]SubtaskID, len(subtasks))
	for i := range subtasks {
		id := subtasks[i].ID
		key := filename.Folded(string(id))
		other, taken := first[key]
		if !taken {
			first[key] = id
		} else if other != id {
			message := fmt.Sprintf("the ids %s and %s differ only by case or Unicode form",
				document.Quote(string(other)), document.Quote(string(id)))
			r.Report(position(items[i], SubtaskKeys, "id").Warning("twin-name", message, "rename one of the two"))
		}
	}
}
