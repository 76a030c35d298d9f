package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/trust"
)

func gitopsCommands(a *App) []*cobra.Command {
	return []*cobra.Command{
		syncCommand(a), group("gitea", "Connect the workspace to Gitea", giteaSetup(a)), hooksCommand(a),
		mergeFileCommand(a), trustCommand(a), importCommand(a),
	}
}

func syncCommand(a *App) *cobra.Command {
	var opts control.SyncOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch, merge and push, and act on what is new in Gitea",
		Long: "Commits the pending edits, merges missions by field and by subtask, and pushes. It never forces or rebases,\n" +
			"and pushes nothing while a commit changes a file outside the workspace's folders.",
		Example: "  mision sync",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *state.Store, _ []string) error {
			done, err := control.Sync(ctx, c, opts)
			if err == nil && c.Workspace.Daemon() == nil {
				err = pollGitea(ctx, a, c, done)
			}
			var made []txn.Commit
			for _, report := range done.Reports {
				made = append(made, report.Commits...)
				for _, notice := range report.Notices {
					a.err.Line(notice)
				}
			}
			if waiting := done.Waiting(); waiting != nil && err != nil {
				a.err.Line(waiting.Message)
			}
			for _, note := range done.Conflicts {
				a.err.Problem("two clones changed the same thing, and both versions are kept", "see "+note)
			}
			if s, failure := c.Read(ctx); failure == nil {
				a.err.Diagnostics(s.Errors())
			}
			if err != nil {
				return err
			}
			return emit(a, done, func(done *gitsync.Synced) {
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

// pollGitea does without the daemon what the daemon would. A clone with no token only syncs.
func pollGitea(ctx context.Context, a *App, c *state.Store, done *gitsync.Synced) error {
	if os.Getenv(state.TokenVariable) == "" {
		return nil
	}
	made, failure := a.Wiring.PollGitea(ctx, c)
	if len(made) == 0 {
		return failure
	}
	again, err := control.Sync(ctx, c, control.SyncOptions{})
	done.Add(made, again)
	return cmp.Or(err, failure)
}

func giteaSetup(a *App) *cobra.Command {
	var setup GiteaSetup
	var repo string
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Write the config, push the branch, and create the webhook",
		Long: "Takes the server and the repository from the git remote, and the token from " + state.TokenVariable + ".\n" +
			"With --url it creates a webhook, signed with " + config.WebhookSecretVariable + ", and tests a delivery.\n" +
			"Without it, polling alone does everything. It can be run again.",
		Example: "  mision gitea setup\n  mision gitea setup --url http://build.example.com:8000 --require-check",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *state.Store, _ []string) error {
			setup.Control, setup.As, setup.Repo = c, a.as, config.Slug(repo)
			setup.Progress = func(text string) {
				a.err.Spans(ui.Green.Of("ok  "), ui.Plain.Of(text))
				_ = a.err.Flush() // there is nowhere to report it
			}
			done, err := a.Wiring.SetUpGitea(ctx, setup)
			if err != nil {
				return err
			}
			return emit(a, done, func(done *GiteaConnection) {
				a.out.Line(fmt.Sprintf(`Connected to %s/%s. Run "mision serve" with the same variables.`, done.Server, done.Repo))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&setup.URL, "url", "", "the `URL` at which Gitea reaches the daemon")
	flags.BoolVar(&setup.RequireCheck, "require-check", false, "make pull requests need the status "+config.StatusContext)
	flags.StringVar(&setup.Server, "server", "", "Gitea's `URL`, if the remote does not tell it")
	flags.StringVar(&repo, "repo", "", "the repository, as `OWNER/NAME`, if the remote does not tell it")
	flags.StringVar(&setup.Remote, "remote", "", "the git remote's `NAME` (default origin)")
	flags.StringVar(&setup.Listen, "listen", "",
		"the `ADDRESS` at which to take the test delivery, if no daemon is running")
	return cmd
}

// trusted is what "trust --json" prints.
type trusted struct {
	Changes []trust.Change `json:"changes"`
	Trusted bool           `json:"trusted"`
}

func trustCommand(a *App) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Review what can execute, spend or reach a server, and let it take effect",
		Long: "Shows what changed since this machine last trusted the workspace, and asks. Until then those settings have\n" +
			"no effect, and event scripts and runs are paused. The record is in your config folder, where no push can change it.",
		Example: "  mision trust\n  mision trust --yes",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *state.Store, _ []string) error {
			s, err := c.Read(ctx)
			if err != nil {
				return err
			}
			result := trusted{Changes: s.Untrusted()}
			if !a.json {
				a.render.Changes(result.Changes)
			}
			result.Trusted = len(result.Changes) == 0 || yes || a.confirm("Trust these changes on this machine?")
			if result.Trusted && (yes || len(result.Changes) > 0) {
				if err := txn.Trust(ctx, c, a.caller(), result.Changes); err != nil {
					return err
				}
			}
			err = emit(a, result, func(r trusted) {
				if r.Trusted {
					a.out.Line("All is trusted.")
				}
			})
			if !result.Trusted {
				return mission.Refuse(`when you have read the changes: "mision trust --yes"`, "nothing was trusted")
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// confirm asks on a terminal. Anywhere else the answer is no.
func (a *App) confirm(question string) bool {
	if f, ok := a.Stdin.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) || a.json || a.out.Flush() != nil {
		return false
	}
	a.err.Print(ui.Bold.Of(question + " [y/N] "))
	_ = a.err.Flush() // the question is lost at worst, and so is answered no
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n')
	answer = document.Fold(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes" || answer == "s" || answer == "si"
}
