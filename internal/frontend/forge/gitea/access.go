package gitea

import (
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/mission"
)

const readAccess = "read who has write access"

func canPush(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func (c *client) CanWrite(user forge.User) (bool, error) {
	if user.ID <= 0 { // deleted, or one of Gitea's own
		return false, nil
	}
	access, response, err := c.api.CollaboratorPermission(c.owner, c.name, user.Name)
	// Only an admin of the repository may ask about others.
	isAdmin := status(response) != http.StatusForbidden
	switch {
	case err != nil && isAdmin && status(response) != http.StatusNotFound:
		return false, c.explain(readAccess, response, err)
	case err == nil && access != nil && canPush(access.Permission):
		return true, nil
	}
	// That call ignores teams whose rights are set for each unit, which is every team but an organisation's admins.
	teams, response, err := raw[[]*sdk.Team](c, http.MethodGet, "teams", nil)
	ownedByUser := status(response) == http.StatusMethodNotAllowed
	switch {
	case ownedByUser && isAdmin:
		return false, nil
	case !ownedByUser && !isAdmin && status(response) != 0:
		return false, &fault.External{
			Message: i18n.Textf("Gitea does not tell this account who has write access to %s, so nobody's word counts there",
				c.slug),
			Hint: "make the token's account an admin of that repository",
		}
	case !ownedByUser && err != nil:
		return false, c.explain(readAccess, response, err)
	}
	// The assignees are all who can write and, in an organisation, also the teams that can only read.
	assignees, response, err := c.api.GetAssignees(c.owner, c.name)
	if err != nil || !includes(assignees, user) {
		return false, c.explain(readAccess, response, err)
	}
	writers := slices.DeleteFunc(slices.Clone(teams), func(t *sdk.Team) bool {
		return !canPush(sdk.AccessMode(t.UnitsMap["repo.code"]))
	})
	if len(writers) == len(teams) {
		return true, nil
	}
	// The first call has answered for the admins.
	return c.inTeams(user, slices.DeleteFunc(writers, func(team *sdk.Team) bool {
		return team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner
	}))
}

func includes(users []*sdk.User, user forge.User) bool {
	return slices.ContainsFunc(users, func(other *sdk.User) bool { return other.ID == user.ID })
}

// inTeams reports whether a user is in one of the teams. If that depends on a team whose members cannot be read, it
// fails, since a command that is refused is never tried again.
func (c *client) inTeams(user forge.User, teams []*sdk.Team) (bool, error) {
	var unknown error
	for _, team := range teams {
		members, err := collect(paginate(c, i18n.Textf("list the team %s", document.Quote(team.Name)),
			func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
				return c.api.ListTeamMembers(team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
			}))
		if includes(members, user) {
			return true, nil
		}
		if err != nil {
			unknown = &fault.External{
				Message: i18n.Textf("cannot tell whether %s has write access: %v", user.Name, err),
				Hint:    "give the token the scope read:organization, and put its account in that team",
			}
		}
	}
	return false, unknown
}

func (c *client) IsProtected(branch string) (bool, error) {
	found, response, err := c.api.GetRepoBranch(c.owner, c.name, branch)
	if err != nil {
		return false, c.explain(i18n.Textf("read the branch %s", branch), response, err)
	}
	return found.Protected, nil
}

func (c *client) MayMerge(user forge.User, branch string) (bool, error) {
	found, response, err := c.api.GetRepoBranch(c.owner, c.name, branch)
	if err != nil || !found.Protected {
		return err == nil, c.explain(i18n.Textf("read the branch %s", branch), response, err)
	}
	// Gitea names the rule only to an admin.
	if found.EffectiveBranchProtectionName == "" {
		return false, mission.Refuse(
			`comment "/mision update" and use the merge button, or make the token's account an admin`,
			"Gitea does not tell this account who may merge into %s",
			branch,
		)
	}
	rule, response, err := c.api.GetBranchProtection(c.owner, c.name, found.EffectiveBranchProtectionName)
	if err != nil {
		return false, c.explain(i18n.Textf("read the branch %s", branch), response, err)
	}
	isUser := func(name string) bool { return strings.EqualFold(name, user.Name) }
	if !rule.EnableMergeWhitelist || slices.ContainsFunc(rule.MergeWhitelistUsernames, isUser) {
		return true, nil
	}
	if len(rule.MergeWhitelistTeams) == 0 {
		return false, nil
	}
	teams, response, err := raw[[]*sdk.Team](c, http.MethodGet, "teams", nil)
	if err != nil {
		return false, c.explain(readAccess, response, err)
	}
	return c.inTeams(user, slices.DeleteFunc(teams, func(team *sdk.Team) bool {
		return !slices.Contains(rule.MergeWhitelistTeams, team.Name)
	}))
}
