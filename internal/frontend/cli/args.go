package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
)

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
