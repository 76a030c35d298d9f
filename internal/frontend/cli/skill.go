package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/frontend/cli/render"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/store/workspace"
)

func skillCommand(a *App) *cobra.Command {
	return group("skill", "List, read, create, import and export skills", skillList(a), skillInfo(a), skillCreate(a),
		skillImport(a), skillExport(a))
}

func skillList(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the skills",
		Example: "  mision skill list",
		Args:    arguments(0, 0),
		RunE: a.withDirectory(func(_ context.Context, _ *state.Store, d *state.Directory, _ []string) error {
			a.err.Diagnostics(d.ProblemsOf(workspace.Skills))
			return emit(a, team.ListSkills(d), a.render.Skills)
		}),
	}
}

func skillInfo(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "info NAME",
		Short:             "Show a skill and its instructions",
		Example:           "  mision skill info trabajar-mision",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(a.fromDirectory(skillNames)),
		RunE: a.withDirectory(func(_ context.Context, _ *state.Store, d *state.Directory, args []string) error {
			info, err := team.ReadSkill(d, args[0])
			if err != nil {
				return err
			}
			a.err.Diagnostics(d.File(info.Path).Problems)
			return emit(a, info, a.render.Skill)
		}),
	}
}

// portableFormat is the flag's word for the Agent Skills format.
const portableFormat = "anthropic"

func skillCreate(a *App) *cobra.Command {
	var description, format string
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create a skill",
		Example: `  mision skill create release --description "Publish a version. Use it to close a delivery." --format anthropic`,
		Args:    arguments(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			if format != "mision" && format != portableFormat {
				return usageError(document.Quote(format) + " is not a format: use mision or anthropic")
			}
			name, err := team.CreateSkill(ctx, c, a.caller(), args[0], description, format == portableFormat)
			if err != nil {
				return err
			}
			d, err := c.Directory(ctx)
			if err != nil {
				return err
			}
			info, err := team.ReadSkill(d, name)
			if err != nil {
				return err
			}
			return emit(a, info, func(s team.SkillInfo) {
				a.out.Spans(ui.Green.Of("Created "+s.Name),
					ui.Plain.Of(". Write its steps in "+render.ShortPath(c.Workspace.Abs(s.Path))))
			})
		}),
	}
	cmd.Flags().StringVar(&description, "description", "", "what it does and when to use it, as `TEXT`")
	cmd.Flags().StringVar(&format, "format", "mision", "its `FORMAT`: mision, or anthropic for plain Agent Skills")
	a.completeFlag(cmd, "format", fixed("mision", portableFormat))
	return cmd
}

func skillImport(a *App) *cobra.Command {
	var in team.SkillImport
	cmd := &cobra.Command{
		Use:   "import PATH|GIT-URL",
		Short: "Import skills, subagents and personas",
		Long: "Takes a skill's folder or zip, a one-file subagent, a persona file, or all of those under a folder\n" +
			"or in a repository (URL#FOLDER takes one folder of it). It runs nothing.\n" +
			"What cannot be imported is reported, the rest is committed, and the exit code is 1.",
		Example: "  mision skill import ~/.claude/skills\n  mision skill import https://git.example.com/team/skills.git#skills/pdf",
		Args:    arguments(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			in.Source, in.Dir = args[0], a.dir
			done, err := team.ImportSkills(ctx, c, a.caller(), in)
			if err != nil {
				return err
			}
			a.err.Diagnostics(done.Diagnostics)
			err = emit(a, done, func(done *team.ImportedSkills) {
				t := &ui.Table{}
				for _, b := range done.Imported {
					t.Add(ui.Green.Of("imported"), ui.Plain.Of(string(b.Kind)), ui.Bold.Of(b.Name), ui.Dim.Of(b.Path))
				}
				a.out.Table(t)
			})
			return orRefused(err, done.Diagnostics.Failed())
		}),
	}
	cmd.Flags().BoolVar(&in.Force, "force", false, "replace what has the same name")
	return cmd
}

func skillExport(a *App) *cobra.Command {
	var export team.SkillExport
	var format string
	cmd := &cobra.Command{
		Use:   "export NAME --out DIR",
		Short: "Export a skill in the Agent Skills format",
		Long: "Writes DIR/NAME/, or DIR/NAME.zip, with the skill's scripts and references. NAME may also be an agent:\n" +
			"what it can do is exported, and never its persona or its private data.",
		Example: "  mision skill export revisar-trabajo --format anthropic --out ~/.claude/skills\n  mision skill export bulma --out dist --zip",
		Args:    arguments(1, 1),
		ValidArgsFunction: a.complete(a.fromDirectory(func(_ *state.Store, d *state.Directory) []string {
			return append(d.Known().Skills, d.Agents.Names()...)
		})),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			if format != portableFormat {
				return usageError(document.Quote(format) + " is not a format to export to: use anthropic")
			}
			export.Name, export.Out = args[0], a.path(export.Out)
			done, err := team.ExportSkill(ctx, c, export)
			if err != nil {
				return err
			}
			a.notice(done.Notice)
			a.err.Diagnostics(done.Warnings)
			return emit(a, done, func(done *team.ExportedSkill) {
				a.out.Spans(ui.Green.Of("Exported"), ui.Plain.Of(fmt.Sprintf(" %s to %s", done.Source, done.Path)))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", portableFormat, "the `FORMAT`; anthropic is the only one")
	flags.StringVar(&export.Out, "out", "", "write it inside `DIR`")
	flags.BoolVar(&export.Zip, "zip", false, "write a zip instead of a folder")
	flags.BoolVar(&export.Force, "force", false, "replace an earlier export")
	a.completeFlag(cmd, "format", fixed(portableFormat))
	_, _ = cmd.MarkFlagRequired("out"), cmd.MarkFlagDirname("out") // it is defined above
	return cmd
}
