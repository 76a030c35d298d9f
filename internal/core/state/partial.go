package state

import (
	"errors"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// maxPartial is how many missions are parsed before the cache of them all is the quicker way.
const maxPartial = 50

// addOnly adds one mission and those that it depends on. If any of them might be judged differently beside the rest, it
// adds nothing and returns false.
func (s loader) addOnly(id mission.ID) bool {
	var entries []*workspace.Entry
	read := map[mission.ID]bool{}
	for queue := []mission.ID{id}; len(queue) > 0; queue = queue[1:] {
		if read[queue[0]] {
			continue
		}
		e := s.Workspace.CleanEntry(s.Head.Commit, s.Config.Calendar, queue[0])
		if e == nil || len(entries) == maxPartial {
			return false
		}
		read[e.ID()] = true
		entries = append(entries, e)
		queue = append(queue, e.Mission.ExternalDependencies()...)
	}
	s.index(entries)
	for _, it := range s.Items {
		s.Board.Put(it.ID(), it.Current)
	}
	s.Partial = true
	return true
}

// ErrPartial means that a command must be run again on a view that has every mission.
var ErrPartial = errors.New("the command depends on missions that were not read")

// NeedsAll reports whether a command that failed on a partial view must be tried on a whole one. A refusal may be due
// to a mission that was not read, such as a new dependency.
func NeedsAll(err error) bool {
	refusal, refused := errors.AsType[*mission.Refusal](err)
	return errors.Is(err, ErrPartial) || refused && !refusal.Lost
}
