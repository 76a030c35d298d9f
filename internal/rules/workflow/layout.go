package workflow

import (
	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// PhasesPath is the place of the subtasks in a workflow's file.
const PhasesPath document.KeyPath = "fases"

// Layout describes a workflow's frontmatter for editors.
func Layout() document.Layout {
	layout := mission.SubtaskLayout(PhasesPath)
	layout.Keys[""] = Keys
	layout.Values["prioridad"] = mission.Priorities
	layout.Values["aprobacion"] = config.Approvals
	return layout
}
