package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
)

// open opens the workspace that holds a folder. From then on, what is printed spells keys and values as its config
// says.
func (a *App) open(dir string) (*state.Store, error) {
	c, err := state.OpenAs(a.caller(), dir)
	if err == nil {
		c.OnConfig = func(settings *config.Config) { i18n.UseTermsOf(settings.Language) }
	}
	return c, err
}

// adoptLanguage is for output that needs no workspace, but follows the language of one that is there.
func (a *App) adoptLanguage(ctx context.Context) {
	c, err := a.open(a.dir)
	if err != nil {
		return
	}
	defer c.Close()
	_, _ = c.ReadScope(ctx, state.Scope{NoMissions: true}) // a config that cannot be read leaves the default
}

// respellHelp makes every command's help name keys and values as the workspace does.
func (a *App) respellHelp(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		a.adoptLanguage(cmd.Root().Context())
		var text strings.Builder
		cmd.SetOut(&text)
		help(cmd, args)
		cmd.SetOut(a.Stdout)
		_, _ = io.WriteString(a.Stdout, i18n.Respell(text.String())) // as cobra does
	})
}

// languageFlag adds the flag that chooses a new workspace's language.
func languageFlag(cmd *cobra.Command, language *string) {
	cmd.Flags().StringVar(language, "language", "", "the `LANGUAGE` of a new workspace: es (the default) or en")
	// There may be no workspace yet, which the other flags' completion needs.
	_ = cmd.RegisterFlagCompletionFunc("language",
		cobra.FixedCompletions(config.Languages.Names(), cobra.ShellCompDirectiveNoFileComp))
}
