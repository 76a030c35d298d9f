package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/control"
)

// resolveNames rewrites the flags that name an agent or a person.
func (a *App) resolveNames(cmd *cobra.Command, c *control.Control) (err error) {
	a.as, err = a.resolveName(cmd.Context(), c, a.as)
	return err
}

func (a *App) resolveName(_ context.Context, _ *control.Control, name string) (string, error) {
	return strings.TrimPrefix(name, "@"), nil
}

func (a *App) teamCommands() []*cobra.Command { return nil }
