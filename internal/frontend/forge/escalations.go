package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// notifyEscalations mentions the person to whom a block was escalated, once: on the mission's issue, or else in a
// new one.
func (r *repoPoll) notifyEscalations(ctx context.Context) error {
	isActive := func(item *state.Item) bool { return item.Current != nil && item.Current.Active() }
	if !r.isWorkspace() || !slices.ContainsFunc(r.view.Items, isActive) {
		return nil
	}
	current, err := status.Read(ctx, r.core)
	if err != nil {
		return err
	}
	for _, alert := range current.Alerts {
		if alert.Kind == status.AlertEscalated {
			err = cmp.Or(err, r.notify(alert))
		}
	}
	return err
}

func (r *repoPoll) notify(alert state.Alert) error {
	marker := fmt.Sprintf("alert %.8x", sha256.Sum256([]byte(alert.Message.String())))
	var missionIssue *Issue
	for _, issue := range inOrder(r.issues) {
		if markerOf(issue.Body) == marker {
			return nil
		}
		if r.missionOfIssue(issue.Number) == alert.Mission {
			missionIssue = issue
		}
	}
	person, _ := r.config.Person(alert.For)
	account := person.Gitea
	if account == "" && missionIssue != nil {
		account = missionIssue.Author.Name
	}
	// An account's name is valid if it can own a repository.
	if !config.Slug(account + "/x").Valid() {
		return nil
	}
	task := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
	answer := r.view.Localize("/mision unblock %s YOUR ANSWER", task)
	text := r.view.Localize("@%s, this needs you: %s\n\nTo answer here: %s", account, r.quote(alert.Message), code(answer))
	if missionIssue != nil {
		return r.putComment(missionIssue.Number, marker, text)
	}
	issue, err := r.client.CreateIssue(r.view.Localize("%s needs an answer", task), withMarker(marker, text))
	if err != nil {
		return err
	}
	r.issues[issue.Number] = issue
	return nil
}
