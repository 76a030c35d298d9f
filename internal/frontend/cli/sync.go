package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
)

func syncCommand(a *App) *cobra.Command {
	var opts control.SyncOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch, merge and push, and act on what is new in Gitea",
		Long: "Commits the pending edits, merges missions by field and by subtask, and pushes. It never forces or rebases,\n" +
			"and pushes nothing while a commit changes a file outside the workspace's folders.",
		Example: "  mision sync",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			done, err := control.Sync(ctx, c, opts)
			if (err == nil || fault.IsExternal(err)) && c.Workspace.Daemon() == nil {
				err = pollGitea(ctx, a, c, done, err)
			}
			var made []txn.Commit
			for _, report := range done.Reports {
				made = append(made, report.Commits...)
				for _, notice := range report.Notices {
					a.err.Line(notice)
				}
			}
			if waiting := done.Waiting(); waiting != nil && err != nil {
				a.err.Line(waiting.Message.String())
			}
			for _, note := range done.Conflicts {
				a.err.Problem("two clones changed the same thing, and both versions are kept", "see "+note)
			}
			if s, err := c.Read(ctx); err == nil {
				a.err.Diagnostics(s.Errors())
			}
			if err != nil {
				return err
			}
			return emit(a, done, func(done *gitsync.Result) {
				a.render.Commits(made)
				a.out.Line(fmt.Sprintf("In step with %s/%s: pulled %d, pushed %d.",
					done.Remote, done.Branch, done.Pulled, done.Pushed))
			})
		}),
	}
	cmd.Flags().BoolVar(&opts.AcceptRewrite, "accept-rewrite", false,
		"merge a remote whose history was rewritten, giving it back what it dropped")
	return cmd
}

// pollGitea polls once and pushes the result, as the daemon would. It does so even after a sync has failed, to say that in
// Gitea. With no token it does nothing.
func pollGitea(ctx context.Context, a *App, c *state.Store, done *gitsync.Result, syncErr error) error {
	if os.Getenv(state.TokenVariable) == "" {
		return syncErr
	}
	again := &gitsync.Result{Commit: done.Commit}
	made, pollErr := a.Wiring.PollGitea(ctx, c, func() error {
		again, syncErr = control.Sync(ctx, c, control.SyncOptions{})
		return syncErr
	})
	done.Add(made, again)
	return cmp.Or(syncErr, pollErr)
}
