package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// verbCommands makes a command of each row of the table of verbs: those for a subtask, or those for a mission.
func verbCommands(a *App, onSubtask bool) (commands []*cobra.Command) {
	for _, spec := range command.Specs() {
		if spec.OnSubtask == onSubtask {
			commands = append(commands, verbCommand(a, spec))
		}
	}
	return commands
}

func verbCommand(a *App, spec command.Spec) *cobra.Command {
	request := command.Request{Verb: spec.Verb}
	cmd := &cobra.Command{
		Use: string(spec.Verb) + " ID", Short: spec.Summary, Args: arguments(1, 1),
		Example:           fmt.Sprintf("  mision %s %s", spec.Verb, spec.Example),
		ValidArgsFunction: a.complete(missionIDs),
	}
	if spec.OnSubtask {
		cmd.Use = string(spec.Verb) + " TASK"
		cmd.Example = fmt.Sprintf("  mision task %s %s", spec.Verb, spec.Example)
		cmd.ValidArgsFunction = a.complete(taskIDs)
		cmd.Flags().IntVar(&request.Attempt, "attempt", 0, "exit 3 unless attempt `N` is the one in progress")
	}
	text := spec.Text
	switch {
	case spec.Verb == command.DoAssign:
		cmd.Use += " AGENT"
		cmd.Args = arguments(2, 2)
		cmd.ValidArgsFunction = a.complete(taskIDs, members)
	case text.Argument:
		cmd.Use += " TEXT"
		cmd.Args = arguments(2, -1)
	case text.Name != "":
		cmd.Flags().StringVar(&request.Text, text.Name, "", text.Help)
		if text.Required {
			_ = cmd.MarkFlagRequired(text.Name) // it was just defined
		}
	}
	readFlags := addOptionFlags(cmd, spec, &request)
	var dryRun bool
	if spec.Verb == command.DoApprove {
		cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the subtasks that it would get, and write nothing")
	}
	cmd.RunE = a.withStore(func(ctx context.Context, c *state.Store, args []string) (err error) {
		request.Caller, request.Target = a.caller(), args[0]
		if spec.Text.Argument {
			request.Text = strings.Join(args[1:], " ")
		}
		if spec.Verb == command.DoAssign {
			request.Text, err = a.resolveName(ctx, c, request.Text) // it tells of a loose match
			if err != nil {
				return err
			}
		}
		if err := readFlags(); err != nil {
			return err
		}
		if dryRun {
			return a.emitPreview(ctx, c, request)
		}
		return a.emitOutcome(a.do(ctx, c, request))
	})
	return cmd
}

func (a *App) emitPreview(ctx context.Context, c *state.Store, request command.Request) error {
	view, err := c.Read(ctx)
	if err != nil {
		return err
	}
	preview, err := command.DryRun(ctx, view, request)
	if err != nil {
		return err
	}
	a.err.Diagnostics(preview.Warnings)
	return emit(a, preview, func(p *command.Preview) { a.render.Preview(p, view.Config.Calendar.Zone) })
}

// addOptionFlags adds the flags that a verb has beside its text. The function that it returns puts them in the
// request.
func addOptionFlags(cmd *cobra.Command, spec command.Spec, request *command.Request) (read func() error) {
	flags := cmd.Flags()
	switch {
	case spec.Verb == command.DoApprove:
		amount := flags.String("over-budget", "", "let it spend this many `TOKENS` more, whatever the zone")
		return func() error {
			tokens, ok := document.ParseAmount(*amount)
			if *amount != "" && (!ok || tokens == 0) {
				return usageError("--over-budget takes a number of tokens, such as 200000 or 200k")
			}
			request.OverBudget = tokens
			return nil
		}
	case spec.Verb == command.DoRework:
		cmd.Args = arguments(1, -1) // the comments on lines may have all the text
		flags.StringArrayVar(&request.At, "at", nil,
			"give the agent the code at `FILE:LINE` or FILE:LINE-LINE, with any text after one more colon; repeatable")
		return func() error {
			if request.Text == "" && len(request.At) == 0 {
				return usageError("missing TEXT")
			}
			return nil
		}
	case spec.Verb == command.DoBlock && spec.OnSubtask:
		architecture := flags.Bool("architecture", false, "it needs a decision of the architect's, who is then consulted")
		failure := flags.Bool("failure", false, "the agent cannot do it, and another may")
		cmd.MarkFlagsMutuallyExclusive("architecture", "failure")
		return func() error {
			if *architecture {
				request.BlockKind = mission.Architectural
			} else if *failure {
				request.BlockKind = mission.OwnFailure
			}
			return nil
		}
	}
	return func() error { return nil }
}
