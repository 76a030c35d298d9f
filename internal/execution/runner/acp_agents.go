package runner

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// anyACP is the kind acp: any program that speaks the Agent Client Protocol.
func anyACP() commandLine {
	return commandLine{
		login:   `log in with the agent's own program, or add the variable of its key to "env" in its partner.yaml`,
		prepare: prepareACP, drive: newACPClient,
	}
}

func prepareACP(l *launch) error {
	l.putSystemInPrompt() // the protocol has no settled place for it
	// An agent says who it is only once it runs, so each gets the variables of all. They make it ask for permission,
	// and tell what the protocol leaves out.
	l.env = slices.Concat(l.env, geminiVariables(l), opencodeACPVariables, claudeAdapterVariables, codexAdapterVariables)
	return nil
}

var (
	// Claude's adapter does not tell of its retries, and would hide mision's tools behind a search.
	claudeAdapterVariables = []string{
		claudeNoAttachments, "CLAUDE_CODE_MAX_RETRIES=3", "ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1",
	}
	// A login shell would replace the job's PATH.
	codexAdapterVariables = []string{`CODEX_CONFIG={"allow_login_shell":false}`}
)

// An acpAgent is what mision knows of one agent beyond the protocol. The zero value serves for any other.
type acpAgent struct {
	// countsEveryRequest is set if the usage that it reports is known to be that of the whole prompt.
	countsEveryRequest bool
	// transcript is that of the program behind an adapter.
	transcript *transcriptFormat
	// complaint reads a line of stderr, and finish whatever it left for after its end.
	complaint func(*session, string) (keep bool)
	finish    func(context.Context, *acpClient)
	// beforeAnswer runs before each answer to a request for permission.
	beforeAnswer func(context.Context, *acp.Connection, Job)
}

// acpAgents are by the name that each gives itself.
func acpAgents() map[string]acpAgent {
	return map[string]acpAgent{
		"gemini-cli": {
			finish: func(_ context.Context, c *acpClient) { readGeminiTelemetry(c.session, c.launch) },
		},
		"OpenCode": {
			complaint: opencodeLogsOnly, finish: readOpenCodeSession, beforeAnswer: refreshOpenCodeConnection,
		},
		"@agentclientprotocol/claude-agent-acp": {countsEveryRequest: true, transcript: claudeTranscript},
		"@agentclientprotocol/codex-acp":        {countsEveryRequest: true, transcript: codexTranscript},
	}
}

// wantsTypedFailures asks for JetBrains' extension of the protocol. Without it, codex's adapter gives an error or a cut
// reply as an ordinary answer.
var wantsTypedFailures = acp.Meta{
	"jetbrains": json.RawMessage(`{"air":{"version":1,"capabilities":["sessionFailure"]}}`),
}

// A typedFailure is an error in that extension. Its severity is "warning" while the agent retries.
type typedFailure struct{ Severity, Title, Details string }

func (f typedFailure) String() string { return strings.TrimSpace(f.Title + " " + f.Details) }

// typedFailureIn returns the zero value if there is none.
func typedFailureIn(meta acp.Meta) typedFailure {
	var extension struct {
		Air struct{ SessionFailure typedFailure }
	}
	_ = json.Unmarshal(meta["jetbrains"], &extension) // most messages lack it
	return extension.Air.SessionFailure
}
