package cli

import (
	"bufio"
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/consult"
)

func chatCommand(a *App) *cobra.Command {
	var about string
	cmd := &cobra.Command{
		Use:               "chat NAME",
		Short:             "Talk with an agent, through its partner",
		Long:              "Each line is a turn, and Ctrl-D ends. The agent changes no file. Its usage is committed, and the words are not.",
		Example:           "  mision chat bulma --mission proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(members),
		RunE: a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			name, err := a.resolveName(ctx, c, args[0])
			if err != nil {
				return err
			}
			var id mission.ID
			if about != "" {
				it, err := s.Mission(about)
				if err != nil {
					return err
				}
				id = it.ID()
			}
			return chat(ctx, a, consult.New(c), s.ActorName(a.caller()), name, id)
		}),
	}
	cmd.Flags().StringVar(&about, "mission", "", "the `ID` of the mission to talk about")
	a.completeFlag(cmd, "mission", missionIDs)
	return cmd
}

func chat(ctx context.Context, a *App, consultant consult.Consultant, me, agent string, about mission.ID) error {
	lines := make(chan string)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(a.Stdin)
		for scanner.Buffer(nil, document.MaxSize); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	for turns := []consult.Turn{}; ; {
		if a.err.Width > 0 {
			a.err.Print(ui.Bold.Of(me + "> "))
			_ = a.err.Flush() // it is only a prompt
		}
		var line string
		open := false
		select {
		case <-ctx.Done():
		case line, open = <-lines:
		}
		if !open {
			return emit(a, turns, func([]consult.Turn) {})
		}
		line = mission.Clean(line)
		if line == "" {
			continue
		}
		turns = append(turns, consult.Turn{From: me, Text: line})
		answer, err := consultant.Converse(ctx, agent, about, turns)
		if err != nil {
			return err
		}
		turns = append(turns, consult.Turn{From: agent, Text: answer})
		if !a.json {
			a.out.Spans(ui.Cyan.Of(agent+"> "), ui.Plain.Of(answer))
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
	}
}
