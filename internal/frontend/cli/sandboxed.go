package cli

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/execution/relay"
	"control-mision/internal/execution/sandbox"
)

// relayedCommands are those that an agent in a sandbox can have carried out. None takes a path as an argument.
var relayedCommands = []string{
	// These only read, or run the checks in a sandbox of their own.
	"agent experts", "agent info", "agent list", "agent prompt", "agent status", "audit", "check", "diff", "doc", "doctor",
	"list", "log", "metrics", "msg inbox", "partner active", "partner info", "partner list", "partner status",
	"plan show", "ready", "report", "run logs", "search", "show", "skill info", "skill list", "status", "why",
	// The core judges each step of these, and refuses those that are not a running agent's to take.
	"approve", "ask", "block", "cancel", "decide", "mcp", "msg reply", "msg send", "new", "plan apply", "plan delegate",
	"set", "task add", "task block", "task done", "task fail", "task next", "comment",
}

// refusedAs has the core's own words for some commands that never reach it from a sandbox.
var refusedAs = map[string]i18n.Text{
	"trust": "trust a change", "token": "have the token", "dashboard": "have the token", "worker": "be a worker",
}

// commandName is a command's path without the program's name, such as "task add".
func commandName(cmd *cobra.Command) string {
	_, name, _ := strings.Cut(cmd.CommandPath(), " ")
	return name
}

// inSandbox reports whether this process is in a run's sandbox, where the workspace is out of reach.
func inSandbox() bool {
	_, err := os.Lstat(sandbox.SocketPath)
	return err == nil
}

// forward has the process that looks after the run carry out the command line.
func (a *App) forward(cmd *cobra.Command) error {
	stdin, err := a.inputOf(cmd)
	if err != nil {
		return err
	}
	call := relay.Call{Args: a.args, Stdin: stdin, Stdout: a.Stdout, Stderr: a.Stderr}
	code, err := call.Run(cmd.Context(), sandbox.SocketPath)
	if err != nil {
		return cmp.Or[error](cmd.Context().Err(), &fault.External{
			Message: i18n.Textf("the run's socket does not answer: %v", err), Hint: "the run may have been stopped",
		})
	}
	return exitError(code)
}

// inputOf returns what a forwarded command reads, or nil. A file is read here, since the other side opens no path
// that comes from a sandbox.
func (a *App) inputOf(cmd *cobra.Command) (io.Reader, error) {
	switch commandName(cmd) {
	case "mcp":
		return a.Stdin, nil
	case "plan apply":
		data, err := readPlan(a, cmd.Flag("file").Value.String())
		return bytes.NewReader(data), err
	default:
		return nil, nil
	}
}

// admitRelayed refuses a command line from a sandbox, unless it is one that touches no path of the client's choosing.
func (a *App) admitRelayed(cmd *cobra.Command) error {
	a.dir = "." // a run has one workspace, whatever -C says
	name := commandName(cmd)
	var refused i18n.Text
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && reachesOutside(flag) && name != "plan apply" {
			refused = i18n.Textf("use --%s from its sandbox", flag.Name)
		}
	})
	if !slices.Contains(relayedCommands, name) {
		refused = cmp.Or(refusedAs[name],
			"do that: it may read, send messages, add subtasks, propose missions and block its own subtask")
	}
	if refused == "" {
		return nil
	}
	return a.caller().NotInRun(refused)
}

// reachesOutside reports whether a flag names a path, by the placeholder in its help, or opens an editor.
func reachesOutside(flag *pflag.Flag) bool {
	placeholder, _ := pflag.UnquoteUsage(flag)
	return flag.Name == "edit" || strings.HasPrefix(placeholder, "FILE") || placeholder == "DIR" || placeholder == "PATH"
}
