package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"control-mision/internal/execution/process"
)

// opencodeACPVariables make it ask before it acts, and print the errors of its model's server.
var opencodeACPVariables = []string{
	`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`,
	"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR", "OPENCODE_DISABLE_AUTOUPDATE=1",
}

// refreshOpenCodeConnection keeps the answer to a request for permission from being lost. opencode passes the answer to
// its own HTTP server, which closes a connection after six idle seconds. If that happens to the one that carries the
// answer, as it can on a busy machine, opencode drops the error and waits for ever. Any other request renews the
// connection first.
func refreshOpenCodeConnection(ctx context.Context, conn *acp.Connection, job Job) {
	// It has done its job even if it fails.
	_ = conn.SendRequestNoResult(ctx, acp.AgentMethodSessionList, acp.ListSessionsRequest{Cwd: &job.Dir})
}

// readOpenCodeSession takes the usage, and how the last reply ended, from opencode's own record of the session.
// Over ACP it gives a cut reply as a whole one, and only the tokens of its last request.
func readOpenCodeSession(ctx context.Context, c *acpClient) {
	if !c.finished {
		return
	}
	steps, err := exportOpenCodeSteps(ctx, c)
	if err != nil {
		c.failure = fmt.Errorf(`"opencode export" does not show whether its reply was whole (%w); use "kind: opencode"`, err)
		return
	}
	c.Usage = Usage{Known: true}
	for _, step := range steps {
		c.Usage.Add(step.usage())
	}
	c.endReply(steps[len(steps)-1].Reason)
}

const (
	exportTimeout   = 2 * time.Minute
	maxExportOutput = 256 << 20
)

// exportOpenCodeSteps runs the partner's command with "export" in place of "acp". It returns at least one step.
func exportOpenCodeSteps(ctx context.Context, c *acpClient) ([]opencodeStep, error) {
	argv := c.launch.argv()
	subcommand := slices.Index(argv, "acp")
	if subcommand < 0 {
		return nil, errors.New(`its command lacks the word "acp"`)
	}
	// It exits before a pipe has taken all of a long session, so it writes to a file.
	file, err := os.Create(filepath.Join(c.job.Scratch, "session.json"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = process.Command{
		Argv: append(argv[:subcommand], "export", c.id), StdoutFile: file,
		Dir: c.job.Dir, Env: c.launch.env, Sandbox: c.job.Sandbox, Timeout: exportTimeout, MaxOutput: maxExportOutput,
	}.Run(ctx)
	if err != nil {
		return nil, err
	}
	var exported struct {
		Messages []struct {
			Info  struct{ Time struct{ Created int64 } }
			Parts []struct {
				opencodeStep
				Type string
			}
		}
	}
	if err := json.NewDecoder(io.NewSectionReader(file, 0, maxExportOutput)).Decode(&exported); err != nil {
		return nil, err
	}
	var steps []opencodeStep
	for _, message := range exported.Messages {
		if message.Info.Time.Created < c.started.UnixMilli() { // it is an earlier job's
			continue
		}
		for _, part := range message.Parts {
			if part.Type == "step-finish" {
				steps = append(steps, part.opencodeStep)
			}
		}
	}
	if len(steps) == 0 {
		return nil, errors.New("it has no reply")
	}
	return steps, nil
}

// opencodeLogsOnly leaves out of the log what it prints after each edit, when mision declines to write the file a
// second time.
func opencodeLogsOnly(s *session, line string) (keep bool) {
	return !strings.HasPrefix(line, "timestamp=") || opencodeComplaint(s, line)
}
