package workspace

import (
	"path"
	"slices"
	"strings"

	"control-mision/internal/rules/mission"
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

// IsMission reports whether a path is that of a mission's file.
func IsMission(file string) bool {
	_, ok := MissionID(file)
	return ok
}

// IsMessage reports whether a path is that of a message's file.
func IsMessage(file string) bool {
	_, ok := MessageOwner(file)
	return ok
}

// IsManaged reports whether the reconciler commits a file by itself.
func IsManaged(file string) bool { return IsMission(file) || KindOf(file) != nil }

// MissionPath is where a new mission's file goes.
func MissionPath(id mission.ID) string { return path.Join(MissionsDir, string(id), MissionFile) }

// GroupOf gives the folders between MissionsDir and a mission's own, such as "clients/acme". It is empty for a mission
// that is in no group.
func GroupOf(missionFile string) string {
	group := strings.TrimPrefix(missionFile, MissionsDir+"/")
	for range 2 {
		group = group[:max(strings.LastIndexByte(group, '/'), 0)]
	}
	return group
}
