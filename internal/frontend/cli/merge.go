package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/merger"
)

func mergeCommand(a *App) *cobra.Command {
	var method string
	cmd := &cobra.Command{
		Use:   "merge ID…",
		Short: "Put finished missions on their base, each only if the checks pass on the result",
		Long: "Each is merged in a folder of its own, on top of the one before. One that conflicts or fails a check is left out,\n" +
			"and the rest go on. It exits 1 for a conflict or a failed check, and 3 when uncommitted work is in the way.",
		Example:           "  mision merge proyecto-001\n  mision merge proyecto-001 proyecto-002 --method squash",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			if identity := status.CheckIdentity(c); identity.Status != status.Healthy {
				a.err.Problem(identity.Message, identity.Hint)
			}
			request := merger.Request{Missions: args, Caller: a.caller(), Method: config.MergeMethod(method)}
			outcomes, err := a.merger(c).Merge(ctx, request)
			if outcomes == nil {
				return err
			}
			err = errors.Join(err, emit(a, outcomes, a.render.Merges))
			return cmp.Or(err, exitOf(outcomes))
		}),
	}
	cmd.Flags().StringVar(&method, "method", "", "`METHOD`: merge or squash (default the config's)")
	a.completeFlag(cmd, "method", fixed(config.MergeMethods.Names()...))
	return cmd
}

// exitOf is the exit code of the first mission that had a failure, or nil.
func exitOf(outcomes []merger.Outcome) error {
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			class, _ := fault.Explain(outcome.Err)
			return exitError(class)
		}
	}
	return nil
}

func updateCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "update ID",
		Short: "Bring the base into a mission's branch",
		Long: "The branch moves only if the checks pass on the result. A conflict or a failed check becomes a subtask, whose\n" +
			"agent gets it in its folder.",
		Example:           "  mision update proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			update, err := a.merger(c).Update(ctx, a.caller(), args[0])
			if err != nil {
				return err
			}
			err = emit(a, update, func(update *merger.Update) {
				a.render.Update(update)
				a.printNextCommand(ctx, c, update.Mission)
			})
			return orRefused(err, update.Subtask != nil && update.Subtask.State == mission.Blocked)
		}),
	}
}

// merger shows its steps, and keeps the checks' output for a failure.
func (a *App) merger(c *state.Store) *merger.Merger {
	return &merger.Merger{Store: c, MergePull: a.Wiring.MergePull, Note: streamWriter{a.err}.note}
}

const baseHelp = "the `BRANCH` that its work starts from and is merged into (default the repository's base)"

// noteBase says which branch a new mission's work is for, if the person is on another.
func (a *App) noteBase(ctx context.Context, c *state.Store, m *mission.Mission) {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return
	}
	code, err := coderepo.Open(s, m)
	if err != nil { // "why" says what is wrong with its repository
		return
	}
	defer code.Close()
	if base, current := code.BaseName(), code.CheckedOut(); base != "" && current != "" && current != base {
		a.err.Spans(ui.Yellow.Of(fmt.Sprintf("Its base is %s, and not %s, which you are on.", base, current)))
		if m.Base == "" {
			a.err.Hint(fmt.Sprintf("to work from your branch: mision set %s base %s", m.ID, current))
		}
		_ = a.err.Flush() // so that it comes first; there is nowhere to report a failure
	}
}

// printNextCommand names the one command that takes a mission further.
func (a *App) printNextCommand(ctx context.Context, c *state.Store, id mission.ID) {
	s, err := c.Read(ctx)
	if err != nil {
		return
	}
	if command := status.NextCommand(s, s.Lookup(id)); command != "" {
		a.out.Spans(ui.Dim.Of("Next: "), ui.Bold.Of(command))
	}
}
