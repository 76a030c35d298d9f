package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"control-mision/internal/core/events"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

// withStore runs a command on the workspace.
func (a *App) withStore(do func(context.Context, *state.Store, []string) error) runFunc {
	return a.run(func(cmd *cobra.Command, args []string) error {
		c, err := a.open(localrun.WorkspaceOf(a.dir))
		if err != nil {
			return err
		}
		defer c.Close()
		c.Workspace.Progress = a.meter.Show
		a.out.Workspace = wayTo(c.Workspace.Root, a.dir)
		a.err.Workspace = a.out.Workspace
		if err := a.resolveNames(cmd, c); err != nil {
			return err
		}
		err = do(cmd.Context(), c, args)
		a.runEventScripts(cmd.Context(), c)
		return err
	})
}

// wayTo is the path to a workspace from a folder outside it. It is empty from a folder inside it.
func wayTo(root, from string) string {
	// With an error the folder counts as outside, and the path is still right.
	from, _ = filepath.Abs(from)
	from, _ = filepath.EvalSymlinks(from)
	if inside, err := filepath.Rel(root, from); err == nil && filepath.IsLocal(inside) {
		return ""
	}
	return render.ShortPath(root)
}

// runEventScripts runs the event scripts after a command that wrote, if there is no daemon to do it.
func (a *App) runEventScripts(ctx context.Context, c *state.Store) {
	if !c.Wrote() || c.Workspace.Daemon() != nil {
		return
	}
	if err := a.out.Flush(); err != nil {
		return // Run reports it
	}
	for _, err := range events.Announce(ctx, c) {
		a.err.Problem(err.Error(), "")
	}
}

type viewFunc = func(context.Context, *state.View, []string) error

// withScope runs a command that only reads, and only as much as its arguments call for.
func (a *App) withScope(scope func(args []string) state.Scope, do viewFunc) runFunc {
	return a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		delayCollection()
		c.Workspace.ShortLived = true
		s, err := c.ReadScope(ctx, scope(args))
		if err != nil {
			return err
		}
		return do(ctx, s, args)
	})
}

// withView runs a command that only reads.
func (a *App) withView(do viewFunc) runFunc {
	return a.withScope(func([]string) state.Scope { return state.Scope{} }, do)
}

// withMissionView runs a command that only reads, and only the mission that its argument names, if it has one.
func (a *App) withMissionView(do viewFunc) runFunc {
	return a.withScope(func(args []string) state.Scope {
		return state.Scope{Mission: mission.ParseRef(optional(args)).Mission}
	}, do)
}

// withStoreAndView runs a command that reads the workspace, and may then act on it.
func (a *App) withStoreAndView(do func(context.Context, *state.Store, *state.View, []string) error) runFunc {
	return a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		s, err := c.Read(ctx)
		if err != nil {
			return err
		}
		return do(ctx, c, s, args)
	})
}

// withDirectory runs a command that needs the catalog and no mission.
func (a *App) withDirectory(do func(context.Context, *state.Store, *state.Directory, []string) error) runFunc {
	return a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		d, err := c.Directory(ctx)
		if err != nil {
			return err
		}
		return do(ctx, c, d, args)
	})
}
