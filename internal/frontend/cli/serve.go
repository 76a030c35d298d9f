package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"control-mision/internal/core/control"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/frontend/forge/gitea"
	"control-mision/internal/service/daemon"
	"control-mision/internal/service/dispatch"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// spareThreads are for requests.
const spareThreads = 6

type serveOptions struct {
	init, poll bool
	listen     string
}

func serveCommand(a *App) *cobra.Command {
	var opts serveOptions
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Watch the files, and commit each transition",
		Long: "Validates each save, advances the missions and commits, until it is stopped with Ctrl-C.\n" +
			"It first catches up on what changed while it was not running. One daemon serves a workspace.\n" +
			"The log goes to standard error; with --json, as one object a line.",
		Example: "  mision serve --init ../misiones\n  mision serve --listen 127.0.0.1:9000",
		Args:    arguments(0, 1),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("listen") {
				opts.listen = ""
			}
			return a.serve(cmd.Context(), a.path(optional(args)), len(args) > 0, opts)
		}),
	}
	cmd.Flags().BoolVar(&opts.init, "init", false, "first make a workspace with an example, if there is none")
	cmd.Flags().StringVar(&opts.listen, "listen", httpserver.DefaultAddress,
		"the `ADDRESS` of the HTTP server; if the default is taken, the next free port")
	cmd.Flags().BoolVar(&opts.poll, "poll", false, "look for changes on a timer, where the system reports none")
	return cmd
}

// openOrInit makes a workspace if --init asks for it. A folder that was named must be one itself, and not only lie in one.
func openOrInit(ctx context.Context, a *App, dir string, named, init bool) (*control.Control, error) {
	c, err := control.OpenAs(a.caller(), dir)
	if !init {
		return c, err
	}
	if err == nil {
		if _, inside := os.Stat(filepath.Join(dir, ".git")); !named || inside == nil {
			return c, nil
		}
		c.Close()
	}
	if _, err := control.Init(ctx,
		control.Setup{Caller: a.caller(), Dir: dir, Templates: a.Templates, Example: true}); err != nil {
		return nil, err
	}
	return control.OpenAs(a.caller(), dir)
}

// serving is what --json prints when the first pass is done.
type serving struct {
	Workspace string `json:"workspace"`
	workspace.Daemon
}

func (a *App) serve(ctx context.Context, dir string, named bool, opts serveOptions) error {
	c, err := openOrInit(ctx, a, dir, named, opts.init)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Survey(ctx); err != nil {
		return err
	}
	if err := a.handOverFor(ctx, c); err != nil {
		return err
	}
	presence, err := c.Workspace().LockDaemon(ctx)
	if err != nil {
		return err
	}
	defer presence.Unlock()
	server, err := httpserver.Listen(ctx, opts.listen)
	if err != nil {
		return &gitrepo.BusyError{Message: err.Error(), Hint: "choose another address with --listen, as in 127.0.0.1:9000"}
	}
	if err := presence.SetURL(server.URL()); err != nil {
		return err
	}
	// Go looks at the network only every 10 ms while all its threads are busy, as they are through a pass. The system does better.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	log := a.logger()
	d := daemon.New(c, presence, log)
	d.Poll = opts.poll
	d.Pollers = []daemon.Poller{forge.NewPoller(c, gitea.Connect)}
	d.Dispatcher = dispatch.New(c, log)
	server.Mux.Handle("POST "+gitea.WebhookPath, gitea.Webhook(c, d.RemoteChanged))
	d.Ready = func() {
		server.Ready()
		// A closed standard output is no reason to stop serving.
		_ = emit(a, serving{c.Workspace().Root, presence.Daemon}, func(s serving) { welcome(ctx, a, c, s) })
		_ = a.out.Flush()
	}
	loops, ctx := errgroup.WithContext(ctx)
	d.Dispatcher.Dial = a.dial(func(handover error) {
		log.Info("the executor is now temporal, so the daemon starts again as " + secondProgram)
		loops.Go(func() error { return handover })
		<-ctx.Done()
	})
	if err := a.openDoors(ctx, c, server, log, loops); err != nil {
		return err
	}
	loops.Go(func() error { return server.Serve(ctx) })
	loops.Go(func() error { return d.Run(ctx) })
	err = loops.Wait()
	log.Info("stopped")
	return err
}

func (a *App) logger() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(escaper{a.Stderr}, nil))
	}
	return slog.New(ui.NewLogHandler(a.err))
}

func welcome(ctx context.Context, a *App, c *control.Control, s serving) {
	a.out.Spans(
		ui.Green.Of("Watching "),
		ui.Bold.Of(s.Workspace),
		ui.Dim.Of(fmt.Sprintf("  (%s/healthz; Ctrl-C stops)", s.URL)),
	)
	survey, err := c.Survey(ctx)
	if err != nil || len(survey.Items) > 1 {
		return
	}
	dir := render.Nearby(s.Workspace)
	steps := &ui.Table{Indent: "  "}
	if it, _ := survey.Mission(string(control.ExampleID)); it != nil {
		steps.Add(ui.Plain.Of("Open"), ui.Bold.Of(filepath.Join(dir, it.Path)))
		steps.Add(ui.Plain.Of("Try"), ui.Plain.Of(`change "estado: pendiente" to "estado: en_progreso", and save`))
	}
	steps.Add(ui.Plain.Of("Create"),
		ui.Bold.Of(filepath.Join(dir, workspace.MissionsDir, "proyecto-002", workspace.MissionFile)))
	steps.Add(ui.Span{}, ui.Plain.Of(`with three lines: "---", "nombre: Mi misión" and "---"`))
	steps.Add(ui.Plain.Of("See"), ui.Plain.Of("git"+render.Elsewhere(dir)+" log --oneline"))
	a.out.Line("")
	width := a.out.Width
	a.out.Width = 0 // a path that is cut cannot be opened
	a.out.Table(steps)
	a.out.Width = width
	a.out.Line("")
}
