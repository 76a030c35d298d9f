package status

import (
	"context"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// CodeAwaitingMerge is the kind of the alert, and the code of the reason, of finished work that is not in its base.
const CodeAwaitingMerge = "awaiting-merge"

// An offer is what a person should know of a finished mission before they merge it, and what to do next.
type offer struct {
	mission *mission.Mission
	state.MergeFacts
	hint i18n.Text
}

func (o offer) after(opening i18n.Text) i18n.Text {
	return i18n.Join(slices.Concat([]i18n.Text{opening}, o.Clauses, o.mission.Caveats()), "; ")
}

// offers describes the missions that await their merge: all of them, or only one. It runs no check, and fetches nothing.
func offers(ctx context.Context, s *state.View, only mission.ID) (found []offer) {
	for waiting := range coderepo.AwaitingMerge(ctx, s, false) {
		wanted := slices.DeleteFunc(slices.Clone(waiting.Missions), func(m *mission.Mission) bool {
			return only != "" && m.ID != only
		})
		var standings map[mission.ID]*coderepo.Standing
		err := waiting.Err
		if err == nil && len(wanted) > 0 {
			standings, err = waiting.Standings(ctx)
			waiting.FindConflicts(ctx, standings, wanted)
		}
		for _, m := range wanted {
			o := plainOffer(m)
			if err != nil {
				o.Clauses = []i18n.Text{i18n.Textf("it cannot be compared with its base, as %v", err)}
			} else if standing := standings[m.ID]; standing != nil {
				o.describe(s, waiting.Base, standing)
			}
			found = append(found, o)
		}
	}
	return found
}

func plainOffer(m *mission.Mission) offer {
	return offer{mission: m, hint: i18n.Textf(
		`see it with "mision diff %s", and then: mision merge %[1]s; or ask for changes: mision rework %[1]s "…"`, m.ID)}
}

func (o *offer) describe(s *state.View, base string, standing *coderepo.Standing) {
	m := o.mission
	failure, failed := s.Store.Local.MergeFailure(m.ID).Read()
	if !standing.Merged {
		o.Behind, o.Conflicts = standing.Behind, len(standing.Conflicts) > 0
		o.Failed = failed && failure.Work == m.Work
	}
	switch {
	case standing.Merged:
		o.Clauses = []i18n.Text{i18n.Textf("%s has its work already, which is not on record yet", base)}
		o.hint = `run "mision reconcile" once, or "mision serve"`
		return
	case len(standing.Conflicts) > 0 && standing.Unsure:
		o.Clauses = append(o.Clauses,
			i18n.Textf("it may conflict with %s, as both change %s", base, mission.JoinFirstTen(standing.Conflicts)))
		o.hint = i18n.Textf("bring the base in: mision update %s", m.ID)
	case len(standing.Conflicts) > 0:
		o.Clauses = append(o.Clauses, mission.BaseProblem{Base: base, Conflicts: standing.Conflicts}.Describe())
		o.hint = i18n.Textf("have an agent mend it: mision update %s", m.ID)
	case o.Failed:
		o.Clauses = append(o.Clauses, i18n.Textf("its last merge failed, as %s", failure.Message))
		o.hint = failure.Hint
	case standing.Behind:
		o.Clauses = append(o.Clauses, i18n.Textf("it is behind %s, and the two are checked together when it is merged", base))
	}
	var others []string
	for _, id := range standing.ConflictsWith {
		others = append(others, string(id))
	}
	if len(others) > 0 && standing.Unsure {
		o.Clauses = append(o.Clauses, i18n.Textf("it may conflict with the waiting work of %s", mission.JoinFirstTen(others)))
	} else if len(others) > 0 {
		o.Clauses = append(o.Clauses, i18n.Textf("it conflicts with the waiting work of %s", mission.JoinFirstTen(others)))
	}
}

func (o offer) alert(s *state.View) state.Alert {
	m := o.mission
	owner, _ := s.Member(m.Responsible())
	return state.Alert{
		Kind: CodeAwaitingMerge, Mission: m.ID, For: owner, Hint: o.hint, Merge: &o.MergeFacts,
		Message: o.after(i18n.Textf("%s is finished, and awaiting merge of the branch %s", m.ID, m.ID.Branch())),
	}
}

func (o offer) reason() Reason {
	opening := i18n.Textf("its work awaits merge, on the branch %s", o.mission.ID.Branch())
	return newReason("", CodeAwaitingMerge, o.after(opening), o.hint)
}

// Reasons is Obstacles, with where finished work stands against its base. That costs a few git processes.
func Reasons(ctx context.Context, s *state.View, m *mission.Mission, only *mission.Subtask) []Reason {
	if only == nil && m.AwaitsMerge() {
		if found := offers(ctx, s, m.ID); len(found) > 0 {
			return []Reason{found[0].reason()}
		}
	}
	return Obstacles(s, m, only)
}
