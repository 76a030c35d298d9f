package cli

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
)

// Command builds the tree of commands.
func (a *App) Command() *cobra.Command {
	var version bool
	root := &cobra.Command{
		Use:   "mision",
		Short: "Coordinate agents and people through markdown files in git",
		Long: "Control de Misión keeps missions as markdown files in a git repository. It validates them,\n" +
			"advances their states, and commits every transition: the history is the git log.",
		Example:       "  mision serve --init misiones\n  mision new \"Migrate the login to OIDC\" --approve\n  mision status",
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if !version {
				return cmd.Help()
			}
			return emit(a, versionInfo{a.Version, runtime.Version()}, func(v versionInfo) { a.out.Line("mision " + v.Version) })
		}),
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.Flags().BoolVar(&version, "version", false, "print the version")
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "run as if started in `DIR`")
	flags.BoolVar(&a.json, "json", false, "print one JSON value")
	flags.StringVar(&a.as, "as", "", "act as the agent or person `NAME` (default $MISION_AS, or git's user)")
	a.completeFlag(root, "as", members)
	addGroup(root, "Run:", dashboardCommand(a), tokenCommand(a), mcpCommand(a), initCommand(a), serveCommand(a),
		reconcileCommand(a), validateCommand(a), doctorCommand(a), lspCommand(a))
	addGroup(root, "Look:", statusCommand(a), listCommand(a), showCommand(a), searchCommand(a), readyCommand(a),
		whyCommand(a), logCommand(a))
	addGroup(
		root,
		"Act:",
		append(verbCommands(a, false), newCommand(a), setCommand(a), renameCommand(a), taskCommand(a))...)
	addGroup(root, "Team:", agentCommand(a), skillCommand(a), docCommand(a), doCommand(a), planCommand(a),
		msgCommand(a), askCommand(a), decideCommand(a), metricsCommand(a), reportCommand(a), docsCommand(a),
		archiveCommand(a), commentCommand(a))
	addGroup(root, "Agents' work:", partnerCommand(a), runCommand(a), checkCommand(a), cleanCommand(a),
		workerCommand(a), chatCommand(a), steerCommand(a), takeoverCommand(a), primeCommand(a),
		diffCommand(a), auditCommand(a))
	addGroup(root, "Merge:", mergeCommand(a), updateCommand(a))
	addGroup(root, "Share:", syncCommand(a), giteaCommand(a), hooksCommand(a), mergeFileCommand(a), trustCommand(a),
		importCommand(a))
	return root
}

// addGroup adds commands under a heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(withoutFiles(cmd))
	}
}

type versionInfo struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use + " COMMAND", Short: short, Example: commands[0].Example, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.Join(cmd.Help(), exitError(exitUsage))
			}
			message := fmt.Sprintf("unknown command %s for %q", document.Quote(args[0]), cmd.CommandPath())
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				message += fmt.Sprintf("; did you mean %q?", near[0])
			}
			return usageError(message)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}
