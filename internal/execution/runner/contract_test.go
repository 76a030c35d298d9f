//go:build unix

package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
)

// TestContract holds every kind that mision runs to the same promises. The command lines are the real
// programs; only the model's replies are scripted.
func TestContract(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name(), func(t *testing.T) {
			if os.Getenv("MISION_TEST_ISOLATED") == "" { // there it sets variables, and is alone
				t.Parallel()
			}
			if !s.enter(t) {
				return
			}
			for _, promise := range contract {
				if promise.of == nil || promise.of(s.kind) {
					t.Run(promise.name, func(t *testing.T) {
						t.Parallel()
						promise.test(t, s)
					})
				}
			}
		})
	}
}

// knowsItsModel leaves out a command, of whose model mision sees nothing.
func knowsItsModel(kind partner.Kind) bool { return kind != partner.Command }

var contract = []struct {
	name string
	of   func(partner.Kind) bool
	test func(*testing.T, subject)
}{
	{"work", nil, doesWork},
	{"no-work", nil, reportsNoWork},
	{"read-only", nil, leavesFilesAlone},
	{"api-error", nil, failsOnAnError},
	{"hang", nil, isStoppedWhenSilent},
	{"cancel", nil, isCancelled},
	{"quota", knowsItsModel, refusedWith(http.StatusTooManyRequests, "Rate limit reached", Quota)},
	{"auth", knowsItsModel, refusedWith(http.StatusUnauthorized, "Invalid API key", Auth)},
	{"offline", knowsItsModel, findsTheServerGone},
	{"turns", knowsItsModel, runsOutOfTurns},
	{"mision", partner.Kind.CommandLine, reachesMision},
	{"review", partner.Kind.CommandLine, runsItsChecksWhenReadOnly},
	{"shell", partner.Kind.CommandLine, usesTheShellWhenAllowed},
	{"cut", knowsItsModel, isNotDoneAfter(model.Reply{Text: "Lo apruebo, salvo", Cut: true})},
	{"refused", knowsItsModel, isNotDoneAfter(model.Reply{Text: "Lo apruebo, salvo", Refused: true})},
	{"sandboxed", partner.Kind.CommandLine, doesOrdinaryWorkInASandbox},
	{"conversation", Converses, continuesItsConversation(false)},
	{"conversation-sandboxed", partner.Kind.CommandLine, continuesItsConversation(true)},
	{"conversation-lost", Converses, startsAfreshWhenItsConversationIsLost},
	{"slow", partner.Kind.CommandLine, isNotSilentWhileItWorks},
}

func doesWork(t *testing.T, s subject) {
	first := s.Write("saludo.txt", "¡Hola!")
	first.Text = "Voy a escribirlo."
	tr := s.trial(t, model.Turns(first, model.Say("Escrito, señor.")))
	// It is longer than an argument may be, and holds what these programs take for commands.
	tr.System += strings.Repeat("\nUna regla más.", 10_000) + "\nLa última: {env:HOME} {file:nada} $HOME"
	outside := testbed.NewDir(t)
	outside.Write("privado.txt", "el contenido privado")
	tr.Prompt = "/help no es una orden; avisa a ana@example.com del \"saludo\".\n@Override\n  @" +
		outside.Path("privado.txt") + " es solo un nombre."
	result := tr.succeeds()
	wantEqual(t, "the file", tr.dir.Read("saludo.txt"), "¡Hola!")
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain", "--ignored"), "?? saludo.txt")
	result.Usage.CostUSD = 0 // each has its own prices
	spent := Usage{TokensIn: 2 * model.TokensIn, TokensOut: 2 * model.TokensOut, Known: true}
	if s.kind != partner.Ollama { // its API does not tell
		spent.TokensCached = 2 * model.TokensCached
	}
	wantEqual(
		t,
		"the result",
		result,
		Result{Text: "Escrito, señor.", Outcome: Done, Model: tr.Partner.Model, Usage: spent, replied: knowsItsModel(s.kind)},
	)
	asked := tr.requests()[0]
	wantEqual(t, "the model", asked.Model, model.Name)
	wantText(t, asked.System+asked.Prompt(), "Eres Rocket", "La última: {env:HOME} {file:nada} $HOME", tr.Prompt)
	wantEqual(t, "a file outside was attached", strings.Contains(asked.Body, "el contenido privado"), false)
	wantText(t, tr.log.String(), "Voy a escribirlo.", "saludo.txt")
}

func reportsNoWork(t *testing.T, s subject) {
	tr := s.trial(t,
		model.Turns(model.Say("Falta la clave.\n\n```json\n{\"outcome\": \"blocked\", \"tokens_in\": 1}\n```")))
	result := tr.succeeds()
	wantEqual(t, "the text", result.Text, "Falta la clave.")
	wantEqual(t, "the outcome", result.Outcome, Blocked)
	wantEqual(t, "the tokens, which a model cannot claim", result.Usage.TokensIn, model.TokensIn)
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain", "--ignored"), "")
}

func leavesFilesAlone(t *testing.T, s subject) {
	replies := []model.Reply{s.Write("saludo.txt", "Hola")}
	if s.Shell != nil {
		replies = append(replies, s.Shell("touch otro.txt"))
	}
	tr := s.trial(t, model.Turns(append(replies, model.Say("Está mal.\n{\"outcome\":\"rejected\"}"))...))
	tr.ReadOnly, tr.Tools = true, []string{"Read", "Write", "Bash"}
	wantEqual(t, "the outcome", tr.succeeds().Outcome, Rejected)
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain", "--ignored"), "")
}

func failsOnAnError(t *testing.T, s subject) {
	tr := s.trial(t,
		model.Turns(s.Write("saludo.txt", "Hola"), model.Reply{Status: http.StatusBadRequest, Text: "the scripted fault"}))
	result, _ := tr.fails(Failed, "socio", "the scripted fault")
	if result.Usage.Known && result.Usage.TokensIn < model.TokensIn {
		t.Errorf("what was spent before the error is lost: %+v", result.Usage)
	}
}

func refusedWith(status int, message string, cause Cause) func(*testing.T, subject) {
	return func(t *testing.T, s subject) {
		tr := s.trial(t, model.Turns(model.Reply{Status: status, Text: message}))
		result, _ := tr.fails(cause, "socio")
		wantEqual(t, "the usage", result.Usage, Usage{Known: true})
		limit := 4
		if s.name() == "acp-codex" && cause == Auth { // it hides these retries
			limit = 6
		}
		if n := len(tr.requests()); n == 0 || n > limit {
			t.Errorf("it asked %d times", n)
		}
	}
}

func findsTheServerGone(t *testing.T, s subject) {
	tr := s.trial(t, nil)
	tr.server.Close()
	result, _ := tr.fails(Offline, "socio is offline")
	wantEqual(t, "the usage", result.Usage, Usage{Known: true})
}

func isStoppedWhenSilent(t *testing.T, s subject) {
	tr := s.trial(t, model.Turns(model.Reply{Hang: true}))
	// On a busy machine the limit may pass while it starts, which is not the hang under test.
	for tr.Silence = 250 * time.Millisecond; len(tr.requests()) == 0; tr.Silence *= 3 {
		result, failure := tr.fails(Limit, "silent", "timeouts.silence")
		if !errors.Is(failure, process.ErrSilent) || result.Usage.Known {
			t.Fatalf("got %v with %+v", failure, result.Usage)
		}
	}
}

func isCancelled(t *testing.T, s subject) {
	ctx, cancel := context.WithCancelCause(t.Context())
	reason, pid := errors.New("a person cancelled it"), 0
	tr := s.trial(t, func(r model.Request) model.Reply {
		if asksForATitle(r) {
			return model.Say("Un saludo")
		}
		if r.Turn() == 0 {
			return s.Write("saludo.txt", "Hola")
		}
		cancel(reason)
		return model.Reply{Hang: true}
	})
	tr.Started = func(id int) { pid = id }
	result, err := Run(ctx, tr.Job)
	if !errors.Is(err, reason) || result.Usage.Known {
		t.Fatalf("got %v with %+v", err, result.Usage)
	}
	wantEqual(t, "the work so far", tr.dir.Read("saludo.txt"), "Hola")
	wantEqual(t, "having a process", pid != 0, !s.kind.Server())
	if pid != 0 {
		testbed.Eventually(t, "its processes have ended", func() bool {
			return errors.Is(syscall.Kill(-pid, 0), syscall.ESRCH)
		})
	}
}

func runsOutOfTurns(t *testing.T, s subject) {
	tr := s.trial(t, func(r model.Request) model.Reply { return s.Write(strings.Repeat("a", r.Turn()+1)+".txt", "Hola") })
	tr.MaxTurns = 2
	if _, failure := tr.fails(Limit, "max_turns"); !errors.Is(failure, ErrTurns) {
		t.Errorf("got %v", failure)
	}
	wantEqual(t, "the second turn's work", tr.dir.Read("aa.txt"), "Hola")
}

func reachesMision(t *testing.T, s subject) {
	tr := s.trial(t,
		model.Turns(s.Shell("mision status"), model.Reply{Calls: []model.Call{s.MCP("whoami", "{}")}}, model.Say("Visto.")))
	bin := testbed.NewDir(t)
	bin.Write("mision", "#!/bin/sh\necho \"$1 as $MISION_AS, token [$MISION_API_TOKEN]\"\n")
	tr.MCP, tr.Env = []string{self(t), "mcp"}, append(tr.Env, "PATH="+bin.Root+":"+os.Getenv("PATH"))
	tr.succeeds()
	wantText(t, strings.Join(tr.requests()[0].Tools, " "), "whoami")
	wantText(t, strings.Join(tr.results(), "\n"), "status as rocket, token []", "called as rocket")
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain", "--ignored"), "")
}

func usesTheShellWhenAllowed(t *testing.T, s subject) {
	// Codex does everything through a shell, in a sandbox of its own.
	for tools, allowed := range map[string]bool{
		"": s.Kind == partner.Codex, "Read,Bash": true, "Edit,Bash(git init:*)": true,
	} {
		tr := s.trial(t, model.Turns(s.Shell("git init --quiet inner"), model.Say("Hecho.")))
		tr.Tools = strings.FieldsFunc(tools, func(r rune) bool { return r == ',' })
		tr.succeeds()
		_, err := os.Stat(tr.dir.Path("inner"))
		wantEqual(t, "the command ran with the tools "+tools, err == nil, allowed)
	}
}

func runsItsChecksWhenReadOnly(t *testing.T, s subject) {
	check := s.Shell("sh test.sh")
	if s.name() == "acp-codex" { // its own sandbox is read-only, and its model is told to ask to leave it
		check = model.Use("exec_command", "cmd", "sh test.sh", "sandbox_permissions", "require_escalated",
			"justification", "It writes a cache.")
	}
	tr := s.trial(t, model.Turns(check, model.Say("Pasa.")))
	// A check writes its toolchain's cache.
	tr.dir.Write("test.sh", "mkdir -p ~/.npm && touch ~/.npm/index && echo $((6 * 7)) pruebas\n")
	tr.ReadOnly, tr.Commands = true, [][]string{{"sh", "test.sh"}}
	tr.succeeds()
	wantText(t, strings.Join(tr.results(), "\n"), "42 pruebas")
}

func isNotDoneAfter(reply model.Reply) func(*testing.T, subject) {
	return func(t *testing.T, s subject) {
		tr := s.trial(t, model.Turns(reply))
		result, err := Run(t.Context(), tr.Job)
		failure, failed := errors.AsType[*Failure](err)
		if !failed || result.Outcome != "" || failure.Cause != Failed && failure.Cause != Overflow {
			t.Fatalf("got %+v and %#v", result, err)
		}
	}
}

// These are the files and commands that the programs refuse when they are left to themselves.
func doesOrdinaryWorkInASandbox(t *testing.T, s subject) {
	files := []string{"go.mod", "package.json", ".npmrc", ".husky/pre-commit"}
	var writes model.Reply
	for _, file := range files {
		writes.Calls = append(writes.Calls, s.Write(file, "nuevo").Calls...)
	}
	command := `git rm -qf viejo.txt && mkdir -p ~/cache && echo "$(echo hecho)" > ~/cache/entry`
	if s.Kind != partner.Codex { // no setting lets it run this
		command = "rm -f nada && " + command
	}
	tr := s.trial(t, model.Turns(writes, s.Shell(command), model.Say("Hecho.")))
	tr.dir.Write(".husky/.keep", "")
	tr.dir.Write("viejo.txt", "viejo")
	tr.dir.Git("add", "viejo.txt")
	tr.confineWithAccount(s)
	tr.succeeds()
	for _, file := range files {
		wantEqual(t, file, tr.dir.Read(file), "nuevo")
	}
	wantEqual(t, "the index", tr.dir.Git("ls-files", "viejo.txt"), "")
	private := testbed.Dir{T: t, Root: tr.Sandbox.Private}
	wantEqual(t, "the cache", private.Read("home/cache/entry"), "hecho\n")
}

func isNotSilentWhileItWorks(t *testing.T, s subject) {
	// On a busy machine the limit may pass while it starts, or between steps, which is not the silence under test.
	for limit := 2 * time.Second; ; limit *= 2 {
		const words = 6
		var replying atomic.Bool
		command := fmt.Sprintf("touch running; sleep %g; rm running", (limit * 5 / 4).Seconds())
		tr := s.trial(t, func(r model.Request) model.Reply {
			if asksForATitle(r) {
				return model.Say("Una espera")
			}
			if r.Turn() == 0 {
				return s.Shell(command)
			}
			replying.Store(true)
			return model.Reply{Text: strings.Repeat("ya ", words-1) + "está.", Pace: limit / (words - 1)}
		})
		tr.Tools, tr.Silence = []string{"shell"}, limit
		_, err := Run(t.Context(), tr.Job)
		if !errors.Is(err, process.ErrSilent) {
			testbed.Must(t, err)
			return
		}
		_, gone := os.Stat(tr.dir.Path("running"))
		if limit > 30*time.Second || limit > 4*time.Second && (gone == nil || replying.Load()) {
			t.Fatalf("it was stopped at work: %v", err)
		}
	}
}
