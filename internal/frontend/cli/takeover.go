package cli

import (
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/service/localrun"
)

func steerCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "steer TASK TEXT",
		Short: "Tell the agent that has a subtask something, even while it works",
		Long: "A running agent is stopped within seconds, and goes on with the message in the same folder and conversation.\n" +
			"The subtask is not completed until it has seen it. One that is not running gets it when it starts.",
		Example:           `  mision steer proyecto-001/idea "Leave the schema as it is"`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitSent(command.Do(ctx, c,
				command.Request{Verb: command.DoSteer, Caller: a.caller(), Target: args[0], Text: strings.Join(args[1:], " ")}))
		}),
	}
}

func takeoverCommand(a *App) *cobra.Command {
	var resume bool
	cmd := &cobra.Command{
		Use:   "takeover TASK",
		Short: "Stop a subtask's run, and go on with its work by hand",
		Long: "Prints a folder with the work so far, and the command that continues the agent's conversation there.\n" +
			`"mision task done" then proves the work in that folder as a run's is. Assigning the subtask to an agent gives it back.`,
		Example:           "  mision takeover proyecto-001/idea",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			host := localrun.NewHost(c, a.logger())
			taken, err := host.TakeOver(ctx, a.caller(), args[0])
			if err != nil {
				return err
			}
			err = errors.Join(emit(a, taken, a.printTakeover), a.out.Flush(), a.err.Flush())
			if err != nil || !resume {
				return err
			}
			err = host.Resume(ctx, a.caller(), args[0], localrun.Streams{In: a.Stdin, Out: a.Stdout, Err: a.Stderr})
			if _, failed := errors.AsType[*exec.ExitError](err); failed { // the program has said why
				return orRefused(nil, true)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(
		&resume,
		"resume",
		false,
		"then start the agent's program in its conversation, and in its sandbox if it had one",
	)
	return cmd
}

func (a *App) printTakeover(taken *localrun.Takeover) {
	a.render.Commits(taken.Commits)
	for _, notice := range taken.Notices {
		a.notice(notice.String())
	}
	step := func(title i18n.Text, argv ...string) {
		var words []string
		for _, word := range argv {
			words = append(words, document.ShellWord(word))
		}
		a.out.Line(title.String())
		a.out.Spans(ui.Bold.Of("  " + strings.Join(words, " ")))
	}
	step(i18n.Textf("%s is yours, with the work so far:", taken.Task), "cd", taken.Folder)
	if len(taken.Resume) > 0 {
		step("To continue the agent's conversation there:", taken.Resume...)
	}
	step("When it is done, this runs the checks on it:", "mision", "task", "done", taken.Task.String(), "--result", "…")
}

// do is command.Do, but for the completion of a takeover, whose checks are named as they run.
func (a *App) do(ctx context.Context, c *state.Store, request command.Request) (*command.Result, error) {
	host := localrun.NewHost(c, slog.New(slog.DiscardHandler))
	result, err := host.CompleteTakeover(ctx, request, streamWriter{a.err})
	if result != nil || err != nil {
		return result, err
	}
	return command.Do(ctx, c, request)
}
