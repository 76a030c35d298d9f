package control

import (
	"bytes"
	"slices"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A stillness remembers the missions in which a pass found nothing to do or to say, and that
// depend on no other and on no clock. The next passes skip them, until they or the rules change.
type stillness struct {
	rules        []*workspace.CatalogFile
	autoApproval bool
	// entries are never changed, so a new version is another key.
	entries map[*workspace.Entry]bool
}

// SkipIdle gives the view the set of idle missions, emptied if the rules have changed. The caller holds Lock.
func (s *Survey) SkipIdle() {
	st := &s.Store.still
	// What stands in for an invalid file may change when the file does not.
	same := slices.EqualFunc(st.rules, s.Files, func(a, b *workspace.CatalogFile) bool {
		return a.Path == b.Path && bytes.Equal(a.Data, b.Data) && !b.Problems.Failed()
	})
	if !same || st.autoApproval != s.Config.AutoApproval || len(st.entries) > 2*len(s.Items) || st.entries == nil {
		*st = stillness{s.Files, s.Config.AutoApproval, map[*workspace.Entry]bool{}}
	}
	s.still = st.entries
}

func (s *Survey) isStill(it *Item) bool { return s.still[it.Entry] && !it.Invalid() }

// noteStill is for a committed mission from which no step follows now.
func (p *pass) noteStill(it *Item, env mission.Env) {
	m := it.Current
	// A timer counts whether it is to come or is held for a fetch.
	timed := m.IsActiveTemplate() || !p.s.NextTimer(m, time.Time{}).IsZero()
	if p.patience != nil && p.s.still != nil && !env.Typing && !env.Reshaping && !m.NeedsPreviousVersion() &&
		len(m.ExternalDependencies()) == 0 &&
		m.Count(mission.Blocked) == 0 && !timed && len(mission.Check(m, m, &p.s.Rules, p.s.Board)) == 0 {
		p.s.still[it.Entry] = true
	}
}
