package forge

import (
	"context"
	"slices"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A poll is quiet when there has been no commit and no news in the forge since one that left nothing to be done. It uses
// that poll's view again, and does not work out the notices and the board, which take a look at every mission.

// quietPerMission is how long polls may stay quiet, for each mission. Some alerts come of the time alone, so they are
// late by that much: ten minutes with 10,000 missions.
const quietPerMission = 60 * time.Millisecond

// settled is what a poll that left nothing to be done worked from.
type settled struct {
	view    *state.View
	applied map[string]mission.ID
	at      time.Time
}

// minQuiet is the number of missions from which polls are ever quiet. With fewer, a whole one costs next to nothing.
const minQuiet = 500

// beginsQuiet reports whether the poll is a quiet one. If not, the news so far is its own to deal with.
func (p *poll) beginsQuiet(head gitrepo.Head) bool {
	hasNews := false
	for _, r := range p.repos {
		hasNews = hasNews || r.hasNews
		r.hasNews = false
	}
	last := p.settled
	if last == nil || last.view.Head != head || hasNews {
		return false
	}
	return p.core.Now().Sub(last.at).Abs() < time.Duration(len(last.view.Items))*quietPerMission
}

// hasSettledView reports whether the poll began as a quiet one, and has had no reason to read the workspace since.
func (p *poll) hasSettledView() bool { return p.settled != nil && p.view == p.settled.view }

// settle remembers, at the end of a poll, whether the next may be quiet.
func (p *poll) settle(err error) {
	switch {
	case err != nil || !p.pushed || len(p.view.Items) < minQuiet:
		p.settled = nil
	case p.hasSettledView():
	case slices.ContainsFunc(p.view.Items, (*state.Item).Dirty): // an invalid edit may be undone, with no commit
		p.settled = nil
	default:
		p.settled = &settled{view: p.view, applied: p.applied, at: p.core.Now()}
	}
}

func unlessQuiet(do step) step {
	return func(r *repoPoll, ctx context.Context) error {
		if r.hasSettledView() {
			return nil
		}
		return do(r, ctx)
	}
}
