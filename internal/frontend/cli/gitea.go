package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/config"
)

func giteaCommand(a *App) *cobra.Command {
	return group("gitea", "Connect the workspace to Gitea", giteaSetup(a))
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
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			setup.Store, setup.As, setup.Repo = c, a.as, config.Slug(repo)
			setup.Progress = func(text string) { a.err.Notice(ui.Green.Of("ok  "), ui.Plain.Of(text)) }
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
