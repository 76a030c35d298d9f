package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/core/txn"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/service/localrun"
)

func partnerCommand(a *App) *cobra.Command {
	subcommand := func(
		use, short string, argCount int, do func(context.Context, *state.Store, *state.View, []string) error,
	) *cobra.Command {
		cmd := &cobra.Command{
			Use: use, Short: short, Example: "  mision partner " + strings.Replace(use, "NAME", "ollama", 1),
			Args: arguments(argCount, argCount),
		}
		cmd.RunE = a.withStoreAndView(do)
		if argCount > 0 {
			cmd.ValidArgsFunction = a.complete(partnerNames)
		}
		return cmd
	}
	toggle := func(enabled bool) func(context.Context, *state.Store, *state.View, []string) error {
		return func(ctx context.Context, c *state.Store, _ *state.View, args []string) error {
			made, err := team.EnablePartner(ctx, c, a.caller(), args[0], enabled)
			return emitPartner(ctx, a, c, args[0], made, err)
		}
	}
	return group("partner", "Choose what does the agents' work, and see the budget",
		subcommand("list",
			"List the partners", 0, func(ctx context.Context, _ *state.Store, s *state.View, _ []string) error {
				st, err := team.ReadPartnerStatus(ctx, s)
				if err != nil {
					return err
				}
				return emit(a, st.Partners, a.render.Partners)
			}),
		subcommand("status", "Show the budget's zone, what is spent and reserved, and when it resets", 0,
			func(ctx context.Context, _ *state.Store, s *state.View, _ []string) error {
				st, err := team.ReadPartnerStatus(ctx, s)
				if err != nil {
					return err
				}
				return emit(a, st, a.render.Budget)
			}),
		subcommand("info NAME",
			"Show one partner", 1, func(ctx context.Context, c *state.Store, _ *state.View, args []string) error {
				return emitPartner(ctx, a, c, args[0], nil, nil)
			}),
		subcommand("active", "List the runs under way", 0,
			func(_ context.Context, _ *state.Store, s *state.View, _ []string) error {
				return emit(a, s.Active(), func(tasks []*state.Task) { a.render.Runs(tasks, s.Config.Calendar.Zone) })
			}),
		subcommand("test NAME", "Check that a partner is there, spending nothing", 1,
			func(ctx context.Context, c *state.Store, s *state.View, args []string) error {
				_, err := team.TestPartner(ctx, s, args[0], localrun.ProbeACP)
				return emitPartner(ctx, a, c, args[0], nil, err)
			}),
		subcommand("enable NAME", "Let a partner work; other changes to its file wait for \"mision trust\"", 1, toggle(true)),
		subcommand("disable NAME", "Give a partner no more work", 1, toggle(false)),
		partnerAdd(a), partnerDelegate(a))
}

// emitPartner prints a partner as a command has left it, unless the command failed with err.
func emitPartner(
	ctx context.Context, a *App, c *state.Store, name string, made []txn.Commit, err error,
) error {
	if err != nil {
		return err
	}
	s, err := c.Read(ctx)
	if err != nil {
		return err
	}
	found, err := s.Partner(name)
	if err != nil {
		return err
	}
	st, err := team.ReadPartnerStatus(ctx, s)
	if err != nil {
		return err
	}
	return emit(a, st.Partners[slices.Index(s.Partners, found)], func(p team.Partner) {
		a.render.Commits(made)
		a.render.Partner(p, team.UntrustedPartner(s, p.Name))
	})
}

func partnerAdd(a *App) *cobra.Command {
	var p partner.Partner
	var kind, tier string
	var disabled bool
	cmd := &cobra.Command{
		Use:     "add NAME [-- COMMAND…]",
		Short:   "Add a partner, enabled and trusted on this machine",
		Example: "  mision partner add studio --kind openai --url http://127.0.0.1:1234/v1 --model qwen3 --tier local\n  mision partner add mine --kind command -- ./work.sh",
		Args:    arguments(1, -1),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			p.Name = args[0]
			p.Kind = partner.Kind(kind)
			p.Tier = partner.Tier(tier)
			p.Enabled = !disabled
			p.Command = args[1:]
			if kind == "" && len(args) == 1 {
				return usageError("say what it is with --kind, or give its command after --")
			} else if kind == "" {
				p.Kind = partner.Command
			}
			// The file's paths are from the workspace's top, and this one was typed from here.
			if len(p.Command) > 0 && !filepath.IsAbs(p.Command[0]) && strings.ContainsAny(p.Command[0], `/\`) {
				abs, _ := filepath.Abs(a.path(p.Command[0])) // it fails only with no working folder
				if from, err := filepath.Rel(c.Workspace.Root, abs); err == nil {
					p.Command[0] = "./" + filepath.ToSlash(from)
				}
			}
			made, err := team.AddPartner(ctx, c, a.caller(), p)
			return emitPartner(ctx, a, c, p.Name, made, err)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&kind, "kind", "",
		"its `KIND`: claude, gemini, codex, opencode, acp, ollama, openai, command, outbox or human")
	flags.StringVar(&tier, "tier", "", "its `TIER`: premium, cheap, local or human")
	flags.StringVar(&p.Model, "model", "", "the `MODEL` to ask for")
	flags.StringVar(&p.URL, "url", "", "a server's `URL`")
	flags.StringVar(&p.APIKeyEnv, "api-key-env", "", "the `VARIABLE` that holds the server's key")
	flags.StringSliceVar(&p.Expertise, "expertise", nil, "a type of work or a `WORD` that it is for")
	flags.StringSliceVar(&p.Env, "env", nil, "a `VARIABLE` to pass on to its program")
	flags.BoolVar(&disabled, "disabled", false, "give it no work yet")
	return cmd
}

func partnerDelegate(a *App) *cobra.Command {
	var d mission.Delegation
	var dryRun bool
	cmd := &cobra.Command{
		Use:               "delegate TEXT|TASK",
		Short:             "Give a subtask, or a text as a quick mission, to a partner",
		Long:              "Chooses by the budget's zone, expertise, the agent's runtime and health. The daemon, or \"mision run\", then does the work.",
		Example:           "  mision partner delegate \"Fix the link in the README\" --dry-run\n  mision partner delegate proyecto-001/idea --to claude --fallback-local",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(taskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			done, err := runs.Delegate(ctx, c, a.caller(), strings.Join(args, " "), d, dryRun)
			if err != nil {
				return err
			}
			return emit(a, done, func(done *runs.Delegated) {
				a.render.Commits(done.Commits)
				a.out.Spans(ui.Bold.Of(done.Partner), ui.Plain.Of(": "+done.Reason))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&d.To, "to", "", "the partner's `NAME`")
	flags.IntVar(&d.Zone, "zone", 0, "choose as if the budget were in zone `N`")
	flags.BoolVar(&d.FallbackLocal, "fallback-local", false,
		"let a local partner stand in if it is offline or out of quota")
	flags.BoolVar(&dryRun, "dry-run", false, "only say who would get it")
	a.completeFlag(cmd, "to", partnerNames)
	return cmd
}
