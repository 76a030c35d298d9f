package command

import (
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// The digest is stored in commits. If it changed, a request that is repeated across an upgrade would read as a reused key.
func TestARequestsDigestIsThatOfTheFirstRelease(t *testing.T) {
	request := Request{
		Verb: DoAdd, Caller: state.As("rocket"), Target: "m", Text: "t", Attempt: 2, BlockKind: mission.External, Key: "k",
		Draft: Draft{Name: "N", Approve: true}, Subtasks: []mission.Subtask{{Name: "S"}},
		Message: message.Message{To: "bulma"}, Values: []KeyValue{{"a", "b"}},
	}
	if got, want := request.keyTrailer().Value, "k/bf7e2d65a959"; got != want {
		t.Errorf("the trailer is %s, want %s", got, want)
	}
}
