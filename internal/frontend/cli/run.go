package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/dispatch"
)

func runCommand(a *App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [ID]",
		Short: "Have partners do the ready subtasks, until nothing more can move",
		Long: "Does in the foreground what the daemon does, for one mission or for all, and then says what is left and why.\n" +
			"Ctrl-C saves the work under way, and the next attempt takes it over.",
		Example:           "  mision run proyecto-001\n  mision run logs proyecto-001/idea -f",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
			dial, err := a.Wiring.DispatcherDial(ctx, c)
			if err != nil {
				return err
			}
			d := dispatch.New(c, a.logger())
			d.Dial, d.MergePull = dial, a.Wiring.MergePull
			if len(args) > 0 {
				it, err := s.Mission(s.PreferUnfinished(mission.ID(args[0])))
				if err != nil {
					return err
				}
				d.Only = it.ID()
			}
			if err := d.Drain(ctx); err != nil {
				return err
			}
			return emitRemaining(ctx, a, c, s, d.Only)
		}),
	}
	cmd.AddCommand(runLogs(a))
	return cmd
}

// emitRemaining shows the missions that were open before, as they are now.
func emitRemaining(ctx context.Context, a *App, c *state.Store, before *state.View, only mission.ID) error {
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
		if len(missions) == 0 {
			a.out.Line("No mission is open, so there is nothing to run.")
			missions = slices.DeleteFunc(all, func(m state.Mission) bool { return !m.AwaitsMerge() })
		}
		a.out.Table(a.render.MissionTable(state.Summarize(missions), s.Config.Calendar.Zone))
		for _, m := range missions[:min(len(missions), render.MaxRows)] {
			if why, err := status.Explain(ctx, c, string(m.ID)); err == nil && len(why.Reasons) > 0 {
				last := why.Reasons[len(why.Reasons)-1]
				a.out.Spans(ui.Bold.Of("\n"+mission.Ref{Mission: m.ID, Subtask: last.Subtask}.String()),
					ui.Plain.Of(": "+document.OneLine(last.Reason.String())))
				a.out.Hint(last.Hint.String())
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
		Example:           "  mision run logs proyecto-001/idea -f",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			run, err := runs.LastRun(s, args[0])
			if err != nil {
				return err
			}
			file, err := os.Open(s.Store.Local.RunLogPath(run))
			if err != nil {
				return err
			}
			defer file.Close()
			var whole strings.Builder
			for live := true; live && err == nil; {
				live = follow && s.Store.Local.RunIsLive(run) && ctx.Err() == nil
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
