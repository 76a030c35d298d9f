package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/rules/mission"
)

// emitOutcome prints the commits that a command made or, as JSON, what it acted on.
func (a *App) emitOutcome(out *command.Result, err error) error {
	if err != nil {
		return err
	}
	a.err.Diagnostics(out.Warnings)
	forPeople := func() {
		a.render.Commits(out.Commits)
		if len(out.Commits) == 0 {
			a.out.Line("Nothing changed.")
		} else if out.Task != nil && out.Task.HasUnverifiedWork() {
			a.out.Line(fmt.Sprintf("%s is unverified, as no check ran on its work.", out.Task.Ref()))
		}
	}
	if out.Task != nil {
		return emit(a, out.Task, func(*state.Task) { forPeople() })
	}
	return emit(a, out.Mission, func(state.Mission) { forPeople() })
}

func newCommand(a *App) *cobra.Command {
	var draft command.Draft
	var edit bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Create a mission",
		Long: "Its id is made from the name, with four random characters so that two branches never collide.\n\n" +
			"With --from it is a copy: it has that mission's text, subtasks and linked files, and none of its progress\n" +
			"or messages. NAME may then be left out.",
		Example: "  mision new \"Migrate the login to OIDC\" --priority alta --deadline 2027-01-15\n  mision new \"The login gives error 500\" --workflow emergencia",
		Args: func(cmd *cobra.Command, args []string) error {
			if draft.From != "" {
				return nil
			}
			return arguments(1, -1)(cmd, args)
		},
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			approve := draft.Approve
			draft.Name, draft.Approve = strings.Join(args, " "), approve && !edit
			out, err := command.Do(ctx, c, command.Request{Verb: command.DoCreate, Caller: a.caller(), Draft: draft})
			if err == nil && edit {
				out, err = editNew(ctx, a, c, out, approve)
			}
			if err == nil {
				a.noteBase(ctx, c, out.Mission.Mission)
			}
			err = a.emitOutcome(out, err)
			if err == nil && !a.json {
				a.out.Line(render.ShortPath(c.Workspace.Abs(out.Mission.Path)))
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&draft.Description, "description", "", "what it is for, as `TEXT`")
	flags.StringVar(&draft.Priority, "priority", "", "`PRIORITY`: baja, media (the default), alta or critica")
	flags.StringVar(&draft.Deadline, "deadline", "", "when it is due, as a `DATE`")
	flags.StringVar(&draft.Workflow, "workflow", "",
		"the workflow's `NAME`: estandar (the default), rapido, emergencia or your own")
	flags.StringVar(&draft.Repo, "repo", "", "the `NAME` of the code repository that it is about")
	flags.StringVar(&draft.Base, "base", "", baseHelp)
	flags.StringVar(&draft.From, "from", "", "copy the mission `ID`")
	a.completeFlag(cmd, "from", missionIDs)
	flags.BoolVar(&edit, "edit", false, "open it in $VISUAL or $EDITOR")
	flags.BoolVar(&draft.Approve, "approve", false, "approve it too")
	a.completeFlag(cmd, "priority", fixed(mission.Priorities.Names()...))
	a.completeFlag(cmd, "workflow", workflows)
	return cmd
}

func editNew(
	ctx context.Context, a *App, c *state.Store, created *command.Result, approve bool,
) (*command.Result, error) {
	file := c.Workspace.Abs(created.Mission.Path)
	// The variable is a command line, and the path goes beside it as an argument. Ctrl-C is the editor's to handle.
	ctx = context.WithoutCancel(ctx)
	name := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	editor := exec.CommandContext(ctx, "sh", "-c", cmp.Or(name, "vi")+` "$1"`, "sh", file)
	if words := strings.Fields(cmp.Or(name, "notepad")); runtime.GOOS == "windows" && len(words) > 0 {
		editor = exec.CommandContext(ctx, words[0], append(words[1:], file)...)
	}
	editor.Stdin, editor.Stdout, editor.Stderr = a.Stdin, a.Stdout, a.Stderr
	if a.json {
		editor.Stdout = a.Stderr
	}
	if err := editor.Run(); err != nil {
		return nil, mission.Refuse(i18n.Textf("set EDITOR, or open %s yourself", render.ShortPath(file)),
			"%s was created, and the editor failed: %v", created.Mission.ID, err)
	}
	out, err := command.Do(ctx, c,
		command.Request{Caller: a.caller(), Target: string(created.Mission.ID), Rule: command.CommitEdit(approve)})
	if err == nil {
		out.Commits = append(created.Commits, out.Commits...)
	}
	return out, err
}

func setCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "set ID|TASK KEY VALUE",
		Short: "Change one key of a mission or a subtask",
		Long: "The value is read as if it were typed in the file. An empty one removes the key, and a list takes commas.\n\n" +
			"A mission's keys: " + strings.Join(
			mission.SettableKeys(false),
			", ",
		) + ".\n" +
			"A subtask's keys: " + strings.Join(
			mission.SettableKeys(true),
			", ",
		) + ".",
		Example: "  mision set proyecto-001 prioridad alta\n  mision set proyecto-001/idea estimacion 3h",
		Args:    arguments(3, 3),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete(missionOrTaskIDs, fixed(mission.SettableKeys(strings.Contains(optional(args), "/"))...))(cmd,
				args, typed)
		},
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			out, err := command.Do(ctx, c, command.Request{
				Verb: command.DoSet, Caller: a.caller(), Target: args[0],
				Values: []command.KeyValue{{Key: args[1], Value: args[2]}},
			})
			if err == nil {
				out.Task = nil // set always gives the mission
			}
			return a.emitOutcome(out, err)
		}),
	}
}
