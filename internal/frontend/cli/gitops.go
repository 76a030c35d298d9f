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
	"control-mision/internal/frontend/forge"
	"control-mision/internal/frontend/forge/gitea"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/trust"
)

func (a *App) gitopsCommands() []*cobra.Command {
	return []*cobra.Command{
		a.syncCommand(), group("gitea", "Connect the workspace to Gitea", a.giteaSetup()), a.hooksCommand(),
		a.mergeFileCommand(), a.trustCommand(), a.importCommand(),
	}
}

func (a *App) syncCommand() *cobra.Command {
	var opts control.SyncOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch, merge and push, and act on what is new in Gitea",
		Long: "Commits the pending edits, merges missions by field and by subtask, and pushes. It never forces or rebases,\n" +
			"and pushes nothing while a commit changes a file outside the workspace's folders.",
		Example: "  mision sync",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			done, err := c.Sync(ctx, opts)
			if err == nil && c.Workspace().Daemon() == nil {
				err = a.pollGitea(ctx, c, done)
			}
			var made []control.Made
			for _, report := range done.Reports {
				made = append(made, report.Made...)
				for _, notice := range report.Notices {
					a.err.line(notice)
				}
			}
			if waiting := done.Waiting(); waiting != nil && err != nil {
				a.err.line(waiting.Message)
			}
			for _, note := range done.Conflicts {
				a.err.problem("two clones changed the same thing, and both versions are kept", "see "+note)
			}
			if s, failure := c.Survey(ctx); failure == nil {
				a.err.diagnostics(s.Errors())
			}
			if err != nil {
				return err
			}
			return emit(a, done, func(done *control.Synced) {
				a.printCommits(commits(made))
				a.out.line(fmt.Sprintf("In step with %s/%s: pulled %d, pushed %d.",
					done.Remote, done.Branch, done.Pulled, done.Pushed))
			})
		}),
	}
	cmd.Flags().BoolVar(&opts.AcceptRewrite, "accept-rewrite", false,
		"merge a remote whose history was rewritten, giving it back what it dropped")
	return cmd
}

// pollGitea does without the daemon what the daemon would. A clone with no token only syncs.
func (a *App) pollGitea(ctx context.Context, c *control.Control, done *control.Synced) error {
	if os.Getenv(control.TokenVariable) == "" {
		return nil
	}
	made, failure := forge.NewPoller(c, gitea.Connect).Poll(ctx)
	if len(made) == 0 {
		return failure
	}
	again, err := c.Sync(ctx, control.SyncOptions{})
	done.Add(made, again)
	return cmp.Or(err, failure)
}

func (a *App) giteaSetup() *cobra.Command {
	var setup gitea.Setup
	var repo string
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Write the config, push the branch, and create the webhook",
		Long: "Takes the server and the repository from the git remote, and the token from " + control.TokenVariable + ".\n" +
			"With --url it creates a webhook, signed with " + gitea.SecretVariable + ", and tests a delivery.\n" +
			"Without it, polling alone does everything. It can be run again.",
		Example: "  mision gitea setup\n  mision gitea setup --url http://build.example.com:8000 --require-check",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			setup.Control, setup.As, setup.Repo = c, a.as, config.Slug(repo)
			setup.Progress = func(text string) {
				a.err.spans(green.of("ok  "), plain.of(text))
				_ = a.err.flush() // there is nowhere to report it
			}
			done, err := setup.Run(ctx)
			if err != nil {
				return err
			}
			return emit(a, done, func(done *gitea.Connected) {
				a.out.line(fmt.Sprintf(`Connected to %s/%s. Run "mision serve" with the same variables.`, done.Server, done.Repo))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&setup.URL, "url", "", "the `URL` at which Gitea reaches the daemon")
	flags.BoolVar(&setup.RequireCheck, "require-check", false, "make pull requests need the status "+forge.StatusContext)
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

func (a *App) trustCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Review what can execute, spend or reach a server, and let it take effect",
		Long: "Shows what changed since this machine last trusted the workspace, and asks. Until then those settings have\n" +
			"no effect, and event scripts and runs are paused. The record is in your config folder, where no push can change it.",
		Example: "  mision trust\n  mision trust --yes",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			s, err := c.Survey(ctx)
			if err != nil {
				return err
			}
			result := trusted{Changes: s.Untrusted()}
			if !a.json {
				a.printChanges(result.Changes)
			}
			result.Trusted = len(result.Changes) == 0 || yes || a.confirm("Trust these changes on this machine?")
			if result.Trusted && (yes || len(result.Changes) > 0) {
				if err := c.Trust(ctx, a.caller(), result.Changes); err != nil {
					return err
				}
			}
			err = emit(a, result, func(r trusted) {
				if r.Trusted {
					a.out.line("All is trusted.")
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

func (a *App) printChanges(changes []trust.Change) {
	for _, change := range changes {
		a.out.spans(bold.of(document.OneLine(change.Name)))
		for _, line := range document.DiffLines(change.Before, change.After) {
			a.out.spans(map[byte]style{'-': red, '+': green}[line[0]].of("  " + line))
		}
	}
}

// confirm asks on a terminal. Anywhere else the answer is no.
func (a *App) confirm(question string) bool {
	if f, ok := a.Stdin.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) || a.json || a.out.flush() != nil {
		return false
	}
	a.err.write(bold.of(question + " [y/N] "))
	_ = a.err.flush() // the question is lost at worst, and so is answered no
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n')
	answer = document.Fold(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes" || answer == "s" || answer == "si"
}

func (a *App) printReview(review *control.Review) {
	if !review.Relevant {
		a.out.line("No workspace file changes.")
		return
	}
	if review.Diagnostics.Failed() {
		return
	}
	a.out.spans(bold.of("What merging this does"))
	if len(review.Missions) == 0 {
		a.out.line("  No mission changes.")
	}
	for _, effect := range review.Missions {
		a.out.spans(bold.of("  "+string(effect.ID)),
			plain.of(fmt.Sprintf(" (%s) %s", document.OneLine(effect.Name), effect.Outcome())))
		for _, step := range effect.Steps {
			a.out.line("    " + step)
		}
		for _, task := range effect.Starts {
			a.out.line(fmt.Sprintf("    %s can start, for %s", task.ID, document.OneLine(task.Assignee)))
		}
	}
	if len(review.Executable) > 0 {
		a.out.spans(bold.of(`It changes what can execute, which will need "mision trust"`))
		a.printChanges(review.Executable)
	}
}
