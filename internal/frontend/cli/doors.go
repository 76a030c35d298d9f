package cli

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"control-mision/internal/core/control"
	"control-mision/internal/frontend/api"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/frontend/mcp"
	"control-mision/internal/frontend/telegram"
	"control-mision/internal/frontend/web"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// openDoors adds the routes and the loops that the daemon serves beside its own.
func (a *App) openDoors(
	ctx context.Context, c *control.Control, server *httpserver.Server, log *slog.Logger, loops *errgroup.Group,
) error {
	live, err := c.Follow()
	if err != nil {
		return err
	}
	loops.Go(func() error {
		if token := strings.TrimSpace(os.Getenv(telegram.TokenVariable)); token != "" {
			(&telegram.Bot{Live: live, Log: log, Token: token, URL: os.Getenv(telegram.URLVariable)}).Run(ctx)
		}
		<-ctx.Done()
		live.Stop()
		return nil
	})
	token, err := loadToken(c)
	if err != nil {
		_, hint := control.Explain(err)
		log.Warn("the dashboard and the API are closed", "error", err.Error(), "hint", hint)
		return nil
	}
	routes := http.NewServeMux()
	(&api.API{Live: live, As: a.as, Version: a.Version}).Mount(routes)
	(&web.Dashboard{Live: live, As: a.as}).Mount(routes)
	server.Mux.Handle("/", server.Gate(token, web.SignInPage).Guard(routes))
	if server.Exposed() {
		log.Warn("other machines can reach the dashboard, with no encryption", "hint",
			"listen on 127.0.0.1, behind a proxy that adds TLS")
	}
	if !a.json {
		a.out.Spans(ui.Green.Of("Dashboard "), ui.Bold.Of(token.Link(server.URL(), time.Now())),
			ui.Dim.Of(`  (works once; "mision dashboard" gives another)`))
	}
	return nil
}

func loadToken(c *control.Control) (httpserver.Token, error) {
	if err := c.Caller(control.Caller{}).NotInRun("have the token"); err != nil {
		return "", err
	}
	token, err := httpserver.LoadToken(c.Workspace().Root)
	if err != nil {
		return "", mission.Refuse("set "+httpserver.TokenVariable+", or mend your config folder",
			"there is no token: %v", err)
	}
	return token, nil
}

func doorCommands(a *App) []*cobra.Command {
	return []*cobra.Command{dashboardCommand(a), tokenCommand(a), mcpCommand(a)}
}

type signIn struct {
	URL string `json:"url"`
}

func dashboardCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs a browser in to the dashboard",
		Long: "The link works once, and within an hour. If the daemon has " + httpserver.TokenVariable +
			", this command needs it too.",
		Example:           "  mision dashboard\n  xdg-open \"$(mision dashboard)\"",
		Args:              arguments(0, 0),
		ValidArgsFunction: a.complete(),
		RunE: a.withControl(func(_ context.Context, c *control.Control, _ []string) error {
			daemon := c.Workspace().Daemon()
			if daemon == nil || daemon.URL == "" {
				return mission.Refuse(`start one: mision serve`, "no daemon serves this workspace")
			}
			token, err := loadToken(c)
			if err != nil {
				return err
			}
			return emit(a, signIn{token.Link(daemon.URL, time.Now())}, func(s signIn) { a.out.Line(s.URL) })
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
		Example:           "  curl -H \"Authorization: Bearer $(mision token)\" http://127.0.0.1:8000/api/v1/missions",
		Args:              arguments(0, 0),
		ValidArgsFunction: a.complete(),
		RunE: a.withControl(func(_ context.Context, c *control.Control, _ []string) error {
			token, err := loadToken(c)
			if err != nil {
				return err
			}
			return emit(a, printedToken{token}, func(s printedToken) { a.out.Line(string(s.Token)) })
		}),
	}
}

func mcpCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "mcp",
		Short:             "Serve the workspace to an agent, over the Model Context Protocol",
		Long:              "Speaks on standard input and output, for an agent's command line to start. It acts as --as, and needs no daemon.",
		Example:           "  mision mcp --as rocket",
		Args:              arguments(0, 0),
		ValidArgsFunction: a.complete(),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			return (&mcp.Server{Control: c, As: a.as, Version: a.Version}).Serve(ctx, a.Stdin, a.Stdout)
		}),
	}
}
