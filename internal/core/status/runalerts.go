package status

import (
	"context"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/partner"
)

// runAlerts are about work that waits for a person: for budget, for a partner, or to be merged.
func runAlerts(ctx context.Context, s *state.View) (alerts []state.Alert, err error) {
	for _, o := range offers(ctx, s, "") {
		alerts = append(alerts, o.alert(s))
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
			owner, _ := s.Member(m.Responsible())
			alerts = append(
				alerts,
				state.Alert{
					Kind:    r.Code,
					Mission: m.ID,
					Subtask: task.ID,
					For:     owner,
					Message: i18n.Textf("%s waits: %s", task.Ref(), r.Reason),
					Hint:    r.Hint,
				},
			)
		}
	}
	return alerts, nil
}
