package runner

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/runlog"
)

// gemini is driven over ACP. Headless, it refuses to write files such as go.mod, and hides its progress.
func gemini() commandLine {
	return commandLine{
		pkg: "@google/gemini-cli", login: `run "gemini" once to log in, or export GEMINI_API_KEY`,
		variables: []string{
			"GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_CLI_HOME", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL",
			"GOOGLE_VERTEX_BASE_URL", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION",
		},
		prepare: prepareGemini, drive: newACPClient,
	}
}

func prepareGemini(l *launch) error {
	policy, err := l.file("policy.toml", geminiPolicy(l.grant()))
	if err != nil {
		return err
	}
	l.add("--acp", "--policy="+policy)
	l.env = append(l.env, geminiVariables(l)...)
	if l.Sandbox != nil {
		l.env = append(l.env, "GEMINI_SANDBOX=false")
	}
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if l.System == "" {
		return nil
	}
	system, err := l.file("system.md", l.System)
	l.env = append(l.env, "GEMINI_SYSTEM_MD="+system)
	return err
}

// geminiPolicy takes away the tools that the job lacks. Mision is asked about the use of the others.
func geminiPolicy(g grant) string {
	tools := map[ability][]string{
		canRead: {"read_file", "read_many_files"}, canList: {"list_directory", "glob"}, canSearch: {"grep_search"},
		canEdit: {"replace"}, canWrite: {"write_file"}, canWeb: {"web_fetch", "google_web_search"},
	}
	denied := []string{"enter_plan_mode"}
	for a, names := range tools {
		if !g.has(a) {
			denied = append(denied, names...)
		}
	}
	slices.Sort(denied)
	return fmt.Sprintf("[[rule]]\ntoolName = %s\ndecision = \"deny\"\npriority = 100\n", encode(denied))
}

// geminiVariables trust the folder, without which it starts no MCP server, and send its telemetry to a file.
func geminiVariables(l *launch) []string {
	return []string{
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_TELEMETRY_ENABLED=true", "GEMINI_TELEMETRY_TARGET=local",
		"GEMINI_TELEMETRY_LOG_PROMPTS=false", "GEMINI_TELEMETRY_OUTFILE=" + filepath.Join(l.reportsDir(), geminiTelemetry),
	}
}

const geminiTelemetry = "gemini-telemetry.json"

// A geminiRecord is an entry of its telemetry.
type geminiRecord struct {
	Event         string `json:"event.name"`
	Model, Role   string
	Error         string
	Input         int64    `json:"input_token_count"`
	Output        int64    `json:"output_token_count"`
	Cached        int64    `json:"cached_content_token_count"`
	Total         int64    `json:"total_token_count"`
	FinishReasons []string `json:"finish_reasons"`
}

// readGeminiTelemetry learns what gemini leaves out of ACP: the tokens of its subagents and its routing, that a
// reply was cut or blocked, and when a quota resets.
func readGeminiTelemetry(s *session, l *launch) {
	var usage Usage
	var last geminiRecord
	for _, record := range geminiRecords(l.reportsDir()) {
		// Thinking is paid as output, but is only in the total.
		usage.Add(Usage{
			TokensIn: record.Input, TokensCached: record.Cached, TokensOut: max(record.Output, record.Total-record.Input),
		})
		if record.Role == "main" {
			last = record
		}
	}
	if usage.TokensIn >= s.Usage.TokensIn {
		usage.Known = s.finished || s.failure != nil
		s.Usage = usage
	}
	switch {
	case last.Error != "" && s.failure != nil:
		s.noteReset(last.Error)
	case !s.finished:
	case len(last.FinishReasons) == 0 || !s.Usage.Known:
		s.job.note(runlog.WarningMark, "its telemetry is missing, so mision cannot tell whether its reply was cut")
	default:
		s.Model = last.Model
		s.endReply(last.FinishReasons[len(last.FinishReasons)-1])
	}
}

// geminiRecords are those of requests to the model, as far as the file can be read.
func geminiRecords(dir string) (records []geminiRecord) {
	file, err := sandbox.OpenLeftFile(dir, geminiTelemetry)
	if err != nil {
		return nil
	}
	defer file.Close()
	for entries := json.NewDecoder(file); ; {
		var raw json.RawMessage
		if entries.Decode(&raw) != nil {
			return records
		}
		var entry struct{ Attributes geminiRecord }
		_ = json.Unmarshal(raw, &entry) // a field of another shape is left empty
		if record := entry.Attributes; record.Event == "gemini_cli.api_response" || record.Event == "gemini_cli.api_error" {
			records = append(records, record)
		}
	}
}

// geminiRetry matches the thought by which it tells of a request that failed.
var geminiRetry = document.Pattern(`^\[Retry \d+/\d+\] `)
