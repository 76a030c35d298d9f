package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"control-mision/internal/execution/sandbox"
)

// Claude and codex report the usage of the whole conversation, and only when a job ends well. So a job's own part is
// counted from the totals in the program's transcript, which also has those of a job that was stopped.

// A transcriptFormat says where a program keeps a conversation, and how it notes the totals there.
type transcriptFormat struct {
	// variable moves the program's folder, which is otherwise dir, in the home folder.
	variable, dir string
	// prefix is a pattern, for the start of the file's path in that folder. The id and ".jsonl" follow it.
	prefix string
	// totals reads a line that has the mark.
	mark   string
	totals func(line []byte) (totals Usage, ok bool)
}

var claudeTranscript = &transcriptFormat{
	variable: "CLAUDE_CONFIG_DIR", dir: ".claude", prefix: "projects/*/", mark: `"cost-state"`,
	totals: func(line []byte) (Usage, bool) {
		var entry struct {
			Type         string
			TotalCostUSD float64
			ModelUsage   claudeModelUsage
		}
		err := json.Unmarshal(line, &entry)
		return entry.ModelUsage.sum(entry.TotalCostUSD), err == nil && entry.Type == "cost-state"
	},
}

var codexTranscript = &transcriptFormat{
	variable: "CODEX_HOME", dir: ".codex", prefix: "sessions/*/*/*/rollout-*-", mark: `"token_count"`,
	totals: func(line []byte) (Usage, bool) {
		var entry struct {
			Payload struct {
				Info struct {
					Totals codexUsage `json:"total_token_usage"`
				}
			}
		}
		err := json.Unmarshal(line, &entry)
		totals := entry.Payload.Info.Totals
		return totals.usage(), err == nil && totals.Input > 0
	},
}

// find returns the program's folder, and in it the file of the job's conversation, or "".
func (f *transcriptFormat) find(l *launch) (dir, name string) {
	if f == nil || l.resumes() == "" {
		return "", ""
	}
	dir = cmp.Or(l.variable(f.variable), filepath.Join(l.variable("HOME"), f.dir))
	if l.Sandbox != nil {
		dir = l.Sandbox.SessionsDir()
	}
	found, _ := fs.Glob(os.DirFS(dir), f.prefix+l.resumes()+".jsonl") // the pattern is valid
	if len(found) == 0 {
		return "", ""
	}
	return dir, found[0]
}

// readTotals returns the last totals in the transcript of the job's conversation, and whether there is a transcript.
func (f *transcriptFormat) readTotals(l *launch) (totals Usage, found bool) {
	file, err := sandbox.OpenLeftFile(f.find(l))
	if err != nil {
		return totals, false
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, DefaultMaxOutput)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), []byte(f.mark)) {
			continue
		}
		if latest, ok := f.totals(lines.Bytes()); ok {
			totals = latest
		}
	}
	return totals, lines.Err() == nil
}

// begin takes the totals that the program will count on from. Without a transcript, they are those that it last reported.
func (f *transcriptFormat) begin(l *launch) {
	if totals, found := f.readTotals(l); found {
		l.Conversation.Totals = totals
	}
}

// end notes where the transcript is, if that is in the user's own folder, so that it is removed with the conversation.
func (f *transcriptFormat) end(l *launch) {
	if dir, name := f.find(l); name != "" && l.Sandbox == nil {
		l.Conversation.Transcript = filepath.Join(dir, name)
	}
}
