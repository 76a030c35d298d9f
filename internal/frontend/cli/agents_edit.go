package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/agent"
)

// emitProfile prints an agent as a command has left it.
func emitProfile(ctx context.Context, a *App, c *state.Store, name string, forPeople func(state.Profile)) error {
	d, err := c.Directory(ctx)
	if err != nil {
		return err
	}
	found, err := a.findAgent(d, name)
	if err != nil {
		return err
	}
	return emit(a, d.Profile(found), forPeople)
}

func agentCreate(a *App) *cobra.Command {
	var draft team.AgentDraft
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create an agent",
		Example: `  mision agent create translator --type expert --display-name Babel --description "Translates the manuals" --handles translation`,
		Args:    arguments(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			draft.Name = args[0]
			name, err := team.CreateAgent(ctx, c, a.caller(), draft)
			if err != nil {
				return err
			}
			return emitProfile(ctx, a, c, name, func(p state.Profile) {
				a.out.Spans(ui.Green.Of("Created "+p.Label()),
					ui.Plain.Of(". Write its role in "+render.ShortPath(c.Workspace.Abs(p.Path))))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&draft.Kind, "type", "agent", "its `TYPE`: boss-agent, agent or expert")
	flags.StringVar(&draft.Description, "description", "", "what it does, as `TEXT`")
	flags.StringVar(&draft.DisplayName, "display-name", "", "the `NAME` by which people call it")
	flags.StringVar(&draft.Character, "character", "", "what it is like, as `TEXT`")
	flags.StringVar(&draft.Persona, "persona", "", "the `ID` of a file in agents/personas")
	flags.StringSliceVar(&draft.Handles, "handles", nil, "the `TYPES` of subtask that it is given")
	flags.StringSliceVar(&draft.Keywords, "keywords", nil, "the `WORDS` that bring it a subtask with no type")
	flags.StringSliceVar(&draft.Skills, "skills", nil, "the `SKILLS` that it uses (default trabajar-mision)")
	flags.StringSliceVar(&draft.Experts, "experts", nil, "the `EXPERTS` to whom it delegates")
	a.completeFlag(cmd, "type", fixed(string(agent.Boss), string(agent.Plain), string(agent.Expert)))
	a.completeFlag(cmd, "handles", workTypes)
	a.completeFlag(cmd, "experts", agentNames)
	a.completeFlag(cmd, "skills", a.fromDirectory(skillNames))
	a.completeFlag(cmd, "persona", a.fromDirectory(func(_ *state.Store, d *state.Directory) []string {
		return d.Personas.IDs()
	}))
	return cmd
}

func agentRename(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "rename NAME DISPLAY",
		Short:             "Change an agent's display name",
		Long:              "One line of its SKILL.md changes. Its system name, which missions and commits use, stays.",
		Example:           "  mision agent rename rocket Raccoon",
		Args:              arguments(2, -1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(ctx context.Context, c *state.Store, d *state.Directory, args []string) error {
			found, err := a.findAgent(d, args[0])
			if err != nil {
				return err
			}
			warnings, err := team.RenameAgent(ctx, c, a.caller(), found.Name, strings.Join(args[1:], " "))
			if err != nil {
				return err
			}
			a.err.Diagnostics(warnings)
			return emitProfile(ctx, a, c, found.Name, func(p state.Profile) {
				a.out.Spans(ui.Plain.Of(found.Label()+" → "), ui.Bold.Of(p.Label()))
			})
		}),
	}
}

func agentInit(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "init NAME|all",
		Short:             "Make an agent's private folder, user/<agent>/",
		Long:              "Git ignores the folder. The .md and .txt files at its top go into the agent's prompt.",
		Example:           "  mision agent init claudia\n  mision agent init all",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(agentsOrAll),
		RunE: a.withDirectory(func(ctx context.Context, c *state.Store, d *state.Directory, args []string) error {
			agents := d.Agents.Roster
			if !strings.EqualFold(args[0], "all") {
				found, err := a.findAgent(d, args[0])
				if err != nil {
					return err
				}
				agents = agent.Roster{found}
			}
			dirs, err := team.InitAgents(ctx, c, agents)
			if err != nil {
				return err
			}
			return emit(a, dirs, func(dirs []team.UserDir) {
				t := &ui.Table{}
				for _, dir := range dirs {
					t.Add(map[bool]ui.Span{true: ui.Green.Of("created"), false: ui.Dim.Of("exists")}[dir.Created],
						ui.Plain.Of(dir.Path+"/"))
				}
				a.out.Table(t)
			})
		}),
	}
}

func agentMigrate(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "migrate [NAME|all]",
		Short:             "Move the text of role.txt or rolle.txt into SKILL.md",
		Long:              "The text becomes the body of a new SKILL.md, or is added to the one that is there. The role file is removed.",
		Example:           "  mision agent migrate",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(agentsOrAll),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			if strings.EqualFold(optional(args), "all") {
				args = nil
			}
			migrated, err := team.MigrateAgents(ctx, c, a.caller(), optional(args))
			if err != nil {
				return err
			}
			return emit(a, migrated, func(migrated []team.Migration) {
				if len(migrated) == 0 {
					a.out.Line("There is no role.txt or rolle.txt to migrate.")
				}
				for _, m := range migrated {
					a.out.Spans(ui.Plain.Of(m.From+" → "), ui.Bold.Of(m.Path))
				}
			})
		}),
	}
}
