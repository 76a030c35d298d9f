package app

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/api"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/frontend/forge/gitea"
	"control-mision/internal/frontend/telegram"
	"control-mision/internal/frontend/web"
	"control-mision/internal/service/daemon"
	"control-mision/internal/service/dispatch"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/gitrepo"
)

// spareThreads is how many threads the daemon adds for HTTP requests. While all its threads are busy, as they are
// during a pass, Go polls the network only every 10 ms.
const spareThreads = 6

func (w wiring) Serve(ctx context.Context, c *state.Store, opts cli.ServeOptions) error {
	if _, err := c.Read(ctx); err != nil {
		return err
	}
	if err := w.handoverIfRemote(ctx, c); err != nil {
		return err
	}
	lock, err := c.Workspace.LockDaemon(ctx)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	server, err := httpserver.Listen(ctx, opts.Listen)
	if err != nil {
		return &gitrepo.BusyError{Message: i18n.Of(err), Hint: "choose another address with --listen, as in 127.0.0.1:9000"}
	}
	if err := lock.SetURL(server.URL()); err != nil {
		return err
	}
	live, err := live.Follow(c)
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	loops, ctx := errgroup.WithContext(ctx)

	d := daemon.New(c, lock, opts.Log)
	d.Poll = opts.Poll
	poller := forge.NewPoller(c, gitea.Connect)
	poller.Wake = d.RemoteChanged
	d.Pollers = []daemon.Poller{poller}
	d.Ready = func() {
		server.Ready()
		opts.OnReady(lock.Daemon)
	}
	d.Dispatcher = dispatch.New(c, opts.Log)
	d.Dispatcher.MergePull = w.MergePull
	d.Dispatcher.Dial = w.dialOrHandOver(func(handover error) {
		opts.Log.Info("the executor is now temporal, so the daemon starts again as " + temporalProgram)
		loops.Go(func() error { return handover })
		<-ctx.Done()
	})
	server.Mux.Handle("POST "+gitea.WebhookPath, gitea.Webhook(c, d.RemoteChanged))
	w.mountAPIAndDashboard(c, live, server, opts)

	loops.Go(func() error {
		if token := strings.TrimSpace(os.Getenv(telegram.TokenVariable)); token != "" {
			bot := &telegram.Bot{Live: live, Log: opts.Log, Token: token, URL: os.Getenv(telegram.URLVariable)}
			bot.Run(ctx)
		}
		<-ctx.Done()
		live.Stop()
		return nil
	})
	loops.Go(func() error { return server.Serve(ctx) })
	loops.Go(func() error { return d.Run(ctx) })
	err = loops.Wait()
	opts.Log.Info("stopped")
	return err
}

// mountAPIAndDashboard adds the routes that need the token. With no token they stay closed, and the daemon runs on.
func (w wiring) mountAPIAndDashboard(
	c *state.Store, live *live.Live, server *httpserver.Server, opts cli.ServeOptions,
) {
	keys, err := httpserver.OpenKeyring(c)
	if err != nil {
		_, hint := fault.Explain(err)
		opts.Log.Warn("the dashboard and the API are closed", "error", err.Error(), "hint", hint)
		return
	}
	routes := http.NewServeMux()
	(&api.API{Live: live, As: opts.As, Version: w.version, MergePull: w.MergePull}).Mount(routes)
	(&web.Dashboard{Live: live, As: opts.As, MergePull: w.MergePull}).Mount(routes)
	gate := server.Gate(keys, web.DenialPage)
	gate.Provider = gitea.SignIn{Live: live}
	gate.Log = opts.Log
	server.Mux.Handle("/", gate.Guard(routes))
	if server.Exposed() {
		opts.Log.Warn("other machines can reach the dashboard, with no encryption",
			"hint", "listen on 127.0.0.1, behind a proxy that adds TLS")
	}
	opts.OnDashboard(keys.Workspace.Link(server.URL(), time.Now()))
}
