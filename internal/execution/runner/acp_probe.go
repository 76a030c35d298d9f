package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/coder/acp-go-sdk"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// InitializeACP starts a job's ACP agent, sends it the request "initialize", and stops it at its response.
func InitializeACP(ctx context.Context, job Job) error {
	argv, err := program(job.Partner, job.Root)
	if err != nil {
		return err
	}
	command := job.process(append(argv, job.Partner.Args...), environment(job), "")
	errAnswered := errors.New("it has answered")
	var response struct {
		Result *struct{ ProtocolVersion acp.ProtocolVersion }
		Error  *struct{ Message string }
	}
	command.Converse = func(ctx context.Context, stdin io.Writer) {
		const request = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"protocolVersion":%d,"clientCapabilities":{}}}` + "\n"
		_, _ = fmt.Fprintf(stdin, request, acp.AgentMethodInitialize, acp.ProtocolVersionNumber) // how it ended says more
		<-ctx.Done()
	}
	command.Watch = func(line []byte, stderr bool) (keep bool, err error) {
		if !stderr && json.Unmarshal(line, &response) == nil && (response.Result != nil || response.Error != nil) {
			return true, errAnswered
		}
		return true, nil
	}
	output, err := command.Run(ctx)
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
		return i18n.Errorf("%s", otherACPVersion(response.Result.ProtocolVersion))
	}
	return nil
}

func otherACPVersion(version acp.ProtocolVersion) i18n.Text {
	return i18n.Textf("it speaks version %d of the Agent Client Protocol, and mision speaks version %d",
		version, acp.ProtocolVersionNumber)
}
