//go:build unix

package runner

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
)

func shellTrial(t *testing.T, script string) *trial {
	t.Helper()
	return newTrial(t, partner.Partner{Kind: partner.Command, Command: []string{"sh", "-c", script}})
}

func TestLastLine(t *testing.T) {
	for text, want := range map[string]Result{
		"Hecho.\n": {Text: "Hecho.", Outcome: Done},
		"Hecho.\r\n{\"tokens_in\":1200,\"tokens_out\":300,\"cost_usd\":0.5}\r\n": {
			Text: "Hecho.", Outcome: Done, Usage: Usage{1200, 300, 0, 0.5, true},
		},
		`{"tokens_in":0,"tokens_out":0}`:                         {Outcome: Done, Usage: Usage{Known: true}},
		"No.\n{\"outcome\":\"rejected\"}":                        {Text: "No.", Outcome: Rejected},
		"No.\n```json\n{\n  \"outcome\": \"Rejected\"\n}\n```\n": {Text: "No.", Outcome: Rejected},
		"No.\n`{\"outcome\":\"rechazado\"}`":                     {Text: "No.", Outcome: Rejected},
		"No. **{\"outcome\":\"blocked\"}**":                      {Text: "No.", Outcome: Blocked},
		"```\nlog\n{\"outcome\":\"blocked\"}\n```":               {Text: "```\nlog\n```", Outcome: Blocked},
		"```\nlog\n```\n{\"outcome\":\"blocked\"}":               {Text: "```\nlog\n```", Outcome: Blocked},
		`{"outcome":"blocked","reason":"Falta {la} clave."}`: {
			Text: "Falta {la} clave.", Outcome: Blocked,
		},
		"No.\n  {\"outcome\":\"rejected\",\"detail\":{\"a\":1}}": {
			Text: "No.\n{\"detail\":{\"a\":1}}", Outcome: Rejected,
		},
		"{\"outcome\":\"blocked\"}\nPero al final, sí.": {
			Text: "{\"outcome\":\"blocked\"}\nPero al final, sí.", Outcome: Done,
		},
		`{"steps":[{"outcome":"blocked"}]}`: {
			Text: `{"steps":[{"outcome":"blocked"}]}`, Outcome: Done,
		},
		"func main() {\n}": {Text: "func main() {\n}", Outcome: Done},
	} {
		got, err := conclude(text)
		testbed.Must(t, err)
		wantEqual(t, strconv.Quote(text), got, want)
	}
	for _, text := range []string{
		`{"outcome":"failed"}`, `{"outcome":"blocked",}`,
		`{'outcome': 'rejected'}`, `{"tokens_in":-1}`, `{"tokens_in":"12"}`, `{"tokens_out":9000000000000000000}`,
	} {
		if got, err := conclude("Hecho.\n" + text); err == nil {
			t.Errorf("%s passed for %+v", text, got)
		}
	}
}

func TestNoEndingThatIsNotUnderstoodPassesForDone(t *testing.T) {
	for _, ending := range []string{
		`{"status":"failed"}`, `{"status":"partial","tokens_in":5}`, `{"success":false}`, `{"outcome":null}`,
		`{"outcome":false}`, `{"outcome":"blo`, `{"reason":"x","outcome":"blocked",}`, `{"outcome":"done","status":"error"}`,
		"Status: failed to build", "**Verdict:** needs work", `{"cost_usd":1e999}`, `{"cost_usd":-1}`,
	} {
		if got, err := conclude("Texto.\n" + ending); err == nil {
			t.Errorf("%s passed for %+v", ending, got)
		}
	}
	for ending, want := range map[string]Outcome{
		"{\"outcome\":\"blocked\"}\n{\"tokens_in\":5}": Blocked,
		`{"verdict":"changes_requested"}`:              Rejected,
		"Veredicto: rechazado":                         Rejected,
		"Status: error handling added":                 Done,
		`{"status":200}`:                               Done,
		"```go\nif ok { outcome := 1 }\n```":           Done,
	} {
		got, err := conclude("Texto.\n" + ending)
		testbed.Must(t, err)
		wantEqual(t, ending, got.Outcome, want)
	}
}

func TestEnvironmentIsMinimal(t *testing.T) {
	tr := shellTrial(t, "env")
	for _, name := range []string{
		"MISION_GITEA_TOKEN", "AWS_SECRET_ACCESS_KEY", "ANTHROPIC_API_KEY", "SSH_AUTH_SOCK", "GIT_DIR",
		"HTTPS_PROXY", "LC_TIME",
	} {
		t.Setenv(name, "value-of-"+name)
	}
	tr.Partner.Env = []string{"HTTPS_PROXY", "MISION_GITEA_TOKEN"}
	text := tr.succeeds().Text
	wantText(t, text, "value-of-HTTPS_PROXY", "value-of-LC_TIME", "MISION_AS=rocket",
		"PATH="+os.Getenv("PATH"), "PWD="+tr.Dir)
	wantEqual(t, "the variables passed on, of\n"+text, strings.Count(text, "value-of-"), 2)
}

func TestProgramIsFoundFromTheWorkspace(t *testing.T) {
	tr := newTrial(t, partner.Partner{Kind: partner.Command, Command: []string{"./agent.sh"}})
	tr.dir.Write("agent.sh", "#!/bin/sh\necho the copy that an agent can edit\n")
	result, _ := tr.fails(Missing, `"./agent.sh" does not exist`, "partners/socio/partner.yaml")
	wantEqual(t, "the usage", result.Usage, Usage{Known: true})

	workspace := testbed.Dir{T: t, Root: tr.Root}
	workspace.Write("agent.sh", "#!/bin/sh\ncat\n")
	testbed.Must(t, Probe(t.Context(), tr.Partner, tr.Root))
	result = tr.succeeds()
	wantEqual(t, "the text", result.Text, tr.System+"\n\n"+tr.Prompt)
	wantEqual(t, "usage that was not reported is known", result.Usage.Known, false)

	testbed.Must(t, os.Chmod(workspace.Path("agent.sh"), 0o644))
	_ = wantFailure(t, Installed(tr.Partner, tr.Root), Missing, "chmod +x")

	workspace.Write("broken.sh", "#!/no/such/shell\n")
	tr.Partner.Command = []string{"./broken.sh"}
	_, _ = tr.fails(Missing, "cannot be started")

	t.Setenv("PATH", t.TempDir())
	_ = wantFailure(t, Installed(&partner.Partner{Name: "codex", Kind: partner.Codex}, tr.Root), Missing, "not on PATH",
		"npm install -g @openai/codex")
	testbed.Must(t, Probe(t.Context(), &partner.Partner{Kind: partner.Human}, tr.Root))
}

func TestFailedCommandKeepsItsUsage(t *testing.T) {
	result, _ := shellTrial(t, `echo '{"tokens_in":7,"tokens_out":3}'; echo no disk >&2; exit 3`).fails(Failed,
		"exit status 3", "no disk")
	wantEqual(t, "the usage", result.Usage, Usage{7, 3, 0, 0, true})
}

func TestLimits(t *testing.T) {
	for limit, script := range map[error]string{
		process.ErrOutput: "yes", process.ErrTimeout: "trap '' TERM; while echo working; do sleep 0.02; done",
	} {
		tr := shellTrial(t, script)
		tr.MaxOutput = 10_000
		if errors.Is(limit, process.ErrTimeout) {
			tr.Timeout = 100 * time.Millisecond
		}
		if _, failure := tr.fails(Limit); !errors.Is(failure, limit) || tr.log.Len() > tr.MaxOutput {
			t.Errorf("got %v and %d bytes, want %v", failure, tr.log.Len(), limit)
		}
	}
}

func TestPromptPastTheContextIsRefused(t *testing.T) {
	tr := shellTrial(t, "touch started")
	tr.Partner.ContextTokens, tr.Prompt = 2048, strings.Repeat("palabra ", 2048)
	_, _ = tr.fails(Overflow, "has 2048", "context_tokens")
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain"), "")
}

func TestKilledRunLeavesNoTemporaryFiles(t *testing.T) {
	tr := shellTrial(t, "mkdir src; touch src/main.go.tmp.4121.1798189779 a.tmp.9f3c01ab page.tmp.html; kill -KILL $$")
	tr.dir.Write("old.tmp.1", "")
	testbed.Must(t, os.Chtimes(tr.dir.Path("old.tmp.1"), time.Time{}, time.Now().Add(-time.Minute)))
	_, _ = tr.fails(Failed, "killed")
	wantEqual(t, "the files", tr.dir.Git("status", "--porcelain"), "?? old.tmp.1\n?? page.tmp.html")
}

func TestCommandLineThatSaysNothingHasFailed(t *testing.T) {
	for _, kind := range []partner.Kind{partner.Claude, partner.Codex, partner.OpenCode} {
		result, _ := newTrial(t, partner.Partner{Kind: kind, Command: []string{"true"}}).fails(Failed, "without a result")
		wantEqual(t, "the usage is known", result.Usage.Known, false)
	}
}

func TestAnACPAgentThatNeverGetsTheTaskHasSpentNothing(t *testing.T) {
	answers := func(member string) string {
		return `read -r request; id=${request#*\"id\":}
echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',` + member + `}'; cat`
	}
	scripts := map[string]string{
		"without a result": "true",
		"no native binary": answers(`"error":{"code":-32603,"message":"no native binary"}`),
		"speaks version 9": answers(`"result":{"protocolVersion":9}`),
	}
	for _, kind := range []partner.Kind{partner.ACP, partner.Gemini} {
		for said, script := range scripts {
			tr := newTrial(t, partner.Partner{Kind: kind, Command: []string{"sh", "-c", script, "agent"}})
			result, _ := tr.fails(Missing, "could not start", said)
			wantEqual(t, "the usage", result.Usage, Usage{Known: true})
		}
	}
}
