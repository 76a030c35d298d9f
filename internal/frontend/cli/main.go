package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// Main runs the app as this process, and exits.
func (a *App) Main() {
	StartWithRoom()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a commit finish. A second one kills, which the next start recovers from.
	context.AfterFunc(ctx, stop)
	a.Version = "devel"
	// Go stamps it from git: a tag, or else the commit's date and id.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		a.Version = info.Main.Version
	}
	a.Stdin, a.Stdout, a.Stderr = os.Stdin, os.Stdout, os.Stderr
	os.Exit(a.Run(ctx, os.Args[1:]))
}
