package runner

import (
	"encoding/json"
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
	// An agent says who it is only once it runs, so each gets the variables of all.
	for _, agent := range acpAgents() {
		if agent.variables != nil {
			l.env = append(l.env, agent.variables(l)...)
		}
	}
	return nil
}

// An acpAgent is what mision knows of one agent beyond the protocol. The zero value serves for any other.
type acpAgent struct {
	// countsEveryRequest is set if the usage that it reports is known to be that of the whole prompt.
	countsEveryRequest bool
	// variables make it ask for permission, and tell what the protocol leaves out.
	variables func(*launch) []string
	// complaint reads a line of stderr, and finish whatever it left for after its end.
	complaint func(*session, string) (keep bool)
	finish    func(*session, *launch)
}

// acpAgents are by the name that each gives itself.
func acpAgents() map[string]acpAgent {
	return map[string]acpAgent{
		"gemini-cli": {variables: geminiVariables, finish: readGeminiTelemetry},
		"OpenCode": {complaint: opencodeComplaint, variables: func(*launch) []string {
			return []string{
				`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`,
				"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR", "OPENCODE_DISABLE_AUTOUPDATE=1",
			}
		}},
		"@agentclientprotocol/claude-agent-acp": {
			countsEveryRequest: true,
			// It does not tell of its retries, would spend a request on a title, and would hide mision's tools behind a search.
			variables: func(*launch) []string {
				return []string{
					claudeNoAttachments, "CLAUDE_CODE_MAX_RETRIES=3", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1",
					"ENABLE_TOOL_SEARCH=false",
				}
			},
		},
		"@agentclientprotocol/codex-acp": {
			countsEveryRequest: true,
			// A login shell would replace the job's PATH.
			variables: func(*launch) []string { return []string{`CODEX_CONFIG={"allow_login_shell":false}`} },
		},
	}
}

// wantsTypedFailures asks for JetBrains' extension of the protocol. Without it, codex's adapter gives an error or a cut
// reply as an ordinary answer.
var wantsTypedFailures = acp.Meta{"jetbrains": json.RawMessage(`{"air":{"version":1,"capabilities":["sessionFailure"]}}`)}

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
