package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/consult"
	"control-mision/internal/service/dispatch"
)

func (a *App) workCommands() []*cobra.Command {
	return []*cobra.Command{
		a.partnerCommand(), a.runCommand(), a.checkCommand(), a.cleanCommand(), a.workerCommand(),
		a.chatCommand(), a.diffCommand(), a.auditCommand(),
	}
}

func (a *App) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [ID]",
		Short: "Have partners do the ready subtasks, until nothing more can move",
		Long: "Does in the foreground what the daemon does, for one mission or for all, and then says what is left and why.\n" +
			"Ctrl-C saves the work under way, and the next attempt takes it over.",
		Example:           "  mision run proyecto-001\n  mision run logs proyecto-001/implementacion -f",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withBoth(func(ctx context.Context, c *control.Control, s *control.Survey, args []string) error {
			if err := a.handOverFor(ctx, c); err != nil {
				return err
			}
			d := dispatch.New(c, a.logger())
			d.Dial = a.dial(nil)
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
			return a.emitLeft(ctx, c, s, d.Only)
		}),
	}
	cmd.AddCommand(a.runLogs())
	return cmd
}

// emitLeft shows the missions that were open before, as they are now.
func (a *App) emitLeft(ctx context.Context, c *control.Control, before *control.Survey, only mission.ID) error {
	s, err := c.Survey(ctx)
	if err != nil {
		return err
	}
	all, err := s.List(control.Filter{})
	missions := []control.Mission{}
	for _, m := range all {
		if was := before.Lookup(m.ID); m.ID == only || only == "" && (was == nil || was.State.Open()) {
			missions = append(missions, m)
		}
	}
	return errors.Join(err, emit(a, missions, func(missions []control.Mission) {
		a.out.table(a.missionTable(missions, s.Config.Calendar.Zone))
		for _, m := range missions[:min(len(missions), maxRows)] {
			if why, err := c.Why(ctx, string(m.ID)); err == nil && len(why.Reasons) > 0 {
				last := why.Reasons[len(why.Reasons)-1]
				a.out.spans(bold.of("\n"+mission.Ref{Mission: m.ID, Subtask: last.Subtask}.String()),
					plain.of(": "+document.OneLine(last.Reason)))
				a.out.hint(last.Hint)
			}
		}
	}))
}

// runLog is what "run logs --json" prints.
type runLog struct {
	Run string `json:"run"`
	Log string `json:"log"`
}

func (a *App) runLogs() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs TASK",
		Short:             "Show the output of a subtask's last run",
		Example:           "  mision run logs proyecto-001/implementacion -f",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withBoth(func(ctx context.Context, c *control.Control, s *control.Survey, args []string) error {
			run, err := c.RunOf(s, args[0])
			if err != nil {
				return err
			}
			file, err := os.Open(c.RunLogPath(run))
			if err != nil {
				return err
			}
			defer file.Close()
			var whole strings.Builder
			for live := true; live && err == nil; {
				live = follow && c.RunIsLive(run) && ctx.Err() == nil
				var more []byte
				more, err = io.ReadAll(file)
				if a.json {
					whole.Write(more)
				} else {
					a.out.write(plain.of(string(more)))
					err = errors.Join(err, a.out.flush())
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

func (a *App) chatCommand() *cobra.Command {
	var about string
	cmd := &cobra.Command{
		Use:               "chat NAME",
		Short:             "Talk with an agent, through its partner",
		Long:              "Each line is a turn, and Ctrl-D ends. The agent changes no file. Its usage is committed, and the words are not.",
		Example:           "  mision chat bulma --mission proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(members),
		RunE: a.withBoth(func(ctx context.Context, c *control.Control, s *control.Survey, args []string) error {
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
			return a.chat(ctx, consult.New(c), s.ActorName(a.caller()), name, id)
		}),
	}
	cmd.Flags().StringVar(&about, "mission", "", "the `ID` of the mission to talk about")
	a.completeFlag(cmd, "mission", missionIDs)
	return cmd
}

func (a *App) chat(ctx context.Context, consultant consult.Consultant, me, agent string, about mission.ID) error {
	lines := make(chan string)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(a.Stdin)
		for scanner.Buffer(nil, document.MaxSize); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	for turns := []consult.Turn{}; ; {
		if a.err.width > 0 {
			a.err.write(bold.of(me + "> "))
			_ = a.err.flush() // it is only a prompt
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
			a.out.spans(cyan.of(agent+"> "), plain.of(answer))
		}
		if err := a.out.flush(); err != nil {
			return err
		}
	}
}

// answerHere has a partner answer a question when there is no daemon to do it. If none can, the question waits for anyone's reply.
func (a *App) answerHere(ctx context.Context, c *control.Control, question control.Message) {
	if c.Workspace().Daemon() != nil || !c.MayDispatch() {
		return
	}
	if err := consult.New(c).Answer(ctx, question); err != nil && ctx.Err() == nil {
		a.sayMatch(err.Error())
	}
}

func (a *App) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "diff ID",
		Short:             "Show the work on a mission's branch that is not merged yet",
		Example:           "  mision diff proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withSurvey(func(ctx context.Context, s *control.Survey, args []string) error {
			diff, err := s.Diff(ctx, args[0])
			if err != nil {
				return err
			}
			return emit(a, diff, func(d *control.WorkDiff) {
				a.err.spans(dim.of(fmt.Sprintf("%s against %s, in %s: %s",
					d.Branch, d.Base, d.Repo, mission.Plural(len(d.Files), "file"))))
				for _, caveat := range mission.Caveats(d.Unverified, d.ChangedTests) {
					a.out.spans(yellow.of("# Before you merge: " + caveat))
				}
				for line := range strings.Lines(d.Diff) {
					a.out.spans(map[byte]style{'+': green, '-': red, '@': cyan, 'd': bold}[line[0]].of(strings.TrimSuffix(line, "\n")))
				}
			})
		}),
	}
}

func (a *App) auditCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "audit [ID]",
		Short:             "Check that every transition was legal, and every run's work and checks are on record",
		Long:              "It needs only a clone of the workspace. It exits 1 if it finds a fault.",
		Example:           "  mision audit proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withSurvey(func(ctx context.Context, s *control.Survey, args []string) error {
			audit, err := s.Audit(ctx, optional(args))
			if err != nil {
				return err
			}
			err = emit(a, audit, func(audit *control.Audit) {
				for _, f := range audit.UnverifiedWork {
					a.out.spans(magenta.of(f.Commit.Short()+" "),
						bold.of(mission.Ref{Mission: f.Mission, Subtask: f.Subtask}.String()),
						yellow.of(": "+document.OneLine(f.Message)))
				}
				for _, f := range audit.Faults {
					a.out.spans(magenta.of(f.Commit.Short()+" "),
						bold.of(mission.Ref{Mission: f.Mission, Subtask: f.Subtask}.String()), red.of(": "+document.OneLine(f.Message)))
				}
				a.out.line(fmt.Sprintf("%s and %s (%d unverified): %s.", mission.Plural(audit.Transitions, "transition"),
					mission.Plural(audit.Runs, "run"), audit.Unverified, mission.Plural(len(audit.Faults), "fault")))
			})
			if len(audit.Faults) > 0 {
				return reported(control.Refused)
			}
			return err
		}),
	}
}
