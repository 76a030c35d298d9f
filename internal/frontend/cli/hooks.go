package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/review"
	"control-mision/internal/core/setup"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/store/gitrepo"
)

func hooksCommand(a *App) *cobra.Command {
	change := func(name, short, done string, do func(setup.GitHooks) ([]string, error)) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Example: "  mision hooks " + name, Args: arguments(0, 0),
			RunE: a.run(func(*cobra.Command, []string) error {
				program, _ := os.Executable() // with none, the hooks look on PATH only
				files, err := do(setup.GitHooks{Dir: a.dir, Templates: a.Templates, Program: program})
				if err != nil {
					return err
				}
				return emit(a, files, func(files []string) {
					for _, file := range files {
						a.out.Line(done + " " + render.ShortPath(file))
					}
				})
			}),
		}
	}
	return group("hooks", "Have git validate commits and pushes, and merge missions by meaning",
		change("install", "Add pre-commit, post-merge and the merge driver; in a bare repository, pre-receive",
			"Installed in", setup.GitHooks.Install),
		change("uninstall", "Remove them, and leave your own hooks as they were", "Removed from", setup.GitHooks.Uninstall),
		preReceiveCommand(a))
}

func preReceiveCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "pre-receive",
		Short:   "Judge a push, as git's hook of that name",
		Example: "  echo \"$old $new refs/heads/main\" | mision hooks pre-receive",
		Args:    arguments(0, 0),
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			problems := document.Diagnostics{}
			for lines := bufio.NewScanner(a.Stdin); lines.Scan(); {
				words := strings.Fields(lines.Text())
				if len(words) != 3 {
					return usageError(`each line must be "OLD NEW REF"`)
				}
				review, err := review.Push(cmd.Context(), a.dir, words[2], commitOrNone(words[0]), commitOrNone(words[1]))
				if err != nil {
					return err
				}
				problems = append(problems, review.Diagnostics...)
			}
			err := emit(a, problems, a.out.Diagnostics)
			return orRefused(err, problems.Failed())
		}),
	}
}

func commitOrNone(id string) gitrepo.ID {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return gitrepo.ID(id)
}

func mergeFileCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "merge-file BASE OURS THEIRS [PATH]",
		Short: "Merge two versions of a mission by meaning, as a git merge driver",
		Long: "Writes the result over OURS. If both sides changed the same value, it exits 1 and leaves conflict markers.\n" +
			`"mision hooks install" has git use it.`,
		Example: "  mision merge-file %O %A %B",
		Args:    arguments(3, 4),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			outcome, err := review.MergeFile(cmd.Context(), a.caller(), a.dir, a.path(args[0]),
				a.path(args[1]), a.path(args[2]))
			if err != nil {
				return err
			}
			err = emit(a, outcome, func(*review.FileMerge) {})
			if err != nil || outcome.Clean {
				return err
			}
			a.err.Problem(strings.TrimSuffix(fmt.Sprint("the versions conflict: ", strings.Join(outcome.Clashes, ", ")), ": "),
				"keep the lines you want, and check the file with \"mision validate\"")
			return exitError(fault.Refused)
		}),
	}
}
