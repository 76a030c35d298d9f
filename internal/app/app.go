// Package app puts the front ends together as one program. No other package imports more than one of them.
package app

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	templates "control-mision"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/frontend/forge/gitea"
	"control-mision/internal/frontend/lsp"
	"control-mision/internal/frontend/mcp"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
)

// Main runs the program as this process, and exits. Only mision-temporal has a dial, which reaches Temporal.
func Main(dial cluster.Dial) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a commit finish. A second one kills, which the next start recovers from.
	context.AfterFunc(ctx, stop)
	os.Exit(New(dial).Run(ctx, os.Args[1:]))
}

// New returns the command line, on this process's standard streams. The dial may be nil.
func New(dial cluster.Dial) *cli.App {
	w := wiring{version: version(), dial: dial}
	return &cli.App{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Templates: templates.Files, Version: w.version, Wiring: w,
	}
}

// version is what Go stamped from git: a tag, or else the commit's date and id.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

// wiring implements cli.Wiring.
type wiring struct {
	version string
	dial    cluster.Dial
}

func (w wiring) ServeMCP(ctx context.Context, c *state.Store, opts cli.MCPOptions, in io.Reader, out io.Writer) error {
	server := &mcp.Server{Store: c, As: opts.Actor, Tools: opts.Tools, Version: w.version}
	return server.Serve(ctx, in, out)
}

func (w wiring) ServeLSP(ctx context.Context, in io.Reader, out io.Writer) error {
	return lsp.Serve(ctx, w.version, in, out)
}

func (wiring) PollGitea(ctx context.Context, c *state.Store, sync func() error) ([]txn.Commit, error) {
	return forge.NewPoller(c, gitea.Connect).Poll(ctx, sync)
}

func (wiring) MergePull(ctx context.Context, s *state.View, request merger.PullMerge) (gitrepo.ID, error) {
	return forge.Connect(gitea.Connect).MergePull(ctx, s, request)
}

func (wiring) SetUpGitea(ctx context.Context, setup cli.GiteaSetup) (*cli.GiteaConnection, error) {
	connected, err := gitea.Setup(setup).Run(ctx)
	return (*cli.GiteaConnection)(connected), err
}
