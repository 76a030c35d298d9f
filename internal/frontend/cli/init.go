package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/teampack"
)

func (a *App) initCommand() *cobra.Command {
	var setup control.Setup
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Make a workspace",
		Long: "Writes and commits the config, the agents and the workflows, after \"git init\" if need be.\n" +
			"It overwrites nothing and installs no hook.\n\n" +
			"For a code repository, --branch is the recommended way: the missions get a branch with a history\n" +
			"of its own, checked out at DIR, and commands run from the code's checkout find it.",
		Example: "  mision init misiones --example\n  mision init --branch misiones ../misiones\n  mision init --pack bach",
		Args:    arguments(0, 1),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			setup.Dir, setup.From, setup.Templates = a.path(optional(args)), a.dir, a.Templates
			setup.Caller = a.caller()
			done, err := control.Init(cmd.Context(), setup)
			if err != nil {
				return err
			}
			return emit(a, done, a.printInstalled)
		}),
	}
	cmd.Flags().BoolVar(&setup.Example, "example", false, "add an example mission")
	cmd.Flags().StringVar(&setup.Branch, "branch", "", "keep the workspace on the branch `NAME` of this repository")
	cmd.Flags().StringVar(&setup.Pack, "pack", "",
		"add the optional team `NAME`, also to a workspace that exists: "+strings.Join(teampack.Names(), ", "))
	// There may be no workspace yet, which the other flags' completion needs.
	_ = cmd.RegisterFlagCompletionFunc("pack",
		cobra.FixedCompletions(teampack.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *App) printInstalled(done *control.Installed) {
	dir := nearby(done.Workspace)
	if len(done.Written) == 0 {
		a.out.line(fmt.Sprintf("The workspace %s has every file already.", done.Workspace))
	} else {
		a.out.spans(green.of("Workspace ready"), plain.of(fmt.Sprintf(" in %s: %s committed on %s.",
			done.Workspace, mission.Plural(len(done.Written), "file"), done.Branch)))
	}
	if done.Setup != "" {
		a.out.line("Agents' folders will be set up with: " + done.Setup)
	}
	if len(done.Copy) > 0 {
		a.out.line("These will be copied there from your checkout, and never committed: " + strings.Join(done.Copy, ", "))
	}
	if len(done.Checks) > 0 {
		a.out.line("Agents' changes will have to pass " + strings.Join(done.Checks,
			", ") + `. Change that under "checks" in control-mision/config.yaml.`)
	}
	if len(done.NotCopied) > 0 {
		a.out.line(
			fmt.Sprintf(`git ignores %s, so agents and checks go without. If they need that, add it to "copy" under "setup".`,
				strings.Join(done.NotCopied, ", ")))
	}
	if done.Example != "" {
		a.out.line("The example mission is " + filepath.Join(dir, done.Example))
	}
	at := elsewhere(dir)
	next := &table{indent: "  "}
	if done.Setup != "" || len(done.Checks) > 0 {
		next.add(bold.of(fmt.Sprintf("mision%s check", at)),
			dim.of("see that the setup and the checks pass on a clean checkout"))
	}
	next.add(bold.of(fmt.Sprintf("mision%s serve", at)), dim.of("watch the files, and commit each transition"))
	next.add(bold.of(fmt.Sprintf(`mision%s new "NAME"`, at)), dim.of("create a mission"))
	a.out.line("\nNext:")
	a.out.table(next)
}
