package message

import (
	"testing"
	"time"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func TestAQuestionAskedAfterAMissionEndsWaitsForItsAnswer(t *testing.T) {
	end := time.Date(2020, 1, 1, 9, 0, 0, 0, time.UTC)
	rules := &mission.Rules{Config: &config.Config{}}
	for _, status := range []mission.Status{
		{State: mission.Completed, CompletedAt: end}, {State: mission.Cancelled, CancelledAt: end},
	} {
		before := &Message{ID: "before", From: "ana", To: "luis", Kind: Question, SentAt: end.Add(-time.Minute)}
		after := &Message{ID: "after", From: "ana", To: "luis", Kind: Question, SentAt: end.Add(time.Minute)}
		box := Box{Mission: &mission.Mission{Status: status}, Messages: []*Message{before, after}}
		if unread := box.Unread(rules); unread[before] || !unread[after] {
			t.Errorf("%s: the earlier one is unread: %t, and the later: %t", status.State, unread[before], unread[after])
		}
		box.Messages = append(box.Messages, &Message{ID: "answer", From: "luis", To: "ana", Kind: Answer, ReplyTo: "after"})
		if box.Unread(rules)[after] {
			t.Errorf("%s: it is unread once answered", status.State)
		}
	}
}
