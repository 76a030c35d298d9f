// Command mision is Control de Misión.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	templates "control-mision"
	"control-mision/internal/cli"
)

func main() {
	cli.StartWithRoom()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a commit finish. A second one kills, which the next start recovers from.
	context.AfterFunc(ctx, stop)
	app := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Templates: templates.Files, Version: buildVersion()}
	os.Exit(app.Run(ctx, os.Args[1:]))
}

// buildVersion is what Go stamped from git: a tag, or else the commit's date and id.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
