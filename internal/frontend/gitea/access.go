package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
)

const readAccess = "read who has write access"

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

// canWrite reports whether someone has write access, which is what makes their word count.
func (c *client) canWrite(user *sdk.User) (can bool, err error) {
	if user == nil || user.ID <= 0 { // deleted, or one of Gitea's own
		return false, nil
	}
	can, known := c.writers[user.UserName]
	if !known {
		can, err = c.askAccess(user)
		if err == nil {
			c.writers[user.UserName] = can
		}
	}
	return can, err
}

func (c *client) askAccess(user *sdk.User) (bool, error) {
	access, response, err := c.CollaboratorPermission(c.owner, c.name, user.UserName)
	// Only an admin of the repository may ask about others.
	admin := status(response) != http.StatusForbidden
	switch {
	case err != nil && admin && status(response) != http.StatusNotFound:
		return false, c.explain(readAccess, status(response), err)
	case err == nil && access != nil && writes(access.Permission):
		return true, nil
	}
	// That answer leaves out the teams whose rights are set by unit, as all are but an organisation's admins.
	teams, response, err := raw[[]*sdk.Team](context.Background(), c, http.MethodGet, "teams")
	personal := status(response) == http.StatusMethodNotAllowed
	switch {
	case personal && admin:
		return false, nil
	case !personal && !admin && status(response) != 0:
		return false, &control.SyncError{
			Message: fmt.Sprintf("Gitea does not tell this account who has write access to %s, so nobody's word counts there",
				c.slug),
			Hint: "make the token's account an admin of that repository",
		}
	case !personal && err != nil:
		return false, c.explain(readAccess, status(response), err)
	}
	// The assignees are all who can write and, in an organisation, also the teams that can only read.
	assignees, response, err := c.GetAssignees(c.owner, c.name)
	if err != nil || !has(assignees, user) {
		return false, c.explain(readAccess, status(response), err)
	}
	writing := slices.DeleteFunc(slices.Clone(teams), func(t *sdk.Team) bool {
		return !writes(sdk.AccessMode(t.UnitsMap["repo.code"]))
	})
	if len(writing) == len(teams) {
		return true, nil
	}
	return c.inTeams(user, writing)
}

func has(users []*sdk.User, user *sdk.User) bool {
	return slices.ContainsFunc(users, func(other *sdk.User) bool { return other.ID == user.ID })
}

// inTeams fails if the answer lies in a team whose members cannot be read: a "no" would be for ever.
func (c *client) inTeams(user *sdk.User, teams []*sdk.Team) (_ bool, unknown error) {
	for _, team := range teams {
		if team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner {
			continue
		}
		members, err := all(c, "list the team "+document.Quote(team.Name),
			func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
				return c.ListTeamMembers(team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
			})
		if has(members, user) {
			return true, nil
		}
		if err != nil {
			unknown = &control.SyncError{
				Message: fmt.Sprintf("cannot tell whether %s has write access: %v", user.UserName, err),
				Hint:    "give the token the scope read:organization, and put its account in that team",
			}
		}
	}
	return false, unknown
}
