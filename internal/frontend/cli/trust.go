package cli

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/trust"
)

// trustResult is what "trust --json" prints.
type trustResult struct {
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
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			s, err := c.Read(ctx)
			if err != nil {
				return err
			}
			result := trustResult{Changes: s.Untrusted()}
			if !a.json {
				a.render.Changes(result.Changes)
			}
			result.Trusted = len(result.Changes) == 0 || yes || a.confirm("Trust these changes on this machine?")
			if result.Trusted && (yes || len(result.Changes) > 0) {
				if err := txn.Trust(ctx, c, a.caller(), result.Changes); err != nil {
					return err
				}
			}
			err = emit(a, result, func(r trustResult) {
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
	if f, ok := a.Stdin.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) || a.json {
		return false
	}

	if err := a.out.Flush(); err != nil {
		return false
	}
	a.err.Print(ui.Bold.Of(question + " [y/N] "))
	_ = a.err.Flush() // the question is lost at worst, and so is answered no
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n')
	answer = document.Fold(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes" || answer == "s" || answer == "si"
}
