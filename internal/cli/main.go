package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// Main runs the app as this process, and exits. With no version from the linker, it takes the module's.
func (a *App) Main() {
	StartWithRoom()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a commit finish. A second one kills, which the next start recovers from.
	context.AfterFunc(ctx, stop)
	if a.Version == "" {
		a.Version = "devel"
		if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
			a.Version = info.Main.Version
		}
	}
	a.Stdin, a.Stdout, a.Stderr = os.Stdin, os.Stdout, os.Stderr
	os.Exit(a.Run(ctx, os.Args[1:]))
}
