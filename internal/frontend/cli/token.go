package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

type printedToken struct {
	Token httpserver.Token `json:"token"`
}

func (a *App) printToken(token httpserver.Token) error {
	return emit(a, printedToken{token}, func(s printedToken) { a.out.Line(string(s.Token)) })
}

func tokenCommand(a *App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the token of the API and the dashboard",
		Long: "It is " + httpserver.TokenVariable +
			", or else one that is made for this workspace and kept in your config folder.\n" +
			"It can act in any name. Give other people a personal token instead.",
		Example: "  curl -H \"Authorization: Bearer $(mision token)\" http://127.0.0.1:8000/api/v1/missions",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(_ context.Context, c *state.Store, _ []string) error {
			token, err := httpserver.WorkspaceToken(c)
			if err != nil {
				return err
			}
			return a.printToken(token)
		}),
	}
	cmd.AddCommand(tokenCreateCommand(a), tokenListCommand(a), tokenRevokeCommand(a))
	return cmd
}

// keyringFor opens the keyring, and gives a name as the workspace spells it.
func keyringFor(ctx context.Context, c *state.Store, typed string) (*httpserver.Keyring, string, error) {
	keys, err := httpserver.OpenKeyring(c)
	if err != nil || typed == "" {
		return keys, "", err
	}
	name := strings.TrimPrefix(document.OneLine(typed), "@")
	if name == "" || name != document.Shorten(name, 100) {
		return nil, "", mission.Refuse("give a person's name, of up to 100 characters", "%s is not a name",
			document.Quote(typed))
	}
	member, guessed, err := c.ResolveMember(ctx, name)
	if guessed != "" {
		return nil, "", mission.Refuse(`add the person to "people" in control-mision/config.yaml, or give the agent's name`,
			"%s would be taken for the agent %s", document.Quote(name), member)
	}
	return keys, member, err
}

func tokenCreateCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a personal token, which acts only in that name",
		Long:    "It is printed this once, and only its hash is kept. It signs in to the dashboard too.",
		Example: "  mision token create luis",
		Args:    cobra.MatchAll(arguments(1, 1), notBlank),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			keys, name, err := keyringFor(ctx, c, args[0])
			if err != nil {
				return err
			}
			token, err := keys.CreateToken(name, time.Now())
			if err != nil {
				return err
			}
			return a.printToken(token)
		}),
	}
}

func notBlank(cmd *cobra.Command, args []string) error {
	if args[0] == "" {
		return fmt.Errorf("the name is empty: %s", cmd.UseLine())
	}
	return nil
}

type listedToken struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
}

func tokenListCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "list [NAME]",
		Short:   "List the personal tokens, without their secrets",
		Example: "  mision token list",
		Args:    arguments(0, 1),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			keys, name, err := keyringFor(ctx, c, optional(args))
			if err != nil {
				return err
			}
			tokens, err := keys.Tokens()
			if err != nil {
				return err
			}
			list := []listedToken{}
			for _, token := range tokens {
				if name == "" || document.Fold(token.Name) == document.Fold(name) {
					list = append(list, listedToken{token.ID(), token.Name, token.Created})
				}
			}
			return emit(a, list, a.printTokens)
		}),
	}
}

func (a *App) printTokens(list []listedToken) {
	if len(list) == 0 {
		a.out.Line("No personal tokens. Make one: mision token create NAME")
	}
	table := &ui.Table{Header: []string{"ID", "NAME", "CREATED"}}
	for _, token := range list {
		table.Add(ui.Dim.Of(token.ID), ui.Bold.Of(token.Name), ui.Plain.Of(token.Created.Format(time.RFC3339)))
	}
	a.out.Table(table)
}

func tokenRevokeCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a person's tokens, sign-in links and sessions, at once",
		Long:    "With a token's id in place of the name, it ends only that token and the sessions that it started.",
		Example: "  mision token revoke luis",
		Args:    cobra.MatchAll(arguments(1, 1), notBlank),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			keys, name, err := keyringFor(ctx, c, args[0])
			if err != nil {
				return err
			}
			revoked, err := keys.Revoke(name)
			if err != nil {
				return err
			}
			if revoked == (httpserver.Revoked{}) {
				return mission.Refuse("see who has one: mision token list", "%s has no token and no session",
					document.Quote(name))
			}
			return emit(a, revoked, func(r httpserver.Revoked) {
				a.out.Line(fmt.Sprintf("Revoked %s, %s and %s.", mission.Plural(r.Tokens, "token"),
					mission.Plural(r.Sessions, "session"), mission.Plural(r.Links, "link")))
			})
		}),
	}
}
