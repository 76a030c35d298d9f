package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/setup"
	"control-mision/internal/rules/teampack"
)

func initCommand(a *App) *cobra.Command {
	var options setup.Setup
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Make a workspace",
		Long: "Writes and commits the config, the agents and the workflows, after \"git init\" if need be.\n" +
			"It overwrites nothing and installs no hook.\n\n" +
			"For a code repository, --branch is the recommended way: the missions get a branch with a history\n" +
			"of its own, checked out at DIR, and commands run from the code's checkout find it.",
		Example: "  mision init misiones --example\n  mision init --language en missions\n  mision init --branch misiones ../misiones\n  mision init --pack bach",
		Args:    arguments(0, 1),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			options.Dir, options.From, options.Templates = a.path(optional(args)), a.dir, a.Templates
			options.Caller = a.caller()
			done, err := setup.Init(cmd.Context(), options)
			if err != nil {
				return err
			}
			return emit(a, done, a.render.Installed)
		}),
	}
	languageFlag(cmd, &options.Language)
	cmd.Flags().BoolVar(&options.Example, "example", false, "add an example mission")
	cmd.Flags().StringVar(&options.Branch, "branch", "", "keep the workspace on the branch `NAME` of this repository")
	cmd.Flags().StringVar(&options.Pack, "pack", "",
		"add the optional team `NAME`, also to a workspace that exists: "+strings.Join(teampack.Names(), ", "))
	// There may be no workspace yet, which the other flags' completion needs.
	_ = cmd.RegisterFlagCompletionFunc("pack",
		cobra.FixedCompletions(teampack.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
