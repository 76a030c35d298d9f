package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
)

func docCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "doc [NAME [SECTION]]",
		Short:   "Read a document of the workspace, or one section of it",
		Long:    "NAME is a path, the end of one, or a part of a file's name. SECTION is a heading, or a part of one.\nWith neither, it lists the documents.",
		Example: "  mision doc\n  mision doc flujo-estandar\n  mision doc README \"Documentation\"",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			offers := a.fromDirectory(func(c *state.Store, _ *state.Directory) []string {
				if len(args) == 0 {
					return c.Workspace.Docs()
				}
				doc, _ := c.ReadDoc(args[0], "") // an unknown one has no headings to offer
				return doc.Sections
			})
			return a.complete(offers, offers)(cmd, args, typed)
		},
		RunE: a.withStore(func(_ context.Context, c *state.Store, args []string) error {
			if len(args) == 0 {
				return emit(a, c.ListDocs(), func(docs []state.Doc) {
					t := &ui.Table{Header: []string{"DOCUMENT", "TITLE"}}
					for _, doc := range docs {
						t.Add(ui.Bold.Of(doc.Path), ui.Plain.Of(doc.Title))
					}
					a.out.Table(t)
				})
			}
			doc, err := c.ReadDoc(args[0], strings.Join(args[1:], " "))
			if err != nil {
				return err
			}
			return emit(a, doc, func(doc state.Doc) { a.out.Line(strings.TrimRight(doc.Text, "\n")) })
		}),
	}
}
