package forge

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// canWrite reports whether a user has write access. Only what such users do has an effect on missions.
func (r *repoPoll) canWrite(user User) (bool, error) {
	if can, ok := r.writers[user]; ok {
		return can, nil
	}
	can, err := r.client.CanWrite(user)
	if err == nil {
		r.writers[user] = can
	}
	return can, err
}

// accountSuffix tells an account from the agent or the person whose name it shares.
const accountSuffix = " (Gitea)"

// NameOf is the name in the workspace of an account, whether that comments in the forge or signs in with it. An account
// is not an agent that its name could stand for, nor a person who has another account. gitUser is the name under which
// this machine's own user acts.
func NameOf(account string, rules *mission.Rules, trusted *config.Config, gitUser string) string {
	if person, ok := personWithAccount(trusted, account); ok {
		return person.Name
	}
	if rules.IsAgent(account) {
		return account + accountSuffix
	}
	if person, ok := rules.Config.Person(account); ok {
		if person.Gitea != "" && !strings.EqualFold(person.Gitea, account) {
			return account + accountSuffix
		}
		return person.Name
	}
	match, tie := rules.Agents.ResolveStrict(account)
	if (match.Agent != nil || tie != nil) && document.Squash(account) != document.Squash(gitUser) {
		return account + accountSuffix
	}
	return account
}

func personWithAccount(c *config.Config, account string) (config.Person, bool) {
	for _, person := range c.People {
		if account != "" && strings.EqualFold(person.Gitea, account) {
			return person, true
		}
	}
	return config.Person{}, false
}

// actor is the name under which a user acts.
func (p *poll) actor(user User) string {
	return NameOf(user.Name, &p.view.Rules, p.config, p.view.ActorName(state.Caller{}))
}

// memberNamed is whom someone in the forge means by a name. There, people are known by their accounts.
func (p *poll) memberNamed(name string) string {
	account := strings.TrimPrefix(name, "@")
	_, isMember := p.view.Member(account)
	if person, ok := personWithAccount(p.config, account); ok && !isMember {
		return person.Name
	}
	return name
}

// accountOf is the reverse of actor: a person's account in the config or, failing that, one of that very name which has
// taken part in a repository and is nobody else's. It is empty for an agent, and for anyone else.
func (p *poll) accountOf(name string) string {
	if name == "" || p.view.IsAgent(name) {
		return ""
	}
	// An account's name is valid if it can own a repository. Any other text could mention more than one.
	if person, _ := p.config.Person(p.memberNamed(name)); config.Slug(person.Gitea + "/x").Valid() {
		return person.Gitea
	}
	account := strings.TrimSuffix(name, accountSuffix)
	if _, isTaken := personWithAccount(p.config, account); isTaken {
		return ""
	}
	for _, r := range p.repos {
		if user, ok := r.accounts[strings.ToLower(account)]; ok {
			return user.Name
		}
	}
	return ""
}

// firstAccount is that of the first of the people who has one, or "".
func (p *poll) firstAccount() string {
	for _, person := range p.config.People {
		if account := p.accountOf(person.Name); account != "" {
			return account
		}
	}
	return ""
}
