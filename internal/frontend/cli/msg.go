package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/consult"
)

func msgCommand(a *App) *cobra.Command {
	return group("msg", "Send, read and answer messages", msgSend(a), msgInbox(a), msgReply(a))
}

func (a *App) emitSent(result *command.Result, err error) error {
	if err != nil {
		return err
	}
	a.err.Diagnostics(result.Warnings)
	return emit(a, result.Message, func(sent *state.Message) {
		a.render.Commits(result.Commits)
		a.out.Line(string(sent.ID))
	})
}

func aboutFlag(a *App, cmd *cobra.Command, about *string) {
	cmd.Flags().StringVar(about, "mission", "", "the mission `ID`, or the subtask ID/SUB, that it is about")
	a.completeFlag(cmd, "mission", missionOrTaskIDs)
}

func msgSend(a *App) *cobra.Command {
	var m message.Message
	var about string
	cmd := &cobra.Command{
		Use:   "send [TEXT]",
		Short: "Send a question, a report or an order",
		Long: "A message of type informe needs estado, bloqueo and solicitud, and one of type orden needs contexto and expectativa.\n" +
			`Give them as flags, or as lines of the text such as "contexto: …".`,
		Example: "  mision msg send --to bulma --mission proyecto-001 \"Sessions or tokens?\"\n" +
			"  mision msg send --type informe --state \"Half done\" --blocker ninguno --request \"One more day\"",
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) (err error) {
			m.To, err = a.resolveName(ctx, c, m.To)
			if err != nil {
				return err
			}
			m.Body = strings.Join(args, " ")
			return a.emitSent(
				command.Do(ctx, c, command.Request{Verb: command.DoSend, Caller: a.caller(), Target: about, Message: m}),
			)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(
		&m.To,
		"to",
		"",
		"the `NAME` of an agent or a person; for the type informe, the coordinator by default",
	)
	flags.StringVar((*string)(&m.Kind), "type", "",
		"its `TYPE`: consulta (the default), respuesta, informe, orden or comentario")
	flags.StringVar(&m.State, "state", "", "for informe: where the work stands, as `TEXT`")
	flags.StringVar(&m.Block, "blocker", "", "for informe: what stops it, as `TEXT`")
	flags.StringVar(&m.Request, "request", "", "for informe: what is needed, as `TEXT`")
	flags.StringVar(&m.Context, "context", "", "for orden: what the agent must know, as `TEXT`")
	flags.StringVar(&m.Expectation, "expectation", "", "for orden: what must come back, as `TEXT`")
	aboutFlag(a, cmd, &about)
	a.completeFlag(cmd, "to", members)
	a.completeFlag(cmd, "type", fixed(message.Kinds.Names()...))
	return cmd
}

func msgInbox(a *App) *cobra.Command {
	var filter state.MailFilter
	cmd := &cobra.Command{
		Use:     "inbox",
		Short:   "List someone's messages, oldest first",
		Long:    "A message is unread until it is answered, or the work that it is about moves on. Reading commits nothing.",
		Example: "  mision msg inbox --agent rocket --unread",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			filter.To = cmp.Or(filter.To, a.as)
			inbox, err := c.Inbox(ctx, filter)
			if err != nil {
				return err
			}
			return emit(a, inbox, func(inbox []state.Message) {
				for _, m := range inbox {
					a.render.Message(m)
				}
				if len(inbox) == 0 {
					a.err.Line("No messages.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&filter.To, "agent", "", "the inbox of `NAME`, instead of your own")
	cmd.Flags().StringVar(&filter.Mission, "mission", "", "only those of the mission `ID`")
	cmd.Flags().BoolVar(&filter.Unread, "unread", false, "only those that still ask for something")
	a.completeFlag(cmd, "agent", members)
	a.completeFlag(cmd, "mission", missionIDs)
	return cmd
}

func msgReply(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "reply MESSAGE TEXT",
		Short:             "Answer a message",
		Long:              "MESSAGE is an id, a start or an end of one that no other has, or the file's path.",
		Example:           `  mision msg reply 20270110T120000Z-rocket-412a9c3e "Tokens, with PKCE" --as bulma`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(questionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitSent(command.Do(ctx, c,
				command.Request{Verb: command.DoReply, Caller: a.caller(), Target: args[0], Text: strings.Join(args[1:], " ")}))
		}),
	}
}

func askCommand(a *App) *cobra.Command {
	var about, timeout string
	cmd := &cobra.Command{
		Use:               "ask NAME TEXT",
		Short:             "Send a question, and wait for the reply",
		Long:              "Prints the reply. With none in time, or if the partner fails, it exits 3, and the question stays in the inbox.",
		Example:           `  mision ask bulma "Sessions or tokens?" --timeout 2m`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(members),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			s, err := c.Read(ctx)
			if err != nil {
				return err
			}
			limit := s.Config.Timeouts.Reply
			if timeout != "" {
				limit, _ = document.ParseDuration(timeout)
				if limit <= 0 {
					return usageError("--timeout takes a length of time, such as 30s or 5m")
				}
			}
			to, err := a.resolveName(ctx, c, args[0])
			if err != nil {
				return err
			}
			sent, err := command.Do(ctx, c, command.Request{
				Verb: command.DoSend, Caller: a.caller(), Target: about,
				Message: message.Message{To: to, Kind: message.Question, Body: strings.Join(args[1:], " ")},
			})
			if err != nil {
				return err
			}
			return awaitReply(ctx, a, c, *sent.Message, limit)
		}),
	}
	cmd.Flags().StringVar(&timeout, "timeout", "", "how long to wait, as a `DURATION` (default timeouts.reply)")
	aboutFlag(a, cmd, &about)
	return cmd
}

func awaitReply(ctx context.Context, a *App, c *state.Store, question state.Message, limit time.Duration) error {
	a.err.Notice(ui.Dim.Of(fmt.Sprintf("Waiting up to %s for %s to answer %s",
		mission.FormatDuration(limit), question.To, question.ID)))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if failure := answerLocally(ctx, a, c, question); failure != nil {
		a.err.Problem(failure.Error(), failure.Hint.String()+"; then ask again, since a question gets one run")
		return exitError(fault.Busy)
	}
	reply, err := command.Await(ctx, c, question)
	if errors.Is(err, context.DeadlineExceeded) {
		a.err.Problem(fmt.Sprintf("%s gave no reply within %s", question.To, mission.FormatDuration(limit)),
			`the question stays open, and its answer will be in "mision msg inbox"`)
		return exitError(fault.Busy)
	} else if err != nil {
		return err
	}
	return emit(a, reply, func(m *state.Message) { a.out.Line(m.Body) })
}

func decideCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "decide ID|TASK TEXT",
		Short:             "Record a decision, with its reason",
		Long:              "It is a commit of its own, and appears in the log and in the mission's final report.",
		Example:           `  mision decide proyecto-001 "We use PKCE, as the client is public"`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitSent(command.Do(ctx, c,
				command.Request{Verb: command.DoDecide, Caller: a.caller(), Target: args[0], Text: strings.Join(args[1:], " ")}))
		}),
	}
}

// answerLocally has a partner answer a question when there is no daemon to do it. It returns the failure of a partner
// that tried. If none can try, the question waits for anyone's reply.
func answerLocally(ctx context.Context, a *App, c *state.Store, question state.Message) *fault.External {
	if c.Workspace.Daemon() != nil || !runs.MayDispatch(c) {
		return nil
	}
	if s, err := c.Read(ctx); err == nil && question.ForRun(&s.Rules, s.Lookup(question.Mission), s.Partners) {
		return nil
	}
	err := consult.New(c).Answer(ctx, question)
	if failure, tried := errors.AsType[*fault.External](err); tried {
		return failure
	}
	if err != nil && ctx.Err() == nil {
		a.notice(err.Error())
	}
	return nil
}
