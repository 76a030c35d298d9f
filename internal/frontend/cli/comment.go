package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
)

func commentCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "comment ID|TASK TEXT",
		Short:             "Leave a remark that asks nobody for an answer",
		Long:              `It is a commit of its own, and "mision show" prints it. It is never unread, and starts or stops no work.`,
		Example:           `  mision comment proyecto-001/idea "The client has seen the draft"`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitSent(command.Do(ctx, c, command.Request{
				Verb: command.DoSend, Caller: a.caller(), Target: args[0],
				Message: message.Message{Kind: message.Comment, Body: strings.Join(args[1:], " ")},
			}))
		}),
	}
}
