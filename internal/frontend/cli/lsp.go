package cli

import "github.com/spf13/cobra"

func lspCommand(a *App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Help an editor with missions, agents and the config, over the Language Server Protocol",
		Long: "Speaks on standard input and output, for an editor to start. It finds the workspace of each file that is\n" +
			"opened, leaves other files alone, commits nothing, and needs no daemon.",
		Example: "  mision lsp",
		Args:    arguments(0, 0),
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			return a.Wiring.ServeLSP(cmd.Context(), a.Stdin, a.Stdout)
		}),
	}
	cmd.Flags().Bool("stdio", false, "changes nothing; some editors pass it to every server")
	return cmd
}
