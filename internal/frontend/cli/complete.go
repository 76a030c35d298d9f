package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// A completer offers the values of one argument.
type completer func(s *state.View, typed string) []string

func fixed(words ...string) completer {
	return func(*state.View, string) (spelled []string) {
		for _, word := range words {
			spelled = append(spelled, i18n.Terms(word).String())
		}
		return spelled
	}
}

func members(s *state.View, _ string) []string   { return s.Members() }
func workflows(s *state.View, _ string) []string { return s.WorkflowNames() }
func workTypes(s *state.View, _ string) []string { return s.Agents.WorksIn(s.Config.Language) }

func missionIDs(s *state.View, _ string) (ids []string) {
	for _, it := range s.Items {
		if it.Current != nil {
			ids = append(ids, cobra.CompletionWithDesc(string(it.ID()), document.Shorten(it.Current.Name, 60)))
		}
	}
	return ids
}

// taskIDs offers "ID/" until the mission is known, and then its subtasks.
func taskIDs(s *state.View, typed string) (ids []string) {
	id := mission.ParseRef(typed).Mission
	it, _ := s.Mission(string(id))
	if it == nil || it.Current == nil || it.ID() != id && strings.Contains(typed, "/") {
		for _, entry := range missionIDs(s, typed) {
			ids = append(ids, strings.Replace(entry, "\t", "/\t", 1))
		}
		return ids
	}
	for _, sub := range it.Current.Subtasks {
		ids = append(
			ids,
			cobra.CompletionWithDesc(
				string(it.ID())+"/"+string(sub.ID),
				sub.State.Terms().String()+": "+document.Shorten(sub.Name, 50),
			),
		)
	}
	return ids
}

func missionOrTaskIDs(s *state.View, typed string) []string {
	if strings.Contains(typed, "/") {
		return taskIDs(s, typed)
	}
	return missionIDs(s, typed)
}

// complete gives each positional argument its completer.
func (a *App) complete(positions ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(positions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completions(cmd, positions[len(args)], typed)
	}
}

// withoutFiles keeps the shell from offering files to a command that has no completer, and takes none.
func withoutFiles(cmd *cobra.Command) *cobra.Command {
	takes := func(placeholder string) bool { return strings.Contains(cmd.Use, placeholder) }
	if cmd.ValidArgsFunction == nil && !takes("DIR") && !takes("PATH") && !takes("COMMAND") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		withoutFiles(child)
	}
	return cmd
}

func (a *App) completeFlag(cmd *cobra.Command, flag string, values completer) {
	// It fails only for a flag that is not defined, which the test of completion would show.
	_ = cmd.RegisterFlagCompletionFunc(flag,
		func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.completions(cmd, values, typed)
		})
}

func (a *App) completions(
	cmd *cobra.Command, values completer, typed string,
) (offers []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	c, err := a.open(a.dir)
	if err != nil {
		return nil, directive
	}
	defer c.Close()
	s, err := c.Read(cmd.Context())
	if err != nil {
		return nil, directive
	}
	for _, value := range values(s, typed) {
		if strings.HasPrefix(value, typed) {
			offers = append(offers, document.Printable(value))
		}
		if strings.Contains(value, "/\t") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return offers, directive
}

func agentNames(s *state.View, _ string) (names []string) {
	for _, one := range s.Agents.Roster {
		names = append(names, cobra.CompletionWithDesc(one.Name, one.DisplayName))
	}
	return names
}

func agentsOrAll(s *state.View, typed string) []string {
	return append(agentNames(s, typed), "all")
}

func partnerNames(s *state.View, _ string) (names []string) {
	for _, p := range s.Partners {
		names = append(names, p.Name)
	}
	return names
}

// fromDirectory completes from what a view leaves unread.
func (a *App) fromDirectory(values func(*state.Store, *state.Directory) []string) completer {
	return func(*state.View, string) []string {
		c, err := a.open(a.dir)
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

func skillNames(_ *state.Store, d *state.Directory) []string { return d.Known().Skills }

func questionIDs(s *state.View, _ string) (ids []string) {
	unread, _ := s.Messages(state.MailFilter{Unread: true}) // with an error there is nothing to offer
	for _, m := range unread {
		if m.Kind != message.Order {
			ids = append(ids, cobra.CompletionWithDesc(string(m.ID), document.Shorten(m.Gist(), 60)))
		}
	}
	return ids
}

var periods = fixed("24h", "7d", "30d", "90d")
