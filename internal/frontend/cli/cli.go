// Package cli is the command line. It translates in and out, and holds no rule.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/execution/relay"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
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

	args     []string
	dir, as  string
	json     bool
	out, err *ui.Printer
	render   *render.Renderer
	meter    *ui.Meter
	// started tells a command's own failure from a mistake in how it was called.
	started bool
}

// Run carries out a command line, and returns the exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	a.out, a.err = ui.NewPrinter(a.Stdout), ui.NewPrinter(a.Stderr)
	a.render = &render.Renderer{Out: a.out, Err: a.err}
	a.meter = ui.NewMeter(a.Stderr, a.err.Width > 0)
	defer a.meter.Clear()
	a.out.Raw.Reset(a.meter.Before(a.Stdout))
	a.err.Raw.Reset(a.meter.Before(a.Stderr))
	root := a.Command()
	a.respellHelp(root)
	args = append([]string{}, args...)
	if a.caller().InRun() { // an agent's arguments are committed, so they must hold no secret
		for i := range args {
			args[i] = secret.Mask(args[i])
		}
		a.Stdin = secret.NewReader(a.Stdin)
	}
	a.args = args
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, a.out.Flush())
	if handover, ok := errors.AsType[Handover](err); ok {
		_ = a.err.Flush() // there is nowhere left to report it
		err = handover(args)
	}
	defer a.err.Flush() //nolint:errcheck // there is nowhere left to report it
	return a.exitCode(cmd, err)
}

type runFunc = func(cmd *cobra.Command, args []string) error

// run wraps the body of every command. An error from before this point is a mistake in the command line.
func (a *App) run(do runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		a.as = cmp.Or(a.as, os.Getenv("MISION_AS"))
		if inSandbox() && cmd.HasParent() {
			return a.forward(cmd)
		}
		if relay.Relayed() {
			if err := a.admitRelayed(cmd); err != nil {
				return err
			}
		}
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

func (a *App) logger() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(escaper{a.Stderr}, nil))
	}
	return slog.New(ui.NewLogHandler(a.err))
}
