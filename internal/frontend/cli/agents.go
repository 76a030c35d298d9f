package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/agent"
	"control-mision/internal/store/workspace"
)

func agentCommand(a *App) *cobra.Command {
	return group("agent", "List, create and rename agents, and print their prompts",
		agentList(a), agentExperts(a), agentInfo(a), agentStatus(a), agentPrompt(a), agentCreate(a), agentRename(a),
		agentInit(a), agentMigrate(a))
}

func agentList(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List bosses, agents and experts, with their personas in brackets",
		Example: "  mision agent list",
		Args:    arguments(0, 0),
		RunE: a.withDirectory(func(_ context.Context, _ *state.Store, d *state.Directory, _ []string) error {
			a.err.Diagnostics(d.ProblemsOf(workspace.Agents))
			return emit(a, d.Profiles(d.Agents.Roster), a.render.Profiles)
		}),
	}
}

func agentExperts(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "experts [BOSS]",
		Short:             "List the experts, or those of one boss",
		Example:           "  mision agent experts clara",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(_ context.Context, _ *state.Store, d *state.Directory, args []string) (err error) {
			var boss *agent.Agent
			if len(args) == 0 {
				a.err.Diagnostics(d.ProblemsOf(workspace.Agents))
			} else {
				boss, err = a.findAgent(d, args[0])
			}
			if err != nil {
				return err
			}
			return emit(a, d.Experts(boss), a.render.Profiles)
		}),
	}
}

func agentInfo(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "info NAME",
		Short: "Show an agent's profile",
		Long: "NAME is a system name, a display name, a part of either, or a near miss; or a sentence\n" +
			"that is addressed to the agent.",
		Example:           "  mision agent info bulma\n  mision agent info \"ask Sherlock about the tests\" --json",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(_ context.Context, _ *state.Store, d *state.Directory, args []string) error {
			found, err := a.findAgent(d, strings.Join(args, " "))
			if err != nil {
				return err
			}
			a.err.Diagnostics(d.File(found.Path).Problems)
			return emit(a, d.Profile(found), a.render.Profile)
		}),
	}
}

func agentStatus(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "status [NAME]",
		Short:             "Show who is free or busy, and what waits for each",
		Long:              "With a name, --json prints one object instead of a list.",
		Example:           "  mision agent status\n  mision agent status rocket",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(ctx context.Context, c *state.Store, d *state.Directory, args []string) error {
			if len(args) == 1 {
				found, err := a.findAgent(d, args[0])
				if err != nil {
					return err
				}
				args = []string{found.Name}
			}
			statuses, err := status.OfAgent(ctx, c, args...)
			if err != nil {
				return err
			}
			if len(args) == 1 && len(statuses) == 1 {
				return emit(a, statuses[0], a.render.Queue)
			}
			return emit(a, statuses, a.render.AgentStatuses)
		}),
	}
}

func agentPrompt(a *App) *cobra.Command {
	var request runs.PromptRequest
	var explain bool
	cmd := &cobra.Command{
		Use:   "prompt NAME",
		Short: "Print an agent's system prompt",
		Long: "In order: the base prompt, the persona, the profile with its skills and private notes, every AGENTS.md\n" +
			"down to the working folder and, with --task, working memory.",
		Example:           "  mision agent prompt rocket --task proyecto-001/idea\n  mision agent prompt rocket --workdir ../app --explain",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			if request.MemoryLimit < 0 || request.Limit < 0 {
				return usageError("a limit cannot be negative")
			}
			request.Agent, request.Workdir = args[0], a.path(request.Workdir)
			p, err := runs.BuildPrompt(ctx, c, request)
			if err != nil {
				return err
			}
			a.notice(p.Notice)
			a.err.Diagnostics(p.Warnings)
			if p.Overflow > 0 {
				a.err.Problem(fmt.Sprintf("what cannot be shortened is %d bytes over the limit, and was kept whole", p.Overflow),
					"--explain shows each part's size")
			}
			if explain {
				return emit(a, p, a.render.PromptParts)
			}
			return emit(a, p, func(p *runs.SystemPrompt) { a.out.Print(ui.Plain.Of(p.Text)) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Task, "task", "", "add the working memory of the subtask `ID/SUB`")
	flags.StringVar(&request.Workdir, "workdir", "", "read AGENTS.md files down to `DIR` (default: the current folder)")
	flags.BoolVar(&explain, "explain", false, "list each part's source and size instead")
	flags.IntVar(&request.MemoryLimit, "memory-limit", 0, "compact working memory to `BYTES` (default 24576)")
	flags.IntVar(&request.Limit, "limit", 0, "compact it also so that the whole prompt fits in `BYTES`")
	a.completeFlag(cmd, "task", taskIDs)
	_ = cmd.MarkFlagDirname("workdir") // it is defined above
	return cmd
}
