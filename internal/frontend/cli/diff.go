package cli

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

func diffCommand(a *App) *cobra.Command {
	var stat, noPager bool
	cmd := &cobra.Command{
		Use:               "diff ID",
		Short:             "Show a mission's work: on its branch, saved by a run that stopped, or as it was merged",
		Long:              "In a terminal it uses git's pager.",
		Example:           "  mision diff proyecto-001\n  mision diff proyecto-001 --stat",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			diff, err := coderepo.Diff(ctx, s, args[0], stat)
			if err != nil {
				return err
			}
			return emit(a, diff, func(diff *coderepo.WorkDiff) {
				a.render.DiffHeading(diff)
				if noPager || !a.out.Terminal {
					a.render.Diff(diff)
				} else {
					a.page(ctx, diff.Repo, func() { a.render.Diff(diff) })
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "show only how much each file changes")
	cmd.Flags().BoolVar(&noPager, "no-pager", false, "do not use a pager")
	return cmd
}

// page shows what a function prints in the pager that git would use in a repository. If that fails, it is printed.
func (a *App) page(ctx context.Context, repo string, write func()) {
	var text bytes.Buffer
	a.out.Raw.Reset(&text)
	write()
	_ = a.out.Flush() // a buffer takes every write
	a.out.Raw.Reset(a.Stdout)
	command, _ := gitrepo.Program{Dir: repo}.Run(ctx, "var", "GIT_PAGER") // it fails if there is none
	// Ctrl-C is the pager's to handle.
	pager := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", cmp.Or(command, "cat"))
	pager.Stdin, pager.Stdout, pager.Stderr = bytes.NewReader(text.Bytes()), a.Stdout, a.Stderr
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRX"), "LV="+cmp.Or(os.Getenv("LV"), "-c"))
	if err := pager.Run(); err != nil {
		_, _ = a.out.Raw.Write(text.Bytes()) // Flush reports any error
	}
}
