package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

type dashboardLink struct {
	URL string `json:"url"`
}

func dashboardCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs a browser in to the dashboard",
		Long: "With --as, the browser acts as that person; without it, as the daemon's user.\n" +
			"The link works once, and within an hour. If the daemon has " + httpserver.TokenVariable +
			", this command needs it too.",
		Example: "  mision dashboard\n  mision dashboard --as luis\n  xdg-open \"$(mision dashboard)\"",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			daemon := c.Workspace.Daemon()
			if daemon == nil || daemon.URL == "" {
				return mission.Refuse(`start one: mision serve`, "no daemon serves this workspace")
			}
			keys, name, err := keyringFor(ctx, c, a.as)
			if err != nil {
				return err
			}
			link, err := keys.Link(daemon.URL, name, time.Now())
			if err != nil {
				return err
			}
			return emit(a, dashboardLink{link}, func(s dashboardLink) { a.out.Line(s.URL) })
		}),
	}
}

func mcpCommand(a *App) *cobra.Command {
	var tools []string
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the workspace to an agent, over the Model Context Protocol",
		Long:    "Speaks on standard input and output, for an agent's command line to start. It acts as --as, and needs no daemon.",
		Example: "  mision mcp --as rocket",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			return a.Wiring.ServeMCP(ctx, c, MCPOptions{Actor: a.as, Tools: tools}, a.Stdin, a.Stdout)
		}),
	}
	cmd.Flags().StringSliceVar(&tools, "tools", nil, "list only the tools with these `NAMES`, to save tokens")
	return cmd
}
