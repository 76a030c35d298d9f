package state

import (
	"bytes"
	"slices"

	"control-mision/internal/store/workspace"
)

// A idleSet remembers the missions in which a pass found nothing to do or to say, and that
// depend on no other and on no clock. The next passes skip them, until they or the rules change.
type idleSet struct {
	rules        []*workspace.CatalogFile
	autoApproval bool
	// entries are never changed, so a new version is another key.
	entries map[*workspace.Entry]bool
}

// SkipIdle gives the view the set of idle missions, emptied if the rules have changed. The caller holds Lock.
func (s *View) SkipIdle() {
	st := &s.Store.idle
	// What stands in for an invalid file may change when the file does not.
	same := slices.EqualFunc(st.rules, s.Files, func(a, b *workspace.CatalogFile) bool {
		return a.Path == b.Path && bytes.Equal(a.Data, b.Data) && !b.Problems.Failed()
	})
	if !same || st.autoApproval != s.Config.AutoApproval || len(st.entries) > 2*len(s.Items) || st.entries == nil {
		*st = idleSet{s.Files, s.Config.AutoApproval, map[*workspace.Entry]bool{}}
	}
	s.Idle = st.entries
}

// IsIdle reports whether an earlier pass found nothing to do in this version of a mission.
func (s *View) IsIdle(it *Item) bool { return s.Idle[it.Entry] && !it.Invalid() }
