package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/store/workspace"
)

func (a *App) skillCommand() *cobra.Command {
	return group("skill", "List, read, create, import and export skills", a.skillList(), a.skillInfo(), a.skillCreate(),
		a.skillImport(), a.skillExport())
}

// fromDirectory completes from what a survey leaves unread.
func (a *App) fromDirectory(values func(*control.Control, *control.Directory) []string) completer {
	return func(*control.Survey, string) []string {
		c, err := control.OpenAs(a.caller(), a.dir)
		if err != nil {
			return nil
		}
		defer c.Close()
		d, err := c.Directory(context.Background())
		if err != nil {
			return nil
		}
		return values(c, d)
	}
}

func skillNames(_ *control.Control, d *control.Directory) []string { return d.Known().Skills }

func (a *App) skillList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the skills",
		Example: "  mision skill list",
		Args:    arguments(0, 0),
		RunE: a.withDirectory(func(_ context.Context, _ *control.Control, d *control.Directory, _ []string) error {
			a.err.diagnostics(d.Trouble(workspace.Skills))
			return emit(a, d.ListSkills(), func(skills []control.SkillInfo) {
				if len(skills) == 0 {
					a.err.line(`There are none. Add one with "mision skill create" or "mision skill import".`)
				}
				t := &table{header: []string{"SKILL", "VERSION", "DESCRIPTION"}}
				for _, s := range skills {
					t.add(bold.of(s.Name), plain.of(s.Version), plain.of(document.Shorten(s.Description, 160)))
				}
				a.out.table(t)
			})
		}),
	}
}

func (a *App) skillInfo() *cobra.Command {
	return &cobra.Command{
		Use:               "info NAME",
		Short:             "Show a skill and its instructions",
		Example:           "  mision skill info trabajar-mision",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(a.fromDirectory(skillNames)),
		RunE: a.withDirectory(func(_ context.Context, _ *control.Control, d *control.Directory, args []string) error {
			info, err := d.ReadSkill(args[0])
			if err != nil {
				return err
			}
			a.err.diagnostics(d.File(info.Path).Problems)
			return emit(a, info, func(s control.SkillInfo) {
				a.out.spans(bold.of(s.Name))
				a.out.line(s.Description + "\n")
				a.out.table(factTable([][2]string{
					{"version", s.Version}, {"used by", strings.Join(s.Agents, ", ")}, {"file", s.Path},
					{"beside it", strings.Join(s.Files, ", ")},
				}...))
				a.out.line("\n" + strings.TrimSpace(s.Body))
			})
		}),
	}
}

// portableFormat is the flag's word for the Agent Skills format.
const portableFormat = "anthropic"

func (a *App) skillCreate() *cobra.Command {
	var description, format string
	cmd := &cobra.Command{
		Use:               "create NAME",
		Short:             "Create a skill",
		Example:           `  mision skill create publicar-version --description "Publicar una versión. Úsala al cerrar una entrega." --format anthropic`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			if format != "mision" && format != portableFormat {
				return usageError(document.Quote(format) + " is not a format: use mision or anthropic")
			}
			name, err := c.CreateSkill(ctx, a.caller(), args[0], description, format == portableFormat)
			if err != nil {
				return err
			}
			d, err := c.Directory(ctx)
			if err != nil {
				return err
			}
			info, err := d.ReadSkill(name)
			if err != nil {
				return err
			}
			return emit(a, info, func(s control.SkillInfo) {
				a.out.spans(green.of("Created "+s.Name), plain.of(". Write its steps in "+nearby(c.Workspace().Abs(s.Path))))
			})
		}),
	}
	cmd.Flags().StringVar(&description, "description", "", "what it does and when to use it, as `TEXT`")
	cmd.Flags().StringVar(&format, "format", "mision", "its `FORMAT`: mision, or anthropic for plain Agent Skills")
	a.completeFlag(cmd, "format", fixed("mision", portableFormat))
	return cmd
}

func (a *App) skillImport() *cobra.Command {
	var in control.SkillImport
	cmd := &cobra.Command{
		Use:   "import PATH|GIT-URL",
		Short: "Import skills, subagents and personas",
		Long: "Takes a skill's folder or zip, a one-file subagent, a persona file, or all of those under a folder\n" +
			"or in a repository (URL#FOLDER takes one folder of it). It runs nothing.\n" +
			"What cannot be imported is reported, the rest is committed, and the exit code is 1.",
		Example: "  mision skill import ~/.claude/skills\n  mision skill import https://git.example.com/team/skills.git#skills/pdf",
		Args:    arguments(1, 1),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			in.Source, in.Dir = args[0], a.dir
			done, err := c.ImportSkills(ctx, a.caller(), in)
			if err != nil {
				return err
			}
			a.err.diagnostics(done.Diagnostics)
			err = emit(a, done, func(done *control.ImportedSkills) {
				t := &table{}
				for _, b := range done.Imported {
					t.add(green.of("imported"), plain.of(string(b.Kind)), bold.of(b.Name), dim.of(b.Path))
				}
				a.out.table(t)
			})
			if err == nil && done.Diagnostics.Failed() {
				return reported(control.Refused)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&in.Force, "force", false, "replace what has the same name")
	return cmd
}

func (a *App) skillExport() *cobra.Command {
	var export control.SkillExport
	var format string
	cmd := &cobra.Command{
		Use:   "export NAME --out DIR",
		Short: "Export a skill in the Agent Skills format",
		Long: "Writes DIR/NAME/, or DIR/NAME.zip, with the skill's scripts and references. NAME may also be an agent:\n" +
			"what it can do is exported, and never its persona or its private data.",
		Example: "  mision skill export revisar-trabajo --format anthropic --out ~/.claude/skills\n  mision skill export bulma --out dist --zip",
		Args:    arguments(1, 1),
		ValidArgsFunction: a.complete(a.fromDirectory(func(_ *control.Control, d *control.Directory) []string {
			return append(d.Known().Skills, d.Agents.Names()...)
		})),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			if format != portableFormat {
				return usageError(document.Quote(format) + " is not a format to export to: use anthropic")
			}
			export.Name, export.Out = args[0], a.path(export.Out)
			done, err := c.ExportSkill(ctx, export)
			if err != nil {
				return err
			}
			a.sayMatch(done.Notice)
			a.err.diagnostics(done.Warnings)
			return emit(a, done, func(done *control.ExportedSkill) {
				a.out.spans(green.of("Exported"), plain.of(fmt.Sprintf(" %s to %s", done.Source, done.Path)))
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
