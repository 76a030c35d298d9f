package telegram

import (
	"testing"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed/language"
	"control-mision/internal/rules/mission"
)

func TestAnEnglishWorkspaceIsToldInEnglish(t *testing.T) {
	c := newChatWithNoBot(t)
	id := c.do(command.Request{Verb: command.DoCreate, Caller: state.As("luis"), Draft: command.Draft{Name: "Zzz"}})
	c.do(command.Request{Verb: command.DoAdd, Target: id, Subtasks: []mission.Subtask{{Name: "a"}}})
	c.do(command.Request{Verb: command.DoApprove, Target: id})
	c.do(command.Request{Verb: command.DoBlock, Caller: state.As("rocket"), Target: id + "/a", Text: "Zzz"})
	c.start(c.URL)
	for _, text := range []string{"/help", "/status", "/list", "/status " + id, "/approve " + id} {
		c.Say(1001, text)
	}
	c.Await("is blocked\n→")
	for _, sent := range c.Sent() {
		language.Expect(t, i18n.English, "a message", sent.Text)
	}
}
