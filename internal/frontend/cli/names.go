package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/agent"
)

// resolveNames rewrites the flags that name an agent or a person.
func (a *App) resolveNames(cmd *cobra.Command, c *state.Store) (err error) {
	a.as, err = a.resolveName(cmd.Context(), c, a.as)
	if err != nil {
		return err
	}
	flag := cmd.Flags().Lookup("agent")
	if flag == nil || !flag.Changed || flag.Value.Type() != "string" {
		return nil
	}
	name, err := a.resolveName(cmd.Context(), c, flag.Value.String())
	if err != nil {
		return err
	}
	return flag.Value.Set(name)
}

// resolveName gives an agent's system name, or else a person's name as it is.
func (a *App) resolveName(ctx context.Context, c *state.Store, typed string) (string, error) {
	name, notice, err := c.ResolveMember(ctx, typed)
	a.notice(notice)
	return name, err
}

// notice tells what a loose name was taken for, ahead of the command's own output.
func (a *App) notice(notice string) {
	if notice != "" {
		a.err.Notice(ui.Dim.Of(notice))
	}
}

func (a *App) findAgent(d *state.Directory, typed string) (*agent.Agent, error) {
	match, err := d.Agent(typed)
	a.notice(match.Notice())
	return match.Agent, err
}
