package workspace

import (
	"slices"
	"strings"
)

// The pages that mision generates.
const (
	// SummaryFile is a mission's final report, beside its file.
	SummaryFile = "informe.md"
	// ProfilesDir has a page for each agent.
	ProfilesDir = "control-mision/docs/agentes"
)

// Contains reports whether a path is in one of the workspace's folders.
func Contains(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	return slices.Contains(Dirs, top)
}
