package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/fault"
)

const exitUsage = 2

// An exitError has been printed already, and only sets the exit code.
type exitError fault.Class

func (exitError) Error() string { return "see above" }

// orRefused returns an error from printing, or else the exit code of a command that has printed its failures, if any.
func orRefused(err error, failed bool) error {
	if err == nil && failed {
		return exitError(fault.Refused)
	}
	return err
}

// A usageError is a mistake in a command line that only the command can see.
type usageError string

func (e usageError) Error() string { return string(e) }

func (a *App) exitCode(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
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
	class, hint := fault.Explain(err)
	a.err.Problem(err.Error(), hint.String())
	return int(class)
}
