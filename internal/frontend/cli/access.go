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
		Long: "The link works once, and within an hour. If the daemon has " + httpserver.TokenVariable +
			", this command needs it too.",
		Example: "  mision dashboard\n  xdg-open \"$(mision dashboard)\"",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(_ context.Context, c *state.Store, _ []string) error {
			daemon := c.Workspace.Daemon()
			if daemon == nil || daemon.URL == "" {
				return mission.Refuse(`start one: mision serve`, "no daemon serves this workspace")
			}
			token, err := httpserver.WorkspaceToken(c)
			if err != nil {
				return err
			}
			return emit(a, dashboardLink{token.Link(daemon.URL, time.Now())}, func(s dashboardLink) { a.out.Line(s.URL) })
		}),
	}
}

type printedToken struct {
	Token httpserver.Token `json:"token"`
}

func tokenCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Print the token of the API and the dashboard",
		Long: "It is " + httpserver.TokenVariable +
			", or else one that is made for this workspace and kept in your config folder.",
		Example: "  curl -H \"Authorization: Bearer $(mision token)\" http://127.0.0.1:8000/api/v1/missions",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(_ context.Context, c *state.Store, _ []string) error {
			token, err := httpserver.WorkspaceToken(c)
			if err != nil {
				return err
			}
			return emit(a, printedToken{token}, func(s printedToken) { a.out.Line(string(s.Token)) })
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
