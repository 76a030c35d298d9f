// Package cli is the command line. It translates in and out, and holds no rule.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/events"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/secret"
)

// An App is one run of the program.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Templates      fs.FS
	Version        string
	// Wiring may be nil for help and completion, which run no command.
	Wiring Wiring

	dir, as  string
	json     bool
	out, err *ui.Printer
	render   *render.Renderer
	meter    *ui.Meter
	// started tells a command's own failure from a mistake in how it was called.
	started bool
}

const exitUsage = 2

// A reported error has been printed already, and only sets the exit code.
type reported fault.Class

func (reported) Error() string { return "see above" }

// A usageError is a mistake in a command line that only the command can see.
type usageError string

func (e usageError) Error() string { return string(e) }

// Run carries out a command line, and returns the exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	a.out, a.err = ui.NewPrinter(a.Stdout), ui.NewPrinter(a.Stderr)
	a.render = &render.Renderer{Out: a.out, Err: a.err}
	a.meter = ui.NewMeter(a.Stderr, a.err.Width > 0)
	defer a.meter.Clear()
	a.out.Raw.Reset(a.meter.Before(a.Stdout))
	a.err.Raw.Reset(a.meter.Before(a.Stderr))
	root := a.Command()
	args = append([]string{}, args...)
	if a.caller().InRun() { // what an agent gives a command is committed
		for i := range args {
			args[i] = secret.Mask(args[i])
		}
		a.Stdin = secret.NewReader(a.Stdin)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if flushed := a.out.Flush(); err == nil {
		err = flushed
	}
	if handover, ok := errors.AsType[Handover](err); ok {
		_ = a.err.Flush() // there is nowhere left to report it
		err = handover(args)
	}
	defer a.err.Flush() //nolint:errcheck // there is nowhere left to report it
	return a.exitCode(cmd, err)
}

func (a *App) exitCode(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if fault, ok := errors.AsType[reported](err); ok {
		return int(fault)
	}
	if _, usage := errors.AsType[usageError](err); usage || !a.started {
		a.err.Problem(strings.TrimSpace(err.Error()), fmt.Sprintf(`see "%s --help"`, cmd.CommandPath()))
		return exitUsage
	}
	if invalid, ok := errors.AsType[*fault.Invalid](err); ok {
		a.err.Diagnostics(invalid.Diagnostics)
	}
	if errors.Is(err, context.Canceled) {
		a.err.Problem("interrupted", "")
		return int(fault.Refused)
	}
	fault, hint := fault.Explain(err)
	a.err.Problem(err.Error(), hint)
	return int(fault)
}

// The groups of the help.
const (
	groupStart = "start"
	groupRead  = "read"
	groupAct   = "act"
	groupTeam  = "team"
	groupShare = "share"
	groupWork  = "work"
)

// Command builds the tree of commands.
func (a *App) Command() *cobra.Command {
	var version bool
	root := &cobra.Command{
		Use:   "mision",
		Short: "Coordinate agents and people through markdown files in git",
		Long: "Control de Misión keeps missions as markdown files in a git repository. It validates them,\n" +
			"advances their states, and commits every transition: the history is the git log.",
		Example:       "  mision serve --init misiones\n  mision new \"Migrar el login a OIDC\" --approve\n  mision status",
		SilenceErrors: true, SilenceUsage: true,
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if !version {
				return cmd.Help()
			}
			return emit(a, versionInfo{a.Version, runtime.Version()}, func(v versionInfo) { a.out.Line("mision " + v.Version) })
		}),
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.Flags().BoolVar(&version, "version", false, "print the version")
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "run as if started in `DIR`")
	flags.BoolVar(&a.json, "json", false, "print one JSON value")
	flags.StringVar(&a.as, "as", "", "act as the agent or person `NAME` (default $MISION_AS, or git's user)")
	a.completeFlag(root, "as", members)
	root.AddGroup(&cobra.Group{ID: groupStart, Title: "Run:"}, &cobra.Group{ID: groupRead, Title: "Look:"},
		&cobra.Group{ID: groupAct, Title: "Act:"},
		&cobra.Group{ID: groupTeam, Title: "Team:"}, &cobra.Group{ID: groupWork, Title: "Agents' work:"},
		&cobra.Group{ID: groupShare, Title: "Share:"})
	for group, commands := range map[string][]*cobra.Command{
		groupStart: append(doorCommands(a), initCommand(a), serveCommand(a), reconcileCommand(a), validateCommand(a),
			doctorCommand(a)),
		groupRead: {
			statusCommand(a), listCommand(a), showCommand(a), searchCommand(a), readyCommand(a),
			whyCommand(a), logCommand(a),
		},
		groupAct:   append(verbCommands(a, false), newCommand(a), setCommand(a), taskCommand(a)),
		groupWork:  workCommands(a),
		groupShare: gitopsCommands(a),
		groupTeam:  append(teamCommands(a), coordinationCommands(a)...),
	} {
		for _, cmd := range commands {
			cmd.GroupID = group
			root.AddCommand(withoutFiles(cmd))
		}
	}
	return root
}

type versionInfo struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

type runFunc = func(cmd *cobra.Command, args []string) error

// run marks the point after which an error is no longer one of usage.
func (a *App) run(do runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		a.started, a.as = true, cmp.Or(a.as, os.Getenv("MISION_AS"))
		if err := a.Wiring.CheckHandover(); err != nil {
			return err
		}
		return do(cmd, args)
	}
}

// caller is who gives the command: the name in --as, and the run that started this process, if one did.
func (a *App) caller() state.Caller {
	return state.Caller{Name: a.as, Run: state.RunFromEnv(os.Getenv)}
}

// withControl runs a command on the workspace.
func (a *App) withControl(do func(context.Context, *state.Store, []string) error) runFunc {
	return a.run(func(cmd *cobra.Command, args []string) error {
		c, err := state.OpenAs(a.caller(), a.dir)
		if err != nil {
			return err
		}
		defer c.Close()
		c.Workspace.Progress = a.meter.Show
		if err := a.resolveNames(cmd, c); err != nil {
			return err
		}
		err = do(cmd.Context(), c, args)
		a.announce(cmd.Context(), c)
		return err
	})
}

// announce runs the event scripts after a command that wrote, if there is no daemon to do it.
func (a *App) announce(ctx context.Context, c *state.Store) {
	if !c.Wrote() || c.Workspace.Daemon() != nil || a.out.Flush() != nil {
		return
	}
	for _, err := range events.Announce(ctx, c) {
		a.err.Problem(err.Error(), "")
	}
}

// withView runs a command that only reads.
func (a *App) withView(do func(context.Context, *state.View, []string) error) runFunc {
	return a.withControl(func(ctx context.Context, c *state.Store, args []string) error {
		makeRoom(c.Workspace.CacheSize())
		c.Workspace.ShortLived = true
		s, err := c.Read(ctx)
		if err != nil {
			return err
		}
		return do(ctx, s, args)
	})
}

// withMissionView runs a command that only reads, and only the mission that its argument names, if it has one.
func (a *App) withMissionView(do func(context.Context, *state.View, []string) error) runFunc {
	return a.withControl(func(ctx context.Context, c *state.Store, args []string) error {
		makeRoom(0)
		c.Workspace.ShortLived = true
		s, err := c.ReadScope(ctx, state.Scope{Mission: mission.ParseRef(optional(args)).Mission})
		if err != nil {
			return err
		}
		return do(ctx, s, args)
	})
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use + " COMMAND", Short: short, Example: commands[0].Example, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.Join(cmd.Help(), reported(exitUsage))
			}
			message := fmt.Sprintf("unknown command %s for %q", document.Quote(args[0]), cmd.CommandPath())
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				message += fmt.Sprintf("; did you mean %q?", near[0])
			}
			return usageError(message)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// arguments checks their number, and on a mistake shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("something is missing: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("%s is one argument too many (text with spaces goes in quotes): %s",
				document.Quote(args[most]), cmd.UseLine())
		}
		return nil
	}
}

// path resolves an argument against -C.
func (a *App) path(arg string) string {
	if filepath.IsAbs(arg) {
		return arg
	}
	return filepath.Join(a.dir, arg)
}

func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
