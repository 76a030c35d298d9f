package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/workspace"
)

func serveCommand(a *App) *cobra.Command {
	var opts ServeOptions
	var initialize bool
	var language string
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
				opts.Listen = ""
			}
			if language != "" && !initialize {
				return usageError(`--language goes with --init; a workspace's own is "language" in its config`)
			}
			c, err := openOrInit(cmd.Context(), a, a.path(optional(args)), len(args) > 0, initialize, language)
			if err != nil {
				return err
			}
			defer c.Close()
			return serve(cmd.Context(), a, c, opts)
		}),
	}
	cmd.Flags().BoolVar(&initialize, "init", false, "first make a workspace with an example, if there is none")
	languageFlag(cmd, &language)
	cmd.Flags().StringVar(&opts.Listen, "listen", httpserver.DefaultAddress,
		"the `ADDRESS` of the HTTP server; if the default is taken, the next free port")
	cmd.Flags().BoolVar(&opts.Poll, "poll", false, "look for changes on a timer, where the system reports none")
	return cmd
}

// openOrInit opens a workspace, after making one if --init asks for it. A folder that the user named must then be a
// workspace itself, and not only lie inside one.
func openOrInit(ctx context.Context, a *App, dir string, named, init bool, language string) (*state.Store, error) {
	c, err := a.open(dir)
	if !init {
		return c, err
	}
	if err == nil {
		if _, err := os.Stat(filepath.Join(dir, ".git")); !named || err == nil {
			return c, nil
		}
		c.Close()
	}
	if _, err := setup.Init(ctx,
		setup.Setup{Caller: a.caller(), Dir: dir, Templates: a.Templates, Example: true, Language: language}); err != nil {
		return nil, err
	}
	return a.open(dir)
}

// daemonStarted is what --json prints when the first pass is done.
type daemonStarted struct {
	Workspace string `json:"workspace"`
	workspace.Daemon
}

func serve(ctx context.Context, a *App, c *state.Store, opts ServeOptions) error {
	opts.As = a.as
	opts.Log = a.logger()
	opts.OnDashboard = func(link string) {
		if !a.json {
			a.out.Spans(ui.Green.Of("Dashboard "), ui.Bold.Of(link),
				ui.Dim.Of(`  (works once; "mision dashboard" gives another)`))
		}
	}
	opts.OnReady = func(daemon workspace.Daemon) {
		// A closed standard output is no reason to stop serving.
		_ = emit(a, daemonStarted{c.Workspace.Root, daemon}, func(s daemonStarted) { welcome(ctx, a, c, s) })
		_ = a.out.Flush()
	}
	return a.Wiring.Serve(ctx, c, opts)
}

func welcome(ctx context.Context, a *App, c *state.Store, s daemonStarted) {
	a.out.Spans(ui.Green.Of("Watching "), ui.Bold.Of(s.Workspace),
		ui.Dim.Of(fmt.Sprintf("  (%s/healthz; Ctrl-C stops)", s.URL)))
	view, err := c.Read(ctx)
	if err != nil || len(view.Items) > 1 {
		return
	}
	dir := render.ShortPath(s.Workspace)
	steps := &ui.Table{Indent: "  "}
	if it, _ := view.Mission(string(setup.ExampleID)); it != nil {
		steps.Add(ui.Plain.Of("Open"), ui.Bold.Of(filepath.Join(dir, it.Path)))
		steps.Add(
			ui.Plain.Of("Try"),
			ui.Plain.Of(i18n.Respell(`change "estado: pendiente" to "estado: en_progreso", and save`)),
		)
	}
	steps.Add(ui.Plain.Of("Create"),
		ui.Bold.Of(filepath.Join(dir, workspace.MissionsDir, view.Localize("id|my-mission"), workspace.MissionFile)))
	steps.Add(ui.Span{}, ui.Plain.Of(fmt.Sprintf("with one line: %q", view.Localize("# My mission"))))
	steps.Add(ui.Plain.Of("See"), ui.Plain.Of("git"+render.DirFlag(dir)+" log --oneline"))
	a.out.Line("")
	width := a.out.Width
	a.out.Width = 0 // a path that is cut cannot be opened
	a.out.Table(steps)
	a.out.Width = width
	a.out.Line("")
}
