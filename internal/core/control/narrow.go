package control

import (
	"errors"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// maxNarrow is how many missions are parsed before the cache of them all is the quicker way.
const maxNarrow = 50

// addOnly adds nothing, and fails, if any of the missions might be judged otherwise in the light of the rest.
func (s *Survey) addOnly(id mission.ID) bool {
	var entries []*workspace.Entry
	read := map[mission.ID]bool{}
	for queue := []mission.ID{id}; len(queue) > 0; queue = queue[1:] {
		if read[queue[0]] {
			continue
		}
		e := s.ws.CleanEntry(s.Head.Commit, s.Config.Calendar, queue[0])
		if e == nil || len(entries) == maxNarrow {
			return false
		}
		read[e.ID()], entries, queue = true, append(entries, e), append(queue, e.Mission.ExternalDependencies()...)
	}
	s.sortOut(entries)
	for _, it := range s.Items {
		s.Board.Put(it.ID(), it.Current)
	}
	s.narrow = true
	return true
}

var errNarrow = errors.New("the command depends on missions that were not read")

// needsAll reports whether a command that failed on a narrow survey must be tried on a whole one.
// A refusal may come of a mission that was not read, such as a new dependency.
func needsAll(err error) bool {
	refusal, refused := errors.AsType[*mission.Refusal](err)
	return errors.Is(err, errNarrow) || refused && !refusal.Lost
}
