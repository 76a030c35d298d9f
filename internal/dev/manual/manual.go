// Package manual writes the command line's own help as man pages and as markdown. No program that users run links it.
package manual

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands lists a command and all its visible subcommands, parents first.
func Commands(cmd *cobra.Command) []*cobra.Command {
	// cobra would add the completion command only when the root runs.
	if !cmd.HasParent() {
		cmd.InitDefaultCompletionCmd()
	}
	all := []*cobra.Command{cmd}
	for _, child := range children(cmd) {
		all = append(all, Commands(child)...)
	}
	return all
}

func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(child *cobra.Command) bool {
		return !child.IsAvailableCommand()
	})
}

// slug is the name of a command's man page, and its anchor in the markdown.
func slug(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// An option is a flag as it is typed, and what it does.
type option struct{ form, meaning string }

func options(flags *pflag.FlagSet) (list []option) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(f)
		form := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			form = "-" + f.Shorthand + ", " + form
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			meaning += " (default " + f.DefValue + ")"
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			meaning += " (required)"
		}
		list = append(list, option{form, meaning})
	})
	return list
}

func examples(cmd *cobra.Command) string {
	return strings.TrimPrefix(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"), "\n")
}
