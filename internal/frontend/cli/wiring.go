package cli

import (
	"context"
	"io"
	"log/slog"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// MCPOptions say whom an MCP server acts as, and which tools it lists. With none named, it lists all that apply.
type MCPOptions struct {
	Actor string
	Tools []string
}

// Wiring gives the command line the other front ends, which it must not import. Package app implements it.
type Wiring interface {
	// Serve runs the daemon with its front ends, until the context ends.
	Serve(ctx context.Context, c *state.Store, opts ServeOptions) error
	// ServeMCP speaks the Model Context Protocol for an actor, until the input or the context ends.
	ServeMCP(ctx context.Context, c *state.Store, opts MCPOptions, in io.Reader, out io.Writer) error
	// ServeLSP speaks the Language Server Protocol, until the editor leaves or the context ends.
	ServeLSP(ctx context.Context, in io.Reader, out io.Writer) error
	// PollGitea acts once on what is new in Gitea, has sync push the commits that it made, and returns them.
	PollGitea(ctx context.Context, c *state.Store, sync func() error) ([]txn.Commit, error)
	// MergePull has Gitea merge the pull request of a mission's branch.
	MergePull(ctx context.Context, s *state.View, request merger.PullMerge) (gitrepo.ID, error)
	// SetUpGitea connects a workspace to Gitea.
	SetUpGitea(ctx context.Context, setup GiteaSetup) (*GiteaConnection, error)

	// DispatcherDial returns the way for a dispatcher to reach Temporal. Its error is always a Handover.
	DispatcherDial(ctx context.Context, c *state.Store) (cluster.Dial, error)
	// WorkerDial returns the way for a worker to reach Temporal. Its error may be a Handover.
	WorkerDial() (cluster.Dial, error)
	// CheckHandover fails if a program that this one cannot stand in for has handed the command over.
	CheckHandover() error
}

// A Handover is an error that ends a command, so that another program can run it with the same arguments.
// Calling it starts that program, and returns only if it cannot.
type Handover func(args []string) error

func (Handover) Error() string { return "another program must run this command" }

// ServeOptions configure the daemon.
type ServeOptions struct {
	// Listen is the address of the HTTP server, or "" for the default one.
	Listen string
	// Poll looks for changed files on a timer.
	Poll bool
	// As is who acts when a request names nobody.
	As  string
	Log *slog.Logger
	// OnDashboard is given a link that signs a browser in.
	OnDashboard func(link string)
	// OnReady is called after the first pass.
	OnReady func(workspace.Daemon)
}

// GiteaSetup has the arguments of "gitea setup". Package app converts it to a gitea.Setup, which explains the fields.
type GiteaSetup struct {
	Store          *state.Store
	As             string
	Remote, Server string
	Repo           config.Slug
	URL, Listen    string
	RequireCheck   bool
	Progress       func(string)
}

// A GiteaConnection is what "gitea setup --json" prints.
type GiteaConnection struct {
	Server   string      `json:"url"`
	Repo     config.Slug `json:"repo"`
	Remote   string      `json:"remote"`
	Branch   string      `json:"branch"`
	Account  string      `json:"account"`
	Webhook  string      `json:"webhook,omitempty"`
	Required bool        `json:"required_check"`
}
