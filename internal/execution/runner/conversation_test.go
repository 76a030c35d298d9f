//go:build unix

package runner

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"sync"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// lastPromptHas reports whether a text is in what the user said since the model's last answer, and whether the model
// has called a tool since.
func lastPromptHas(r model.Request, text string) (has, acted bool) {
	for _, m := range r.Messages {
		if m.Role == "user" && strings.Contains(m.Text, text) {
			has, acted = true, false
		} else if m.Role == "assistant" {
			acted = true
		}
	}
	return has, acted
}

// continuesItsConversation is three jobs: one that asks, one that is stopped half way, and one that finishes.
func continuesItsConversation(sandboxed bool) func(*testing.T, subject) {
	return func(t *testing.T, s subject) {
		ctx, stop := context.WithCancelCause(t.Context())
		steered := errors.New("a message came")
		tr := s.trial(t, func(r model.Request) model.Reply {
			third, actedOnThird := lastPromptHas(r, "TERCERO")
			second, actedOnSecond := lastPromptHas(r, "SEGUNDO")
			switch {
			case asksForATitle(r):
				return model.Say("Un saludo")
			case third && actedOnThird:
				return model.Say("Hecho.")
			case third:
				return s.Write("tercero.txt", "3")
			case second && actedOnSecond:
				stop(steered)
				return model.Reply{Hang: true}
			case second:
				return s.Write("segundo.txt", "2")
			}
			return model.Say("¿En qué idioma?\n{\"outcome\":\"blocked\"}")
		})
		tr.Conversation = &Conversation{Dir: t.TempDir()}
		if sandboxed {
			tr.confineWithAccount(s)
			tr.Sandbox.Sessions = tr.Conversation.Dir
		}
		first := tr.succeeds()
		wantEqual(t, "the first outcome", first.Outcome, Blocked)

		if sandboxed { // another subtask has had the folder's private home since
			tr.Sandbox.Private = t.TempDir()
		}
		tr.Conversation.FollowUp = "SEGUNDO: en gallego."
		second, err := Run(ctx, tr.Job)
		if !errors.Is(err, steered) || second.Usage.TokensIn > model.TokensIn {
			t.Fatalf("got %v with %+v", err, second.Usage)
		}

		tr.Conversation.FollowUp = "TERCERO: mejor en catalán."
		third := tr.succeeds()
		wantEqual(t, "continued", third.Continued, true)
		wantEqual(t, "the answer", third.Text, "Hecho.")
		wantEqual(t, "the file", tr.dir.Read("tercero.txt"), "3")
		wantEqual(t, "the tokens in", third.Usage.TokensIn, 2*model.TokensIn)
		wantEqual(t, "the tokens out", third.Usage.TokensOut, 2*model.TokensOut)
		wantEqual(t, "knowing them", third.Usage.Known, true)
		if math.Abs(third.Usage.CostUSD-2*first.Usage.CostUSD) > 1e-9 {
			t.Errorf("two requests cost %v, and one cost %v", third.Usage.CostUSD, first.Usage.CostUSD)
		}
		requests := tr.requests()
		last := requests[len(requests)-1]
		wantText(t, last.Body, "En qué idioma", "SEGUNDO", "segundo.txt")
		wantEqual(t, "copies of the task", strings.Count(last.Prompt(), tr.Prompt), 1)
		wantEqual(t, "copies of the system prompt", strings.Count(last.System+last.Prompt(), tr.System), 1)
	}
}

func startsAfreshWhenItsConversationIsLost(t *testing.T, s subject) {
	tr := s.trial(t, model.Turns(model.Say("Hecho.")))
	lost := "0199a213-81c0-7800-8aa1-bbab2a035a53"
	if s.Kind == partner.OpenCode {
		lost = "ses_0199a21381c078008aa1bbab2a"
	}
	tr.Conversation = &Conversation{ID: lost, Dir: t.TempDir(), FollowUp: "Sigue.", Totals: Usage{TokensIn: 50}}
	result := tr.succeeds()
	wantEqual(t, "continued", result.Continued, false)
	wantEqual(t, "the tokens", result.Usage.TokensIn, model.TokensIn)
	requests := tr.requests()
	last := requests[len(requests)-1]
	wantText(t, last.System+last.Prompt(), tr.System, tr.Prompt)
	if id := tr.Conversation.ID; id == "" || id == lost {
		t.Errorf("the new conversation is %q", id)
	}
}

// confineWithAccount gives the job a sandbox, which takes the program's settings from this process's own home folder.
// So no two tests of one subject may do this at once.
func (tr *trial) confineWithAccount(s subject) {
	tr.t.Helper()
	tr.confine()
	ownHome.Lock()
	tr.t.Cleanup(ownHome.Unlock)
	s.Connect(&testbed.Dir{T: tr.t, Root: os.Getenv("HOME")}, tr.server.URL)
	tr.Env = append(tr.Env, "XDG_CONFIG_HOME="+os.Getenv("XDG_CONFIG_HOME"))
}

var ownHome sync.Mutex
