package cli

import "github.com/spf13/cobra"

func (a *App) coordinationCommands() []*cobra.Command { return nil }
