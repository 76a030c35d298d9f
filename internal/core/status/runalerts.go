package status

import (
	"context"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// runAlerts are about work that waits for a person: for budget, for a partner, or to be merged.
func runAlerts(ctx context.Context, s *state.View) (alerts []state.Alert, err error) {
	for _, it := range s.InOrder(func(it *state.Item) bool { return it.Current.AwaitsMerge() }) {
		m := it.Current
		alerts = append(alerts, state.Alert{
			Kind: "awaiting-merge", Mission: m.ID, For: m.Responsible(),
			Message: withCaveats(i18n.Textf("%s is finished, and awaiting merge of the branch %s", m.ID, m.ID.Branch()), m),
			Hint: i18n.Textf(`see it with "mision diff %s", and merge it; or ask for changes: mision rework %[1]s "…"`,
				m.ID),
		})
	}
	if !s.Dispatches() {
		return alerts, nil
	}
	q, err := schedule.NewQueue(ctx, s)
	if err != nil {
		return nil, err
	}
	alerts = append(alerts, q.BudgetAlerts()...)
	told := map[string]bool{}
	for _, task := range s.Ready("") {
		m := s.ByID[task.Mission].Current
		r := q.Decide(m, m.Subtask(task.ID))
		if key := string(m.ID) + r.Code; !told[key] &&
			slices.Contains([]string{partner.CodeZone, partner.CodeDown, schedule.CodeMisconfigured}, r.Code) {
			told[key] = true
			alerts = append(
				alerts,
				state.Alert{
					Kind:    r.Code,
					Mission: m.ID,
					Subtask: task.ID,
					For:     m.Responsible(),
					Message: i18n.Textf("%s waits: %s", task.Ref(), r.Reason),
					Hint:    r.Hint,
				},
			)
		}
	}
	return alerts, nil
}

// withCaveats adds to an offer of a mission's work what a person should know before merging it.
func withCaveats(offer i18n.Text, m *mission.Mission) i18n.Text {
	return i18n.Join(append([]i18n.Text{offer}, m.Caveats()...), "; ")
}
