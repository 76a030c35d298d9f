package localrun

import (
	"cmp"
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

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// probeTimeout leaves time for a launcher such as npx to download its program.
const probeTimeout = time.Minute

// ProbeACP starts an ACP agent as for a question, in its sandbox and in a copy of the base, and refuses unless it
// answers the protocol's first request. It opens no session, so nothing is spent. A partner of another kind passes.
func ProbeACP(ctx context.Context, s *state.View, p *partner.Partner) error {
	if p.Kind != partner.ACP {
		return nil
	}
	box, err := sandboxFor(ctx, s, s.SandboxMode(p), func(string, string) {}) // a run gives the warning
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "mision-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	dir := filepath.Join(temp, "empty")
	if folder, err := checkOutCode(ctx, &runs.Consultation{View: s}, "", box); err == nil {
		defer folder.Release()
		dir, box = folder.Dir, folder.Sandbox()
	} else if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if box != nil {
		box.Dir, box.ReadOnly, box.Partner = dir, true, p
		box.Private = cmp.Or(box.Private, filepath.Join(temp, "sandbox"))
		box.Sessions = filepath.Join(temp, "sessions")
	}
	err = initializeACP(ctx, process.Command{
		Argv: argvOf(p, s.Workspace.Root), Dir: dir, Env: runner.Environment(p, dir), Sandbox: box,
		Timeout: probeTimeout, MaxOutput: runner.DefaultMaxOutput,
	})
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return mission.Refuse(i18n.Textf(`correct its "command", which "mision partner info %s" shows`, p.Name),
		"%s cannot work: %s", p.Name, i18n.Of(err))
}

// argvOf returns a partner's command line, with a path to its program that holds in any folder.
func argvOf(p *partner.Partner, root string) []string {
	argv := slices.Concat(p.Command, p.Args)
	name := filepath.FromSlash(argv[0])
	if rest, inHome := strings.CutPrefix(argv[0], "~/"); inHome {
		home, _ := os.UserHomeDir() // with none, the program is not found
		argv[0] = filepath.Join(home, rest)
	} else if filepath.Base(name) != name && !filepath.IsAbs(name) {
		argv[0] = filepath.Join(root, name)
	}
	return argv
}

// initializeACP sends a program the request "initialize", and stops it at its response.
func initializeACP(ctx context.Context, program process.Command) error {
	errAnswered := errors.New("it has answered")
	var response struct {
		Result *struct{ ProtocolVersion int }
		Error  *struct{ Message string }
	}
	program.Converse = func(ctx context.Context, stdin io.Writer) {
		const request = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"protocolVersion":%d,"clientCapabilities":{}}}` + "\n"
		_, _ = fmt.Fprintf(stdin, request, acp.AgentMethodInitialize, acp.ProtocolVersionNumber) // how it ended says more
		<-ctx.Done()
	}
	program.Watch = func(line []byte, stderr bool) (keep bool, err error) {
		if !stderr && json.Unmarshal(line, &response) == nil && (response.Result != nil || response.Error != nil) {
			return true, errAnswered
		}
		return true, nil
	}
	output, err := program.Run(ctx)
	switch {
	case response.Error != nil:
		return errors.New(response.Error.Message)
	case response.Result == nil:
		ending := output.Tail(300)
		if err != nil {
			ending += " (" + err.Error() + ")"
		}
		return i18n.Errorf("it gave no answer in the Agent Client Protocol: %s", document.OneLine(strings.TrimSpace(ending)))
	case response.Result.ProtocolVersion != acp.ProtocolVersionNumber:
		return i18n.Errorf("it speaks version %d of the Agent Client Protocol, and mision speaks version %d",
			response.Result.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	return nil
}
