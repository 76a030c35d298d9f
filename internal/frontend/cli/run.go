package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/timeline"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/consult"
	"control-mision/internal/service/dispatch"
)

func workCommands(a *App) []*cobra.Command {
	return []*cobra.Command{
		partnerCommand(a), runCommand(a), checkCommand(a), cleanCommand(a), workerCommand(a),
		chatCommand(a), diffCommand(a), auditCommand(a),
	}
}

func runCommand(a *App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [ID]",
		Short: "Have partners do the ready subtasks, until nothing more can move",
		Long: "Does in the foreground what the daemon does, for one mission or for all, and then says what is left and why.\n" +
			"Ctrl-C saves the work under way, and the next attempt takes it over.",
		Example:           "  mision run proyecto-001\n  mision run logs proyecto-001/implementacion -f",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withControlAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			dial, err := a.Wiring.DispatcherDial(ctx, c)
			if err != nil {
				return err
			}
			d := dispatch.New(c, a.logger())
			d.Dial = dial
			if len(args) > 0 {
				it, err := s.Mission(args[0])
				if err != nil {
					return err
				}
				d.Only = it.ID()
			}
			if err := d.Drain(ctx); err != nil {
				return err
			}
			return emitLeft(ctx, a, c, s, d.Only)
		}),
	}
	cmd.AddCommand(runLogs(a))
	return cmd
}

// emitLeft shows the missions that were open before, as they are now.
func emitLeft(ctx context.Context, a *App, c *state.Store, before *state.View, only mission.ID) error {
	s, err := c.Read(ctx)
	if err != nil {
		return err
	}
	all, err := s.List(state.Query{})
	missions := []state.Mission{}
	for _, m := range all {
		if was := before.Lookup(m.ID); m.ID == only || only == "" && (was == nil || was.State.Open()) {
			missions = append(missions, m)
		}
	}
	return errors.Join(err, emit(a, missions, func(missions []state.Mission) {
		a.out.Table(a.render.MissionTable(missions, s.Config.Calendar.Zone))
		for _, m := range missions[:min(len(missions), render.MaxRows)] {
			if why, err := status.Explain(ctx, c, string(m.ID)); err == nil && len(why.Reasons) > 0 {
				last := why.Reasons[len(why.Reasons)-1]
				a.out.Spans(ui.Bold.Of("\n"+mission.Ref{Mission: m.ID, Subtask: last.Subtask}.String()),
					ui.Plain.Of(": "+document.OneLine(last.Reason)))
				a.out.Hint(last.Hint)
			}
		}
	}))
}

// runLog is what "run logs --json" prints.
type runLog struct {
	Run string `json:"run"`
	Log string `json:"log"`
}

func runLogs(a *App) *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs TASK",
		Short:             "Show the output of a subtask's last run",
		Example:           "  mision run logs proyecto-001/implementacion -f",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withControlAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			run, err := runs.RunOf(s, args[0])
			if err != nil {
				return err
			}
			file, err := os.Open(c.Local.RunLogPath(run))
			if err != nil {
				return err
			}
			defer file.Close()
			var whole strings.Builder
			for live := true; live && err == nil; {
				live = follow && c.Local.RunIsLive(run) && ctx.Err() == nil
				var more []byte
				more, err = io.ReadAll(file)
				if a.json {
					whole.Write(more)
				} else {
					a.out.Print(ui.Plain.Of(string(more)))
					err = errors.Join(err, a.out.Flush())
				}
				if live {
					time.Sleep(100 * time.Millisecond)
				}
			}
			return errors.Join(err, emit(a, runLog{run, whole.String()}, func(runLog) {}))
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	return cmd
}

func chatCommand(a *App) *cobra.Command {
	var about string
	cmd := &cobra.Command{
		Use:               "chat NAME",
		Short:             "Talk with an agent, through its partner",
		Long:              "Each line is a turn, and Ctrl-D ends. The agent changes no file. Its usage is committed, and the words are not.",
		Example:           "  mision chat bulma --mission proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(members),
		RunE: a.withControlAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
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

// answerHere has a partner answer a question when there is no daemon to do it. If none can, the question waits for anyone's reply.
func answerHere(ctx context.Context, a *App, c *state.Store, question state.Message) {
	if c.Workspace.Daemon() != nil || !runs.MayDispatch(c) {
		return
	}
	if err := consult.New(c).Answer(ctx, question); err != nil && ctx.Err() == nil {
		a.notice(err.Error())
	}
}

func diffCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "diff ID",
		Short:             "Show the work on a mission's branch that is not merged yet",
		Example:           "  mision diff proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withView(func(ctx context.Context, s *state.View, args []string) error {
			diff, err := coderepo.Diff(ctx, s, args[0])
			if err != nil {
				return err
			}
			return emit(a, diff, a.render.Diff)
		}),
	}
}

func auditCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "audit [ID]",
		Short:             "Check that every transition was legal, and every run's work and checks are on record",
		Long:              "It needs only a clone of the workspace. It exits 1 if it finds a fault.",
		Example:           "  mision audit proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withView(func(ctx context.Context, s *state.View, args []string) error {
			audit, err := timeline.Audit(ctx, s, optional(args))
			if err != nil {
				return err
			}
			err = emit(a, audit, a.render.Audit)
			if len(audit.Faults) > 0 {
				return reported(fault.Refused)
			}
			return err
		}),
	}
}
