package state

import "control-mision/internal/rules/mission"

// MergesByItself reports whether "merge.auto" applies to a finished mission. A mission's own base is not trusted, so it
// must be the repository's.
func (s *View) MergesByItself(m *mission.Mission) bool {
	repo, found := s.Config.Repo(m.Repo)
	return found && repo.Merge.Auto && (m.Base == "" || m.Base == repo.Base) && len(m.UnverifiedWork()) == 0 &&
		m.PassedReview()
}
